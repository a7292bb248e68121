"""Applies a fit's options: reads images at the work size, runs the passes, extracts drawings."""

import dataclasses
import math
from collections.abc import Sequence
from typing import cast

from strokewise import bases
from strokewise.commands import CommandTable
from strokewise.custom.basis import Basis
from strokewise.custom.figures import KINDS
from strokewise.custom.names import choose
from strokewise.custom.scoring import Scoring, scoring_for
from strokewise.drawing import Drawing
from strokewise.efforts import EFFORTS
from strokewise.errors import BasisError, OptionError
from strokewise.extract import extract, measured
from strokewise.images import WHITE, ImageSource, Size, Target, read_target, scaled
from strokewise.kernels import kernels
from strokewise.large.fit import WHOLE_COMMANDS, WHOLE_PIXELS, fit_large, is_large
from strokewise.monitor import Monitor
from strokewise.options import FitOptions
from strokewise.passes import Plan, pixel_budget, run_passes, run_raw_passes
from strokewise.proposers import Proposer, RandomProposer, TrainedProposer
from strokewise.refit import refit

# However many commands there are, "auto" works at no more pixels than this.
MOST_AUTO_PIXELS = 50_000_000
# For each window, where a basis has no controller. More cost time and win little after polishing.
UNTRAINED_PROPOSALS = 48


class FitJob:
    """`options` are checked and complete. `proposers` replace the bases' controllers."""

    def __init__(
        self, options: FitOptions, proposers: Sequence[Proposer] = (), threads: int = 1
    ) -> None:
        self.options = options
        self.threads = threads
        self.monitor = Monitor(options["progress"])
        self.raw = options["effort"] == "raw"
        self.effort = EFFORTS["oneshot" if self.raw else options["effort"]]
        if options["passes"] is not None:
            self.effort = dataclasses.replace(self.effort, passes=options["passes"])
        self.scorings: list[Scoring] = []
        chosen = [self._proposer(each) for each in cast(Sequence[str | Basis], options["bases"])]
        self.proposers = proposers or chosen
        self.trained = [each for each in chosen if isinstance(each, TrainedProposer)]
        if self.raw and len(self.trained) < len(chosen):
            raise OptionError("effort 'raw' needs a trained bundle for every basis")
        self.background = None if isinstance(options["background"], str) else options["background"]

    def _proposer(self, given: str | Basis) -> TrainedProposer | RandomProposer:
        basis, controller = choose(given)
        if isinstance(basis, Basis):
            bundle = controller.bundle if controller else None
            number = len(bases.BY_NUMBER) + len(self.scorings)
            self.scorings.append(scoring_for(basis, bundle, self.options["count"]))
            basis = bases.Basis(basis.name, number, KINDS)
        return (
            TrainedProposer(basis, controller)
            if controller
            else RandomProposer(basis, UNTRAINED_PROPOSALS)
        )

    def work_size(self, size: Size) -> Size:
        wanted, pixels = self.options["size"], size[0] * size[1]
        if wanted == "auto":
            budget = pixel_budget(self.options["count"], self.effort.work_pixels)
            scale = max(math.sqrt(min(budget, MOST_AUTO_PIXELS) / pixels), 1 / min(size))
        else:
            scale = 1 if wanted == "full" else wanted / max(size)
        return scaled(size, min(scale, 1))

    def read(self, image: ImageSource) -> Target:
        target = read_target(image, self.work_size, self.background or WHITE)
        if self.raw and is_large(target.area, self.options["count"]):
            raise OptionError(
                f"effort 'raw' works on whole images, with at most {WHOLE_COMMANDS:,} commands and "
                f"{WHOLE_PIXELS:,} pixels"
            )
        return target

    def fit(self, targets: Sequence[Target]) -> list[Drawing]:
        try:
            return self._fit(targets)
        except kernels.DrawFailure as failure:
            # The kernels know only the variant's number. Calling it again names the cause.
            index = int(str(failure))
            suspects = [s.basis for s in self.scorings if s.keep_alive and index < len(s.basis)]
            for basis in suspects:
                basis.draw(index)
            named = " or ".join(f"{basis.name!r} for {basis.variants[index]}" for basis in suspects)
            raise BasisError(f"basis {named} failed at a smaller size") from None

    def _fit(self, targets: Sequence[Target]) -> list[Drawing]:
        options = self.options
        plan = Plan(
            self.proposers,
            self.effort,
            options["count"],
            options["blend"],
            self.background,
            options["seed"],
            tuple(self.scorings),
        )
        small = [target for target in targets if not is_large(target.area, plan.count)]
        fitted = iter(self._fit_whole(small, plan) if small else [])
        drawings = []
        for target in targets:
            if is_large(target.area, plan.count):
                table, background = fit_large(target, plan, self.threads, self.monitor)
            else:
                table, background = next(fitted)
            drawings.append(self._finish(extract(table, background, target, plan.blend), target))
        if drawings:
            self.monitor.report(1)
        return drawings

    def _fit_whole(
        self, targets: Sequence[Target], plan: Plan
    ) -> list[tuple[CommandTable, Sequence[float]]]:
        if self.raw:
            batch = run_raw_passes(targets, plan, self.trained, self.monitor.report)
        else:
            batch = run_passes(targets, plan, self.monitor.report)
        results = [batch.commands(index) for index in range(len(targets))]
        batch.clear()
        return [
            (CommandTable(*arrays, plan.customs), background) for arrays, _, background in results
        ]

    def _finish(self, drawing: Drawing, target: Target) -> Drawing:
        # With `over`, the sweeps have already done what a refit without sparsity would.
        sparsity = self.options["sparsity"]
        inexact = drawing.blend == "add" or any(each.approximate for each in self.scorings)
        if sparsity or (inexact and not self.raw):
            return refit(drawing, target, sparsity, True, self.threads, self.monitor)
        return measured(drawing, target, self.threads)
