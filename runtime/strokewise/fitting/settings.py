"""The options of a fit, resolved once. Nothing later asks what the user gave."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from strokewise.backends import cuda
from strokewise.backends.protocol import Backend
from strokewise.bases.descriptor import BUILT_IN, PATH, Descriptor
from strokewise.commands.display_list import DisplayList
from strokewise.commands.pens import has_pens
from strokewise.commands.quantisation import FINE, Quantisation
from strokewise.custom.names import FACET, is_shipped
from strokewise.fitting.efforts import Effort, effort_for
from strokewise.fitting.proposers import Proposer, TrainedProposer, proposer_for
from strokewise.formats.loading import load_drawing
from strokewise.formats.svg import to_svg
from strokewise.images.faces import Faces
from strokewise.images.weights import AnyWeights, weights_from
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_COMMANDS, MAX_INPUT_PIXELS
from strokewise.support.monitor import Monitor
from strokewise.support.pixels import Color, Size, scaled

# With a goal, the count is only a guard against one that cannot be reached.
USUAL_COUNT, GOAL_COUNT = 100, 100_000
USUAL_POINTS = 10
# How far a saved shape's length may be from the scored one: in work pixels, and as a share.
ROUNDING_PIXELS, ROUNDING_SHARE = 0.3, 0.015
# However many commands there are, "auto" works at no more pixels than this, to bound the memory.
MOST_AUTO_PIXELS = 50_000_000
# Up to here an image is fitted whole, in about 100 MB and in steps that take well under a second.
WHOLE_PIXELS, WHOLE_COMMANDS = 500_000, 5_000
# A few commands are still placed and refitted on an image that shows some detail.
LEAST_COMMANDS = 40
# No command of an SVG takes fewer bytes, unless it is compressed.
LEAST_COMMAND_BYTES = 30
# Why each of these makes no sense with the `add` blend.
_NEEDS_OVER = {
    "alpha": "its alphas are signed amounts, not opacities",
    "palette": "its colours are differences from grey, and are summed",
    "max_bytes": "SVG cannot express it",
}


@dataclass(frozen=True)
class Settings:
    """The fields without a comment are the options of those names."""

    proposers: tuple[Proposer, ...]
    effort: Effort
    count: int
    blend: str = "over"
    seed: int = 0
    size: int | str = "auto"
    passes: int | None = None
    background: Color | None = None  # With None it is fitted, unless the target is transparent.
    transparent: bool = False  # Whether even an opaque image gets no background.
    alpha: float | None = None
    palette: int | Sequence[Sequence[float]] = ()
    sparsity: float = 0
    variation: float = 0
    lighten: float = 0
    vignette: float = 0
    points: int = 0  # Above zero, the commands of `seed_basis` grow into paths.
    has_facets: bool = False  # Its triangles tile the image.
    extent: tuple[float, float] | None = None
    weights: AnyWeights | None = field(default=None, repr=False)
    start: DisplayList | None = None
    quantisation: Quantisation = FINE  # What a budget's attempts are fitted on.
    carried: DisplayList | None = None  # A goal's last attempt, unrounded. It is fitted further.
    target_error: float | None = None
    max_bytes: int | None = None
    sent_as: Callable[[DisplayList], str | bytes] = to_svg
    timeout: float | None = None
    max_pixels: int = MAX_INPUT_PIXELS

    @property
    def bases(self) -> tuple[Descriptor, ...]:
        return tuple(proposer.basis for proposer in self.proposers)

    @property
    def seed_basis(self) -> Descriptor:
        return seed_basis(self.points)

    @property
    def under(self) -> int:
        """The commands of the start."""
        return len(self.start or ())

    @property
    def likely_count(self) -> int:
        return min(self.count, most_commands(self.max_bytes))

    @property
    def has_goal(self) -> bool:
        return self.target_error is not None or self.max_bytes is not None

    def beyond_gpu(self) -> str | None:
        """What it needs that the GPU does not have."""
        started = () if self.start is None else self.start.geometry.bases
        if lacking := cuda.PATHS if self.points else cuda.lacking_for((*self.bases, *started)):
            return lacking
        if self.has_facets or isinstance(self.weights, Faces):
            return "facets" if self.has_facets else "faces"
        if self.effort.name == "raw":
            return "effort 'raw'"
        unset = {each.name: each.default for each in fields(self)}
        return next((n for n in cuda.CPU_OPTIONS if getattr(self, n) != unset[n]), None)

    def work_size(self, size: Size) -> Size:
        if isinstance(self.size, int):
            return scaled(size, min(self.size / max(size), 1))
        pixels = min(pixel_budget(self.likely_count, self.effort.work_pixels), MOST_AUTO_PIXELS)
        scale = max(math.sqrt(pixels / math.prod(size)), 1 / min(size))
        return size if self.size == "full" else scaled(size, min(scale, 1))

    def lengths(self, size: Size) -> tuple[float, float]:
        """The extent in pixels, less what rounding may add or take away."""
        if self.extent is None:
            return 0, math.inf
        least, most = (share * max(size) for share in self.extent)
        rounding = ROUNDING_PIXELS * max(size) / max(self.work_size(size))
        slack = min(rounding + ROUNDING_SHARE * most, (most - least) / 4)
        return least + min(slack, rounding + ROUNDING_SHARE * least) * (least > 0), most - slack

    def is_large(self, pixels: int) -> bool:
        return is_large(pixels, self.count - self.under)


class Context(NamedTuple):
    """What every stage is given: what to do, where to do it, and whom to tell."""

    settings: Settings
    backend: Backend
    monitor: Monitor

    def part(self, first: float, last: float) -> "Context":
        return self._replace(monitor=self.monitor.part(first, last))

    def changed(self, **settings: Any) -> "Context":
        return self._replace(settings=replace(self.settings, **settings))


def seed_basis(points: int) -> Descriptor:
    return BUILT_IN["quad" if points > 3 else "triangle"]


def is_large(pixels: int, count: int) -> bool:
    return pixels > WHOLE_PIXELS or count > WHOLE_COMMANDS


def pixel_budget(count: int, pixels_per_command: int) -> int:
    return max(count, LEAST_COMMANDS) * pixels_per_command


def most_commands(max_bytes: int | None) -> int:
    return MAX_COMMANDS if max_bytes is None else max_bytes // LEAST_COMMAND_BYTES + 1


def resolve(options: Mapping[str, Any]) -> Settings:
    """From all the options, each of which has passed its own check."""
    raw, count, background = options["effort"] == "raw", options["count"], options["background"]
    _check_blend(options)
    if options["target_error"] is not None and (options["lighten"] or options["vignette"]):
        raise OptionError("lighten and vignette aim at another picture, so no target_error holds")
    if options["variation"] and options["palette"]:
        raise OptionError("variation would leave the palette; give only one of them")
    if count is None:
        has_goal = options["target_error"] is not None or options["max_bytes"] is not None
        count = (WHOLE_COMMANDS if raw else GOAL_COUNT) if has_goal else USUAL_COUNT
    weights = weights_from(options["weights"])
    if (start := options["start"]) is not None:
        start = _checked_start(start, options["blend"], background, count)
        background = start.background or "none"
        if has_pens(start.geometry):
            raise OptionError("start is a plot, which a fit cannot continue")
    most = most_commands(options["max_bytes"])
    bases, points = _with_seeds(options["bases"], options["points"], options["blend"])
    if has_facets := FACET in bases and is_shipped(FACET):
        if len(bases) > 1 or start is not None or options["passes"] or options["blend"] == "add":
            raise OptionError("facets take no other basis, and no start, passes or blend 'add'")
        # Where translucent ones overlap, they would show.
        bases, options = ["triangle"], {**options, "alpha": options["alpha"] or 1}
    proposers = tuple(proposer_for(basis, min(count, most)) for basis in bases)
    if raw and not all(isinstance(proposer, TrainedProposer) for proposer in proposers):
        raise OptionError("effort 'raw' needs a trained bundle for every basis")
    as_given = "blend seed size passes alpha sparsity target_error max_bytes timeout max_pixels"
    as_given += " extent variation lighten vignette"
    return Settings(
        proposers,
        effort_for(options["effort"], options["passes"], most, points > 0),
        count,
        background=None if isinstance(background, str) else background,
        transparent=background == "none",
        palette=options["palette"] or (),
        points=points,
        has_facets=has_facets,
        weights=weights,
        start=start,
        sent_as=options["sent_as"] or to_svg,
        **{name: options[name] for name in as_given.split()},
    )


def names_paths(basis: Any) -> bool:
    return basis == PATH.name and is_shipped(basis)


def _with_seeds(bases: Sequence[Any], points: int | None, blend: str) -> tuple[list[Any], int]:
    """The bases to propose, and the points of a path, or zero where there are no paths."""
    if not any(map(names_paths, bases)):
        if points is not None:
            raise OptionError("points is for the basis 'path', which is not among the bases")
        return list(bases), 0
    if blend == "add":
        raise OptionError("the basis 'path' does not work with blend 'add'")
    seed = seed_basis(points := points or USUAL_POINTS).name
    return list(dict.fromkeys(seed if names_paths(basis) else basis for basis in bases)), points


def _check_blend(options: Mapping[str, Any]) -> None:
    adds = options["blend"] == "add"
    if options["effort"] == "raw" and not adds:
        raise OptionError("effort 'raw' needs blend 'add': the controller's alphas weight a sum")
    for name, why in _NEEDS_OVER.items():
        if adds and options[name] is not None:
            raise OptionError(f"{name} does not work with blend 'add': {why}")
    if adds and options["background"] == "none":
        raise OptionError("blend 'add' needs a background: it has no transparency")


def _checked_start(source: Any, blend: str, background: Any, count: int) -> DisplayList:
    start = source if isinstance(source, DisplayList) else load_drawing(source)
    if start.blend != blend:
        raise OptionError(f"start has blend {start.blend!r}, so blend must be that too")
    if background not in ("auto", start.background or "none"):
        raise OptionError("start has its own background, on which its commands were fitted")
    if count <= len(start):
        raise OptionError(
            f"start has {len(start):,} commands, and count includes them; give a larger count"
        )
    return start
