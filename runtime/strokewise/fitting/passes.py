"""Step 3: the residual passes, and the sweeps of the refit around them."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.cpu import on_cpu
from strokewise.backends.protocol import Batch, Counts, FitStart, Fitted, results
from strokewise.commands.display_list import DisplayList
from strokewise.fitting.proposers import TrainedProposer
from strokewise.fitting.settings import Context, Settings, pixel_budget
from strokewise.images.target import Target

# Early passes place few shapes, because each of those changes the residual a lot.
QUOTA_GROWTH = 1.7
LEAST_WINDOWS = 3  # So that even one new command has a choice of places.
# Few proposals suit a palette, and poor commands would drag a picked one after them.
PALETTE_WINDOWS = 2
# For images that are still short of commands, because their proposals ran out.
EXTRA_PASSES = 8
# They get as many again for as long as those add this share to their commands.
WORTHWHILE_GROWTH = 0.05
# The first step of polishing, as a share of a shape's size. Annealing scales its own.
PLACING_STEP, SWEEP_STEP, ANNEALING_STEP = 0.26, 0.24, 4.5
LAST_STEP = 0.12  # The last sweeps come down to this.
# The share of the commands that the first exchange may replace. Later ones replace fewer.
EXCHANGED_SHARE = 0.25
# The last temperature, as a share of the first.
COOLING = 0.25
# The most steps that a parameter takes on a lattice in one sweep.
LATTICE_ROUNDS = 3
# A window has 16 proposals, but a few of them are empty.
RAW_COMMANDS_PER_WINDOW = 12


class Quota(NamedTuple):
    existing: int
    """The commands that it has already, and may change."""
    total: int


Tick = Callable[[float], None]
"""Is told the share of the work that is done. It may raise to stop the work."""


def fit_whole(targets: Sequence[Target], context: Context) -> list[Fitted]:
    """The unrounded commands for each target, none of which is a stack."""
    return results(*fitted_batch(targets, context), context.settings.bases)


def fitted_batch(targets: Sequence[Target], context: Context) -> tuple[Batch, list[FitStart]]:
    """Fits all the targets in step, so that one call of a controller serves them all."""
    settings, backend, monitor = context
    kinds = {(target.size, target.transparent): target for target in targets}
    start_of = {kind: fit_start(target, settings) for kind, target in kinds.items()}
    batch, starts = backend.new_batch(), [start_of[t.size, t.transparent] for t in targets]
    for target, start in zip(targets, starts, strict=True):
        batch.add(target.pixels, start)
    quota = Quota(len(settings.carried or ()), settings.count - settings.under)
    run = run_raw_passes if settings.effort.name == "raw" else run_passes
    run(batch, [quota], context, monitor.report)
    return batch, starts


def fit_start(target: Target, settings: Settings) -> FitStart:
    drawing = settings.carried or DisplayList(*target.size, settings.blend, settings.background)
    drawing = drawing.after(settings.start)
    orders = np.arange(len(drawing), dtype=float) - settings.under
    raw = settings.effort.name == "raw"
    return FitStart(
        drawing,
        orders,
        frozen=orders < 0,
        spacing=math.sqrt(math.prod(target.size) / settings.count),
        pixels=math.inf if raw else pixel_budget(settings.count, settings.effort.placing_pixels),
        seed=settings.seed,
        fit_background=settings.background is None and not target.transparent,
        alpha=settings.alpha or 0,
        palette=settings.palette,
        extent=settings.lengths(target.size),
    )


def run_passes(
    batch: Batch,
    quotas: Sequence[Quota],
    context: Context,
    tick: Tick,
    orders: tuple[float, float] | None = None,
) -> None:
    """One quota may stand for all images. Tiles' new commands get `orders` in that range."""
    settings, counts = context.settings, [quota.total for quota in quotas]
    effort, (lattice, color_step) = settings.effort, settings.quantisation
    passes = min(effort.passes, max(0, *(total - existing for existing, total in quotas)))
    steps = passes + effort.exchanges * (effort.annealed_sweeps + 2) + effort.sweeps + 1
    taken = itertools.count(1)
    windows = effort.windows_per_command * (PALETTE_WINDOWS if settings.palette else 1)

    def place(totals: Counts) -> bool:
        if not batch.pick_windows(totals, windows, LEAST_WINDOWS):
            return False
        run_controller = context.backend.proposing(batch)
        for proposer in settings.proposers:
            proposer.propose(batch, run_controller)
        batch.place(totals, effort.placing_trials, PLACING_STEP)
        tick(min(next(taken) / steps, 0.99))
        return True

    def fill() -> None:
        totals: Counts = counts
        before: NDArray[Any] | int = 0
        while all(place(totals) for _ in range(EXTRA_PASSES)):
            now = batch.counts()
            totals, before = np.where(now > (1 + WORTHWHILE_GROWTH) * before, totals, 0), now

    def sweep(step: float = SWEEP_STEP, temperature: float = 0) -> None:
        batch.sweep(effort.sweep_trials, step, temperature)
        tick(min(next(taken) / steps, 0.99))

    if any(existing > total for existing, total in quotas):
        sweep()  # It finds what each command is worth.
        batch.prune(counts)
    for done in range(1, passes + 1):
        place([_total_after(done, quota, effort.passes) for quota in quotas])
        if isinstance(settings.palette, int) and 2 * done >= passes and (passes - done) % 2 == 0:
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
    for left in reversed(range(effort.sweeps)):
        sweep(LAST_STEP + (SWEEP_STEP - LAST_STEP) * left / effort.sweeps)
    if lattice:
        on_cpu(batch).round_to(lattice, color_step / 255)
        for _ in range(effort.sweeps + 1):
            batch.sweep(LATTICE_ROUNDS, 0, 0)
    fill()  # A sweep drops commands that others have hidden.


def _total_after(done: int, quota: Quota, passes: int) -> int:
    new = quota.total - quota.existing
    passes = min(passes, new)
    if done > passes:
        return 0  # As if it were alone in its batch, it waits for the others.
    return quota.existing + done + round((new - passes) * math.pow(done / passes, QUOTA_GROWTH))


def run_raw_passes(given: Batch, quotas: Sequence[Quota], context: Context, tick: Tick) -> None:
    """The paper's way: each pass adds the controllers' commands as they come, in equal shares."""
    batch, count = on_cpu(given), quotas[0].total
    trained = cast(Sequence[TrainedProposer], context.settings.proposers)
    passes, sources = min(context.settings.effort.passes, count), len(trained)
    for done in range(passes):
        before, total = count * done // passes, count * (done + 1) // passes
        each = math.ceil((total - before) / sources / RAW_COMMANDS_PER_WINDOW)
        if not batch.pick_windows([total], 0, each * sources):
            continue
        tick(done / passes)
        features = batch.features()
        for turn, proposer in enumerate(trained):
            share = before + math.ceil((total - before) * (turn + 1) / sources)
            params, alphas = proposer.controller(features)
            batch.accept(proposer.basis.native, params, alphas, turn, sources, share)
