"""What each effort spends its time on. The figures were tuned on the training images."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple


@dataclass(frozen=True)
class Effort:
    name: str
    passes: int
    windows_per_command: float
    placing_trials: int = 0
    """Tries of each of a shape's moves before it is painted, or their worth in vectors of tries."""
    placing_pixels: int = 110
    """Pixels for each command while shapes are placed."""
    work_pixels: int = 110
    """Pixels for each command in the last sweeps, where `size` is "auto"."""
    sweep_trials: int = 0
    """The same in each sweep."""
    sweeps: int = 1
    exchanges: int = 0
    """Rounds in which new shapes take the places of the least useful."""
    annealed_sweeps: int = 0
    """Sweeps before each exchange in which shapes may also move for the worse."""
    temperature: float = 0
    """How much worse at first, as a share of the error that is left for each command."""


EFFORTS = {
    "oneshot": Effort(
        "oneshot",
        passes=3,
        windows_per_command=0.3,
        placing_trials=6,
        placing_pixels=60,
        work_pixels=60,
    ),
    "fast": Effort(
        "fast",
        passes=4,
        windows_per_command=0.34,
        placing_trials=6,
        sweep_trials=3,
        placing_pixels=85,
        work_pixels=85,
    ),
    "normal": Effort(
        "normal",
        passes=5,
        windows_per_command=0.5,
        placing_trials=10,
        placing_pixels=150,
        work_pixels=450,
        sweep_trials=5,
        sweeps=3,
        exchanges=3,
    ),
    "best": Effort(
        "best",
        passes=8,
        windows_per_command=1.5,
        placing_trials=10,
        placing_pixels=450,
        work_pixels=1000,
        sweep_trials=5,
        sweeps=4,
        exchanges=36,
        annealed_sweeps=3,
        temperature=0.1,
    ),
}

RAW = Effort("raw", passes=8, windows_per_command=0)


class Growth(NamedTuple):
    """How the basis `path` descends, once its seeds are placed."""

    rounds: int
    """Each ends by replacing the least useful commands."""
    round_steps: int
    last_steps: int


GROWTHS = {
    "oneshot": Growth(0, 0, 10),
    "fast": Growth(0, 0, 30),
    "normal": Growth(2, 40, 60),
    "best": Growth(12, 60, 140),
}
# The time that `best` would spend on the seeds gains more in the descent.
BEST_SEEDING = replace(EFFORTS["normal"], name="best", work_pixels=2000)
# Few new commands are placed each time, and the descent polishes them.
REPLACING = replace(
    EFFORTS["normal"], passes=2, windows_per_command=2, placing_pixels=1000, sweeps=1, exchanges=0
)

# A budget of bytes leaves few commands, so there is time to search for longer for each.
_LONGER = replace(EFFORTS["best"], name="normal", exchanges=20, placing_pixels=200, work_pixels=450)
BUDGET_EFFORTS = {
    "normal": _LONGER,
    "best": replace(EFFORTS["best"], exchanges=150, placing_pixels=300),
}
BUDGET_COMMANDS = 150  # Past this many, those efforts would take seconds.


def effort_for(name: str, passes: int | None, most_commands: int, seeds_paths: bool) -> Effort:
    """`most_commands` is what a budget of bytes allows."""
    effort = RAW if name == "raw" else EFFORTS[name]
    if seeds_paths and name == "best":
        effort = BEST_SEEDING
    elif most_commands <= BUDGET_COMMANDS:
        effort = BUDGET_EFFORTS.get(name, effort)
    return effort if passes is None else replace(effort, passes=passes)


def for_transparency(effort: Effort) -> Effort:
    """There is no background to help, so an effort that exchanges commands does more of that."""
    return replace(effort, exchanges=4, sweeps=3) if 0 < effort.exchanges < 4 else effort


def in_passing(effort: Effort, share: float = 0) -> Effort:
    """For commands that a later round will sweep again. It keeps that share of the exchanges."""
    return replace(effort, exchanges=math.floor(share * effort.exchanges), sweeps=1)


def for_tiles(effort: Effort) -> Effort:
    """Tiles stay in the cache, but no command can leave its own. This spends the time that they
    save on the error that they add, so that it does not rise where tiles begin."""
    return replace(
        effort,
        windows_per_command=1.6 * effort.windows_per_command,
        exchanges=effort.exchanges + (effort.exchanges > 0),
        sweep_trials=max(effort.sweep_trials, 2),
    )
