"""Following with the bases that a controller proposes: sweeps, and a pass for new commands."""

import math
from dataclasses import replace

import numpy as np

from strokewise.backends.protocol import results
from strokewise.commands.table import Geometry
from strokewise.fitting.passes import LEAST_WINDOWS, PLACING_STEP
from strokewise.fitting.placing import place_commands
from strokewise.fitting.settings import Context
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.tasks.frames.cast import NEW, PRESENCES, SETTLED, Cast
from strokewise.tasks.frames.step import CARRIED, LOOSE, Shown, Step, shifted, with_changes

# At the size at which shapes are placed, and then at the work size: in a calm frame, and at most.
SWEEPS = {
    "oneshot": ((1, 1), (1, 1)),
    "fast": ((1, 1), (2, 1)),
    "normal": ((2, 1), (4, 2)),
    "best": ((8, 4), (16, 8)),
}
CALM, UPHEAVED = 0.15, 0.5  # The upheavals that get those.
# A command that lies mostly where nothing changes must gain up to this many times more to change.
QUIET_RELUCTANCE = 300
COARSE_STEP, FINE_STEP, TRIALS = 0.15, 0.08, 4
# A shot's first frame gets so many times the exchanges, since what is still will stay as it is.
FIRST_EXCHANGES = 2


class Shapes:
    def start(self, frame: Target, cast: Cast, context: Context) -> Shown:
        effort = context.settings.effort
        longer = replace(effort, exchanges=FIRST_EXCHANGES * effort.exchanges)
        drawing = place_commands([frame], context.changed(effort=longer))[0]
        return Shown(drawing, cast.with_more(len(drawing), SETTLED))

    def follow(self, shown: Shown, step: Step) -> Shown:
        (drawing, cast), (settings, backend, monitor) = shown, step.context
        geometry, effort = drawing.geometry, settings.effort
        live, shifts = step.live_shares(geometry), step.shifts(geometry)
        frozen = cast.are_leaving | ~(cast.are_arriving | (live > LOOSE))
        # Each also tries the other of staying and moving.
        are_carried = live > CARRIED
        drawing = replace(drawing, geometry=shifted(geometry, shifts, are_carried))
        moves = np.add.reduceat(abs(shifts), geometry.offsets[:-1]) > 0
        others = shifted(geometry, shifts, ~are_carried).native
        reluctances = 1 + QUIET_RELUCTANCE * (1 - live) ** 4
        sweeper = kernels.SteadySweeper(
            others, moves, cast.presences, reluctances, cast.are_arriving
        )
        start = step.start(drawing, frozen)
        (batch := kernels.Batch()).add(step.target.pixels, start)

        def sweep(count: int, size: float) -> None:
            for _ in range(count):
                sweeper.sweep(batch, TRIALS, size, step.least_gain, PRESENCES[NEW])
                monitor.check()

        upheaval, counts = step.upheaval, zip(*SWEEPS[effort.name], strict=True)
        coarse, fine = (round(np.interp(upheaval, (CALM, UPHEAVED), each)) for each in counts)
        sweep(coarse, COARSE_STEP)
        loose = int(np.count_nonzero(~frozen))
        if batch.pick_windows(total := [loose + step.most_new(shown, frozen)], 1, LEAST_WINDOWS):
            run_controller = backend.proposing(batch)
            for proposer in settings.proposers:
                proposer.propose(batch, run_controller)
            batch.place(total, effort.placing_trials, PLACING_STEP)
        columns, _, _, found, *_ = batch.result(0, [basis.native for basis in settings.bases])
        gains = np.full(len(drawing), np.inf)
        gains[~frozen] = found[:loose]
        new = Geometry(settings.bases, *columns).take(np.arange(loose, len(found)))
        cast, are_kept = step.exchange(Shown(drawing, cast), gains, new, found[loose:])
        sweeper.remove_new(batch, np.flatnonzero(~are_kept).tolist())
        batch.resize(math.inf)
        sweep(fine, FINE_STEP)
        changed = results(batch, [start], settings.bases)[0].drawing
        return Shown(with_changes(drawing, frozen, changed), cast.with_more(len(changed) - loose))
