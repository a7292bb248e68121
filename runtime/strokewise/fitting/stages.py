"""Applies a fit's options: reads images at the work size, runs the passes, extracts drawings."""

import dataclasses
import functools
import itertools
import logging
import math
from collections.abc import Iterable, Sequence
from typing import cast

from strokewise.backends.cpu import ONE_THREAD, Backend
from strokewise.bases import descriptor as bases
from strokewise.bases.variants import KINDS
from strokewise.commands.table import CommandTable
from strokewise.custom.basis import Basis
from strokewise.custom.names import choose
from strokewise.custom.scoring import Scoring, scoring_for
from strokewise.drawing import Drawing
from strokewise.fitting import budget, goals
from strokewise.fitting.efforts import BUDGET_COMMANDS, BUDGET_EFFORTS, EFFORTS, for_transparency
from strokewise.fitting.extraction import continued, extract, measured
from strokewise.fitting.large.fit import WHOLE_COMMANDS, WHOLE_PIXELS, fit_large, is_large
from strokewise.fitting.passes import Plan, pixel_budget, run_passes, run_raw_passes
from strokewise.fitting.refit import refit
from strokewise.images.reading import Color, ImageSource, Size, Target, measured_size, scaled
from strokewise.images.weights import Weights
from strokewise.kernels import kernels
from strokewise.networks.controller import Proposer, RandomProposer, TrainedProposer
from strokewise.options import FitOptions, has_goal
from strokewise.support.errors import BasisError, ImageError, OptionError, StrokewiseError, TimedOut
from strokewise.support.monitor import Monitor

# However many commands there are, "auto" works at no more pixels than this.
MOST_AUTO_PIXELS = 50_000_000
# For each window, where a basis has no controller. More cost time and win little after polishing.
UNTRAINED_PROPOSALS = 48
# Shapes are no finer than a few pixels, so a tiny image is also tried enlarged. That pays where a
# command has fewer pixels than this, and sooner with transparency, whose edges must be exact.
TINY_SIDE, ENLARGEMENT, CROWDED_PIXELS = 64, 4, {False: 4, True: 16}

logger = logging.getLogger("strokewise")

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
        self.count = min(options["count"], budget.most_commands(options["max_bytes"]))
        """About the most commands that a drawing will have."""
        if budget.most_commands(options["max_bytes"]) <= BUDGET_COMMANDS:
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
            self.scorings.append(scoring_for(basis, bundle, self.count))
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
        """A goal's attempts each have a work size of their own, and shrink this one to it."""
        if self.options["target_error"] is not None and self.options["size"] == "auto":
            return size
        work = self.work_size(size, self.count)
        return max(work, measured_size(size), key=math.prod) if has_goal(self.options) else work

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
        if self.raw and is_large(math.prod(self.work_size(target.size, self.count)), self.count):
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
            held += waiting[place].reference.pixels.nbytes
            if alone or held > self.backend.batch_bytes:
                flush(monitor)
                held = 0
        flush(self.monitor)
        return results

    def fit(self, targets: Sequence[Target], monitor: Monitor) -> list[Drawing]:
        if not targets:
            return []
        try:
            with self.backend.guarded():
                if has_goal(self.options):
                    drawings = [self._fit_to_goal(target, monitor) for target in targets]
                else:
                    drawings = self._fit(targets, self._plan(self.count), monitor)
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

    def _plan(self, count: int, lattice: float = 0, alpha: float | None = None) -> Plan:
        options, customs = self.options, tuple(self.scorings)
        plan = Plan(
            self.proposers,
            self.effort,
            count - len(self.start or ()),
            options["blend"],
            self.background,
            options["seed"],
            customs,
            options["alpha"] or alpha,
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
        options, least = self.options, len(self.start or ())
        # The number of attempts is not known, so each is shown as a share of what is left.
        rate = 0.5 if options["max_bytes"] is None else 0.9
        parts = (monitor.part(1 - rate**n, 1 - rate ** (n + 1)) for n in itertools.count())
        shrunk = functools.cache(target.resized)

        @functools.cache
        def job_with(places: tuple[int, ...], effort: str) -> FitJob:
            chosen = [cast(Sequence[str], options["bases"])[place] for place in places]
            changed = cast(FitOptions, {**options, "bases": chosen, "effort": effort})
            return FitJob(changed, backend=self.backend)

        def fit(job: FitJob, count: int, lattice: float = 0, alpha: float | None = None) -> Drawing:
            smaller = shrunk(min(job.work_size(target.size, count), target.work_size))
            return job._fit([smaller], job._plan(count, lattice, alpha), next(parts))[0]

        within = None
        if options["max_bytes"] is not None:
            within = budget.Budget(
                options["max_bytes"],
                options["sent_as"] or Drawing.to_svg,
                lambda each: fit(job_with(*each[:2]), *each[2:]),
                lambda drawing: self.backend.error(drawing, target, weighted=True),
                target.size,
                least,
                options["count"],
                options["alpha"],
                needs_alphas=target.transparent or options["palette"] is not None,
            )
        drawing = goal = None
        if options["target_error"] is not None:
            goal = goals.ErrorGoal(options["target_error"], target, self.backend, least)
            drawing = goal.search(functools.partial(fit, self), max(self.count, least + 1))
        if within and (drawing is None or self._misses(drawing) or not within.holds(drawing)):
            drawing = within.search(len(self.proposers), options["effort"])
            drawing = measured(drawing, target, self.backend)
            # A few commands may share less, and so take more bytes.
            if goal and within.holds(cut := goal.cut(drawing)):
                drawing = cut
        assert drawing is not None
        if goal and self._misses(drawing):
            logger.warning(goals.missed(goal.goal, len(drawing), drawing.error))
        return drawing

    def _misses(self, drawing: Drawing) -> bool:
        return goals.is_missed(drawing.error, self.options["target_error"])

    def _fit(self, targets: Sequence[Target], plan: Plan, monitor: Monitor) -> list[Drawing]:
        drawings = self._fit_as_given(targets, plan, monitor)
        for place, target in enumerate(targets):
            if drawings[place].error and self._is_crowded(target, plan):
                width, height = target.size
                larger = target.resized((ENLARGEMENT * width, ENLARGEMENT * height))
                larger = dataclasses.replace(larger, finer=target.reference.pixels)
                (finer,) = self._fit_as_given([larger], plan, monitor.part(1, 1))
                drawings[place] = min(
                    drawings[place],
                    dataclasses.replace(finer, work_size=target.work_size),
                    key=lambda each: self.backend.error(each, target, weighted=True),
                )
        return drawings

    def _is_crowded(self, target: Target, plan: Plan) -> bool:
        return (
            max(target.size) <= TINY_SIDE
            and target.area < CROWDED_PIXELS[target.transparent] * (plan.count + plan.under)
            and target.work_size == target.size
            and not self.raw
        )

    def _fit_as_given(
        self, targets: Sequence[Target], plan: Plan, monitor: Monitor
    ) -> list[Drawing]:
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
