"""Step 3: the residual passes, and the sweeps of the refit around them."""

from collections.abc import Sequence

from strokewise.efforts import Effort
from strokewise.images import Color, Target
from strokewise.kernels import kernels
from strokewise.proposers import Proposer, Windows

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
    batch = kernels.Batch()
    pixels = pixel_budget(count, effort.placing_pixels)
    for target in targets:
        batch.add(
            target.pixels, *target.size, kernels.Blend.__members__[blend], background, seed, pixels
        )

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
