"""Step 3: the residual passes, and the sweeps of the refit around them."""

import math
from collections.abc import Sequence

from strokewise.efforts import Effort
from strokewise.images import Color, Target
from strokewise.kernels import kernels
from strokewise.proposers import Controller, Proposer, Windows

# Early passes place few shapes, because each of those changes the residual a lot.
QUOTA_GROWTH = 1.7
LEAST_WINDOWS = 3
# For images that are still short of commands, because their proposals ran out.
EXTRA_PASSES = 8
# A few commands are still placed and refitted on an image that shows some detail.
LEAST_COMMANDS = 40
# The first step of polishing, as a share of a shape's size. Annealing scales its own.
PLACING_STEP, SWEEP_STEP, ANNEALING_STEP = 0.3, 0.08, 3.0
# The share of the commands that the first exchange may replace. Later ones replace fewer.
EXCHANGED_SHARE = 0.2
# The last temperature, as a share of the first.
COOLING = 1 / 15
# A window has 16 proposals, but a few of them are empty.
RAW_COMMANDS_PER_WINDOW = 12


def pixel_budget(count: int, pixels_per_command: int) -> int:
    return max(count, LEAST_COMMANDS) * pixels_per_command


def run_passes(
    targets: Sequence[Target],
    proposers: Sequence[Proposer],
    effort: Effort,
    count: int,
    blend: str = "over",
    background: Color | None = None,
    seed: int = 0,
) -> kernels.Batch:
    """Fits all the targets in step, so that one call of a controller serves them all."""
    batch = _new_batch(targets, blend, background, seed, pixel_budget(count, effort.placing_pixels))

    def place(total: int) -> bool:
        if not batch.pick_windows(total, effort.windows_per_command, LEAST_WINDOWS):
            return False
        windows = Windows(batch)
        for proposer in proposers:
            proposer.propose(windows)
        batch.place(total, effort.placing_trials, PLACING_STEP)
        return True

    def fill() -> None:
        for _ in range(EXTRA_PASSES):
            if not place(count):
                break

    passes = min(effort.passes, count)
    for done in range(1, passes + 1):
        place(done + round((count - passes) * (done / passes) ** QUOTA_GROWTH))
    fill()

    for exchange in range(effort.exchanges):
        progress = exchange / effort.exchanges
        for _ in range(effort.annealed_sweeps):
            batch.sweep(effort.sweep_trials, ANNEALING_STEP, effort.temperature * COOLING**progress)
        place(count + max(1, round(count * EXCHANGED_SHARE * (1 - progress))))
        batch.sweep(effort.sweep_trials, SWEEP_STEP, 0)
        batch.prune(count)

    batch.resize(float("inf"))
    for _ in range(effort.sweeps):
        batch.sweep(effort.sweep_trials, SWEEP_STEP, 0)
    fill()  # A sweep drops commands that others have hidden.
    return batch


def run_raw_passes(
    targets: Sequence[Target],
    controllers: Sequence[Controller],
    count: int,
    passes: int,
    background: Color | None = None,
    seed: int = 0,
) -> kernels.Batch:
    """The paper's way: each pass adds the controllers' commands as they come, in equal shares."""
    batch = _new_batch(targets, "add", background, seed, float("inf"))
    passes, sources = min(passes, count), len(controllers)
    for done in range(passes):
        before, total = count * done // passes, count * (done + 1) // passes
        each = math.ceil((total - before) / sources / RAW_COMMANDS_PER_WINDOW)
        if not batch.pick_windows(total, 0, each * sources):
            continue
        features = batch.features()
        for turn, controller in enumerate(controllers):
            share = before + math.ceil((total - before) * (turn + 1) / sources)
            batch.accept(controller.basis.number, *controller(features), turn, sources, share)
    return batch


def _new_batch(
    targets: Sequence[Target], blend: str, background: Color | None, seed: int, pixels: float
) -> kernels.Batch:
    batch, mode = kernels.Batch(), kernels.Blend.__members__[blend]
    for target in targets:
        batch.add(target.pixels, *target.size, mode, background, seed, pixels)
    return batch
