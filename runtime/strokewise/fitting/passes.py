"""Step 3: the residual passes, and the sweeps of the refit around them."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from strokewise.backends.cpu import ONE_THREAD, Backend
from strokewise.commands.table import CommandTable, Custom
from strokewise.fitting.efforts import Effort
from strokewise.formats.svg import SHORT_COLOR_STEP
from strokewise.images.reading import Target
from strokewise.kernels import kernels
from strokewise.networks.controller import Proposer, TrainedProposer

# Early passes place few shapes, because each of those changes the residual a lot.
QUOTA_GROWTH = 1.7
LEAST_WINDOWS = 3
# For images that are still short of commands, because their proposals ran out.
EXTRA_PASSES = 8
# They get as many again for as long as those add this share to their commands.
WORTHWHILE_GROWTH = 0.05
# A few commands are still placed and refitted on an image that shows some detail.
LEAST_COMMANDS = 40
# The first step of polishing, as a share of a shape's size. Annealing scales its own.
PLACING_STEP, SWEEP_STEP, ANNEALING_STEP = 0.3, 0.08, 3.0
# The share of the commands that the first exchange may replace. Later ones replace fewer.
EXCHANGED_SHARE = 0.2
# The last temperature, as a share of the first.
COOLING = 1 / 15
# The most steps that a parameter takes on a lattice in one sweep.
LATTICE_ROUNDS = 3
# A window has 16 proposals, but a few of them are empty.
RAW_COMMANDS_PER_WINDOW = 12


@dataclass(frozen=True)
class Plan:
    proposers: Sequence[Proposer]
    effort: Effort
    count: int
    """Of new commands."""
    blend: str = "over"
    background: Sequence[float] | None = None
    """With None it is fitted, unless the target is transparent."""
    seed: int = 0
    customs: tuple[Custom, ...] = ()
    alpha: float | None = None
    palette: int | Sequence[Sequence[float]] = ()
    """The only colours, or how many to pick."""
    start: CommandTable | None = None
    """Commands that lie under the new ones, and stay as they are."""
    lattice: float = 0
    """Above zero, coordinates are whole multiples of it, and colours have three hex digits."""
    backend: Backend = ONE_THREAD

    @property
    def under(self) -> int:
        return 0 if self.start is None else len(self.start.bases)

    def new_batch(self) -> kernels.Batch:
        return self.backend.new_batch(self.customs, self.blend == "add", self.alpha or 0)


class Quota(NamedTuple):
    existing: int
    """The commands that a tile has already, and may change."""
    total: int


Tick = Callable[[float], None]
"""Is told the share of the work that is done. It may raise to stop the work."""


def pixel_budget(count: int, pixels_per_command: int) -> int:
    return max(count, LEAST_COMMANDS) * pixels_per_command


def run_passes(targets: Sequence[Target], plan: Plan, tick: Tick = lambda _: None) -> kernels.Batch:
    """Fits all the targets in step, so that one call of a controller serves them all."""
    batch = _new_batch(
        targets, plan, pixel_budget(plan.count + plan.under, plan.effort.placing_pixels)
    )
    run_plan(batch, plan, [Quota(0, plan.count)] * len(targets), tick)
    return batch


def run_plan(
    batch: kernels.Batch,
    plan: Plan,
    quotas: Sequence[Quota],
    tick: Tick,
    orders: tuple[float, float] | None = None,
) -> None:
    """The new commands of tiles get `orders` in that range."""
    effort, counts = plan.effort, [quota.total for quota in quotas]
    passes = min(effort.passes, max(total - existing for existing, total in quotas))
    steps = passes + effort.exchanges * (effort.annealed_sweeps + 2) + effort.sweeps + 1
    taken = itertools.count(1)

    def place(totals: list[int]) -> bool:
        if not batch.pick_windows(totals, effort.windows_per_command, LEAST_WINDOWS):
            return False
        windows = plan.backend.windows(batch)
        for proposer in plan.proposers:
            proposer.propose(windows)
        batch.place(totals, effort.placing_trials, PLACING_STEP)
        tick(min(next(taken) / steps, 0.99))
        return True

    def fill() -> None:
        totals, before = counts, [0] * len(counts)
        while all(place(totals) for _ in range(EXTRA_PASSES)):
            now = [len(batch.commands(index)[1]) for index in range(len(counts))]
            totals = [
                total if after > (1 + WORTHWHILE_GROWTH) * earlier else 0
                for total, earlier, after in zip(totals, before, now, strict=True)
            ]
            before = now

    def sweep(step: float = SWEEP_STEP, temperature: float = 0) -> None:
        batch.sweep(effort.sweep_trials, step, temperature)
        tick(min(next(taken) / steps, 0.99))

    for done in range(1, passes + 1):
        place([_total_after(done, quota, effort.passes) for quota in quotas])
        if isinstance(plan.palette, int) and 2 * done >= passes and (passes - done) % 2 == 0:
            batch.sweep(0, 0, 0)  # Each sweep also moves the palette.
    fill()
    if orders:
        batch.interleave(*orders)

    for exchange in range(effort.exchanges):
        progress = exchange / effort.exchanges
        for _ in range(effort.annealed_sweeps):
            sweep(ANNEALING_STEP, effort.temperature * COOLING**progress)
        place([n + max(1, round(n * EXCHANGED_SHARE * (1 - progress))) for n in counts])
        sweep()
        batch.prune(counts)

    batch.resize(math.inf)
    for _ in range(effort.sweeps):
        sweep()
    if plan.lattice:
        batch.round_to(plan.lattice, SHORT_COLOR_STEP / 255)
        for _ in range(effort.sweeps + 1):
            batch.sweep(LATTICE_ROUNDS if effort.placing_trials else 0, 0, 0)
    fill()  # A sweep drops commands that others have hidden.


def _total_after(done: int, quota: Quota, passes: int) -> int:
    new = quota.total - quota.existing
    passes = min(passes, new)
    if done > passes:
        return 0  # As if it were alone in its batch, it waits for the others.
    return quota.existing + done + round((new - passes) * math.pow(done / passes, QUOTA_GROWTH))


def run_raw_passes(
    targets: Sequence[Target], plan: Plan, trained: Sequence[TrainedProposer], tick: Tick
) -> kernels.Batch:
    """The paper's way: each pass adds the controllers' commands as they come, in equal shares."""
    batch, count = _new_batch(targets, plan, math.inf), plan.count
    passes, sources = min(plan.effort.passes, count), len(trained)
    for done in range(passes):
        before, total = count * done // passes, count * (done + 1) // passes
        each = math.ceil((total - before) / sources / RAW_COMMANDS_PER_WINDOW)
        if not batch.pick_windows([total] * len(targets), 0, each * sources):
            continue
        tick(done / passes)
        features = batch.features()
        for turn, (basis, controller) in enumerate((t.basis, t.controller) for t in trained):
            share = before + math.ceil((total - before) * (turn + 1) / sources)
            batch.accept(basis.number, *controller(features), turn, sources, share)
    return batch


def _new_batch(targets: Sequence[Target], plan: Plan, pixels: float) -> kernels.Batch:
    batch, surroundings = plan.new_batch(), None
    if plan.start is not None:
        surroundings = plan.start.native, np.arange(-plan.under, 0), np.ones(plan.under, bool), None
    for target in targets:
        batch.add(
            target.pixels,
            *target.size,
            background=plan.background,
            fit_background=not target.transparent,
            seed=plan.seed,
            spacing=math.sqrt(target.size[0] * target.size[1] / (plan.count + plan.under)),
            pixels=pixels,
            surroundings=surroundings,
            palette=plan.palette,
        )
    return batch
