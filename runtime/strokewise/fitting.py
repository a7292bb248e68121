"""Applies a fit's options: reads images at the work size, runs the passes, extracts drawings."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence
from typing import cast

from strokewise import bases, goals
from strokewise.backend import ONE_THREAD, Backend
from strokewise.commands import CommandTable
from strokewise.custom.basis import Basis
from strokewise.custom.figures import KINDS
from strokewise.custom.names import choose
from strokewise.custom.scoring import Scoring, scoring_for
from strokewise.drawing import Drawing
from strokewise.efforts import BUDGET_COMMANDS, BUDGET_EFFORTS, EFFORTS, for_transparency
from strokewise.errors import BasisError, ImageError, OptionError, StrokewiseError, TimedOut
from strokewise.extract import continued, extract, measured
from strokewise.images import Color, ImageSource, Size, Target, scaled
from strokewise.images.weights import Weights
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


Fitted = tuple[CommandTable, Sequence[float] | None]  # New commands, and the background.


class FitJob:
    """`options` are checked and complete. `proposers` replace the bases' controllers."""

    def __init__(
        self, options: FitOptions, proposers: Sequence[Proposer] = (), backend: Backend = ONE_THREAD
    ) -> None:
        self.options, self.backend = options, backend
        self.monitor = Monitor(options["progress"])
        self.raw = options["effort"] == "raw"
        self.effort = EFFORTS["oneshot" if self.raw else options["effort"]]
        if goals.most_commands(options["max_bytes"]) <= BUDGET_COMMANDS:
            self.effort = BUDGET_EFFORTS.get(options["effort"], self.effort)
        if options["passes"] is not None:
            self.effort = dataclasses.replace(self.effort, passes=options["passes"])
        self.start = cast(Drawing | None, options["start"])
        self.weights = cast(Weights | None, options["weights"])
        self.scorings: list[Scoring] = []
        chosen = [self._proposer(each) for each in cast(Sequence[str | Basis], options["bases"])]
        self.proposers = proposers or chosen
        self.trained = [each for each in chosen if isinstance(each, TrainedProposer)]
        if self.raw and len(self.trained) < len(chosen):
            raise OptionError("effort 'raw' needs a trained bundle for every basis")
        background = (
            options["background"] if self.start is None else self.start.background or "none"
        )
        self.background = None if isinstance(background, str) else background
        self.no_background = background == "none"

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

    def work_size(self, size: Size, count: int) -> Size:
        wanted, pixels = self.options["size"], size[0] * size[1]
        if wanted == "auto":
            budget = pixel_budget(count, self.effort.work_pixels)
            scale = max(math.sqrt(min(budget, MOST_AUTO_PIXELS) / pixels), 1 / min(size))
        else:
            scale = 1 if wanted == "full" else wanted / max(size)
        return scaled(size, min(scale, 1))

    def _read_size(self, size: Size) -> Size:
        options = self.options
        if options["target_error"] is not None and options["size"] == "auto":
            return size
        return self.work_size(
            size, min(options["count"], goals.most_commands(options["max_bytes"]))
        )

    def read(self, image: ImageSource) -> Target:
        target = self.backend.read(
            image, self._read_size, self.background, self.options["max_pixels"]
        )
        if self.no_background:
            target = dataclasses.replace(target, transparent=True)
        if target.transparent and self.options["blend"] == "add":
            raise ImageError(
                "the image has transparency, which blend 'add' cannot keep; give a background"
            )
        if self.start is not None and (self.start.width, self.start.height) != target.size:
            raise ImageError(
                f"start is {self.start.width} by {self.start.height}, and the image is "
                f"{target.size[0]} by {target.size[1]}"
            )
        if self.raw and is_large(target.area, self.options["count"]):
            raise OptionError(
                f"effort 'raw' works on whole images, with at most {WHOLE_COMMANDS:,} commands and "
                f"{WHOLE_PIXELS:,} pixels"
            )
        with self.backend.guarded():
            return self.weights.apply(target) if self.weights else target

    def fit_each(
        self, images: Iterable[ImageSource | StrokewiseError]
    ) -> list[Drawing | StrokewiseError]:
        """A drawing for each image, or what was wrong with that image."""
        results: list[Drawing | StrokewiseError] = []
        waiting: dict[int, Target] = {}
        timeout, held = self.options["timeout"], 0

        alone = timeout or self.options["max_bytes"]  # These are limits for one image.

        def flush(monitor: Monitor) -> None:
            try:
                drawings: Sequence[Drawing | StrokewiseError] = self.fit(
                    list(waiting.values()), monitor
                )
            except (TimedOut, OptionError) as error:
                drawings = [error] * len(waiting)
            for place, drawing in zip(waiting, drawings, strict=True):
                results[place] = drawing
            waiting.clear()

        for place, image in enumerate(images):
            monitor = self.monitor.limited(timeout)
            results.append(cast(StrokewiseError, image))
            if isinstance(image, StrokewiseError):
                continue
            try:
                waiting[place] = self.read(image)
            except (ImageError, OptionError) as error:
                results[place] = error
                continue
            held += waiting[place].pixels.nbytes
            if alone or held > self.backend.batch_bytes:
                flush(monitor)
                held = 0
        flush(self.monitor)
        return results

    def fit(self, targets: Sequence[Target], monitor: Monitor) -> list[Drawing]:
        options = self.options
        if not targets:
            return []
        try:
            with self.backend.guarded():
                if options["target_error"] is None and options["max_bytes"] is None:
                    drawings = self._fit(targets, self._plan(options["count"]), monitor)
                else:
                    drawings = [self._fit_to_goal(target, monitor) for target in targets]
        except kernels.DrawFailure as failure:
            # The kernels know only the variant's number. Calling it again names the cause.
            index = int(str(failure))
            suspects = [s.basis for s in self.scorings if s.keep_alive and index < len(s.basis)]
            for basis in suspects:
                basis.draw(index)
            named = " or ".join(f"{basis.name!r} for {basis.variants[index]}" for basis in suspects)
            raise BasisError(f"basis {named} failed at a smaller size") from None
        monitor.report(1)
        return drawings

    def _plan(self, count: int, lattice: float = 0, large: bool = False) -> Plan:
        options, customs = self.options, tuple(self.scorings)
        # Only the sweeps of a whole image with free colours can keep each alpha to one hex digit.
        share = large or options["palette"] or options["sparsity"] or self.start is not None
        share = share or any(scoring.approximate for scoring in self.scorings)
        plan = Plan(
            self.proposers,
            self.effort,
            count - len(self.start or ()),
            options["blend"],
            self.background,
            options["seed"],
            customs,
            options["alpha"] or (goals.SHARED_ALPHA if lattice and share else None),
            cast(int | Sequence[Color], options["palette"] or ()),
            lattice=lattice,
            backend=self.backend,
        )
        if self.start is None:
            return plan
        old = self.start.table  # Its own bases are numbered after those of this fit.
        numbers = old.bases + len(customs) * (old.bases >= len(bases.BY_NUMBER))
        start = old._replace(bases=numbers, customs=(*customs, *old.customs))
        return dataclasses.replace(plan, start=start, customs=start.customs)

    def _fit_to_goal(self, target: Target, monitor: Monitor) -> Drawing:
        def attempt(count: int, lattice: float, part: Monitor) -> Drawing:
            smaller = target.resized(min(self.work_size(target.size, count), target.work_size))
            (drawing,) = self._fit(
                [smaller], self._plan(count, lattice, is_large(smaller.area, count)), part
            )
            return drawing if smaller is target else measured(drawing, target, self.backend)

        options = self.options
        search = goals.Search(
            attempt, target, self.backend, monitor, len(self.start or ()), options["count"]
        )
        return search.run(options["target_error"], options["max_bytes"])

    def _fit(self, targets: Sequence[Target], plan: Plan, monitor: Monitor) -> list[Drawing]:
        plans = {False: plan, True: dataclasses.replace(plan, effort=for_transparency(plan.effort))}
        small = [target for target in targets if not is_large(target.area, plan.count)]
        fitted = {}
        for transparent, its_plan in plans.items():
            if alike := [target for target in small if target.transparent == transparent]:
                fit_whole = functools.partial(self._fit_whole, its_plan, monitor)
                largest = max(target.area for target in alike)
                fitted[transparent] = iter(self.backend.together(fit_whole, alike, largest))
        drawings = []
        for target in targets:
            if large := is_large(target.area, plan.count):
                table, background = fit_large(target, plans[target.transparent], monitor)
            else:
                table, background = next(fitted[target.transparent])
            drawing = extract(table, background, target, plan)
            if self.start is not None:
                drawing = continued(self.start, drawing)
            drawings.append(self._finish(drawing, target, plan, monitor, large))
        return drawings

    def _fit_whole(self, plan: Plan, monitor: Monitor, targets: Sequence[Target]) -> list[Fitted]:
        if self.raw:
            batch = run_raw_passes(targets, plan, self.trained, monitor.report)
        else:
            batch = run_passes(targets, plan, monitor.report)
        results = [batch.commands(index) for index in range(len(targets))]
        batch.clear()
        return [
            (CommandTable(*arrays, plan.customs), background) for arrays, _, background in results
        ]

    def _finish(
        self, drawing: Drawing, target: Target, plan: Plan, monitor: Monitor, large: bool
    ) -> Drawing:
        # With `over`, the sweeps have already done what a refit without sparsity would.
        sparsity, rounded_late = self.options["sparsity"], large and plan.lattice > 0
        inexact = plan.blend == "add" or rounded_late or any(s.approximate for s in self.scorings)
        if not sparsity and (self.raw or not inexact):
            return measured(drawing, target, self.backend)
        colors = not plan.palette and (rounded_late or not plan.lattice)
        return refit(
            drawing, target, self.backend, monitor, sparsity, colors, plan.alpha, plan.under
        )
