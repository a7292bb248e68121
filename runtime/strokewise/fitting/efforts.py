"""What each effort spends its time on. The figures were tuned on the training images."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Effort:
    name: str
    passes: int
    windows_per_command: float
    placing_trials: int = 0
    """Scores spent on each of a shape's moves before it is painted."""
    placing_pixels: int = 110
    """Pixels for each command while shapes are placed."""
    work_pixels: int = 110
    """Pixels for each command in the last sweeps, where `size` is "auto"."""
    sweep_trials: int = 0
    """Scores spent on each of them in each sweep."""
    sweeps: int = 1
    exchanges: int = 0
    """Rounds in which new shapes take the places of the least useful."""
    annealed_sweeps: int = 0
    """Sweeps before each exchange in which shapes may also move for the worse."""
    temperature: float = 0
    """How much worse at first, as a share of the error that is left for each command."""


EFFORTS = {
    "oneshot": Effort("oneshot", passes=8, windows_per_command=1.0),
    "fast": Effort("fast", passes=6, windows_per_command=0.6, placing_trials=9),
    "normal": Effort(
        "normal",
        passes=10,
        windows_per_command=1.0,
        placing_trials=10,
        placing_pixels=200,
        work_pixels=450,
        sweep_trials=6,
        sweeps=2,
        exchanges=2,
    ),
    "best": Effort(
        "best",
        passes=16,
        windows_per_command=2.0,
        placing_trials=10,
        placing_pixels=450,
        work_pixels=1000,
        sweep_trials=6,
        sweeps=4,
        exchanges=60,
        annealed_sweeps=3,
        temperature=0.06,
    ),
}

RAW = replace(EFFORTS["oneshot"], name="raw")

# A budget of bytes leaves few commands, so there is time to search for longer for each.
_LONGER = replace(EFFORTS["best"], name="normal", exchanges=30, placing_pixels=200, work_pixels=450)
BUDGET_EFFORTS = {
    "normal": _LONGER,
    "best": replace(EFFORTS["best"], exchanges=200, placing_pixels=300),
}
BUDGET_COMMANDS = 150  # Past this many, those efforts would take seconds.


def effort_for(name: str, passes: int | None, most_commands: int) -> Effort:
    """`most_commands` is what a budget of bytes allows."""
    effort = RAW if name == "raw" else EFFORTS[name]
    if most_commands <= BUDGET_COMMANDS:
        effort = BUDGET_EFFORTS.get(name, effort)
    return effort if passes is None else replace(effort, passes=passes)


def for_transparency(effort: Effort) -> Effort:
    """There is no background to help, so an effort that exchanges commands does more of that."""
    return replace(effort, exchanges=4, sweeps=3) if 0 < effort.exchanges < 4 else effort
