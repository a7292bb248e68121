"""Step 3: the residual passes, and the sweeps of the refit around them."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from strokewise.commands import Custom
from strokewise.efforts import Effort
from strokewise.images import Target
from strokewise.kernels import kernels
from strokewise.proposers import Proposer, TrainedProposer, Windows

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


@dataclass(frozen=True)
class Plan:
    proposers: Sequence[Proposer]
    effort: Effort
    count: int
    blend: str = "over"
    background: Sequence[float] | None = None
    seed: int = 0
    customs: tuple[Custom, ...] = ()


Tick = Callable[[float], None]
"""Is told the share of the work that is done. It may raise to stop the work."""


def pixel_budget(count: int, pixels_per_command: int) -> int:
    return max(count, LEAST_COMMANDS) * pixels_per_command


def run_passes(targets: Sequence[Target], plan: Plan, tick: Tick = lambda _: None) -> kernels.Batch:
    """Fits all the targets in step, so that one call of a controller serves them all."""
    batch = _new_batch(targets, plan, pixel_budget(plan.count, plan.effort.placing_pixels))
    run_plan(batch, plan, tick)
    return batch


def run_plan(
    batch: kernels.Batch,
    plan: Plan,
    tick: Tick,
    existing: int = 0,
    orders: tuple[float, float] | None = None,
) -> None:
    """A tile has `existing` commands already, and its new ones get `orders` in that range."""
    effort, count = plan.effort, plan.count
    passes = min(effort.passes, count - existing)
    steps = passes + effort.exchanges * (effort.annealed_sweeps + 2) + effort.sweeps + 1
    taken = itertools.count(1)

    def place(total: int) -> bool:
        if not batch.pick_windows(total, effort.windows_per_command, LEAST_WINDOWS):
            return False
        windows = Windows(batch)
        for proposer in plan.proposers:
            proposer.propose(windows)
        batch.place(total, effort.placing_trials, PLACING_STEP)
        tick(min(next(taken) / steps, 0.99))
        return True

    def fill() -> None:
        for _ in range(EXTRA_PASSES):
            if not place(count):
                break

    def sweep(step: float = SWEEP_STEP, temperature: float = 0) -> None:
        batch.sweep(effort.sweep_trials, step, temperature)
        tick(min(next(taken) / steps, 0.99))

    for done in range(1, passes + 1):
        place(
            existing + done + round((count - existing - passes) * (done / passes) ** QUOTA_GROWTH)
        )
    fill()
    if orders:
        batch.interleave(*orders)

    for exchange in range(effort.exchanges):
        progress = exchange / effort.exchanges
        for _ in range(effort.annealed_sweeps):
            sweep(ANNEALING_STEP, effort.temperature * COOLING**progress)
        place(count + max(1, round(count * EXCHANGED_SHARE * (1 - progress))))
        sweep()
        batch.prune(count)

    batch.resize(math.inf)
    for _ in range(effort.sweeps):
        sweep()
    fill()  # A sweep drops commands that others have hidden.


def run_raw_passes(
    targets: Sequence[Target], plan: Plan, trained: Sequence[TrainedProposer], tick: Tick
) -> kernels.Batch:
    """The paper's way: each pass adds the controllers' commands as they come, in equal shares."""
    batch, count = _new_batch(targets, plan, math.inf), plan.count
    passes, sources = min(plan.effort.passes, count), len(trained)
    for done in range(passes):
        before, total = count * done // passes, count * (done + 1) // passes
        each = math.ceil((total - before) / sources / RAW_COMMANDS_PER_WINDOW)
        if not batch.pick_windows(total, 0, each * sources):
            continue
        tick(done / passes)
        features = batch.features()
        for turn, (basis, controller) in enumerate((t.basis, t.controller) for t in trained):
            share = before + math.ceil((total - before) * (turn + 1) / sources)
            batch.accept(basis.number, *controller(features), turn, sources, share)
    return batch


def _new_batch(targets: Sequence[Target], plan: Plan, pixels: float) -> kernels.Batch:
    batch, blend = (
        kernels.Batch([custom.native for custom in plan.customs]),
        kernels.Blend.__members__[plan.blend],
    )
    for target in targets:
        spacing = math.sqrt(target.size[0] * target.size[1] / plan.count)
        batch.add(
            target.pixels, *target.size, blend, plan.background, plan.seed, spacing, pixels, None
        )
    return batch
