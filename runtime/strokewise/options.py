"""The options of a fit. The library's keywords and the command's flags both come from here."""

import contextlib
import inspect
import os
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, TypeVar, get_type_hints

from strokewise.commands.display_list import DisplayList
from strokewise.custom.basis import Basis
from strokewise.custom.wave import Wave
from strokewise.drawing import Drawing
from strokewise.fitting.efforts import EFFORTS
from strokewise.fitting.settings import Settings, resolve
from strokewise.fitting.styles import STYLES, with_style
from strokewise.images.reading import ImageSource
from strokewise.kernels import kernels
from strokewise.signals.passes import SignalSettings
from strokewise.support import checks, limits
from strokewise.support.errors import OptionError
from strokewise.support.files import FilePath
from strokewise.support.monitor import ProgressCallback
from strokewise.support.pages import PageSize
from strokewise.support.pixels import Color
from strokewise.tasks import pack
from strokewise.tasks.frames.shots import resolve_frames
from strokewise.tasks.plot import PlotSettings, resolve_plot
from strokewise.tasks.trace import TraceSettings, resolve_trace

F = TypeVar("F")

PALEST_INK = 245


class Option(NamedTuple):
    default: Any
    check: Callable[[Any], Any]
    from_text: Callable[[str], Any] | None = str  # None where the command has no such flag.
    short_flag: str | None = None
    help: str = ""


def _bases(value: Any, kind: Any = Basis) -> tuple[Any, ...]:
    try:
        names = [value] if isinstance(value, str | os.PathLike | kind) else list(value)
        unique = tuple(
            dict.fromkeys(name if isinstance(name, kind) else os.fsdecode(name) for name in names)
        )
    except TypeError:
        raise ValueError(f"must be names, paths or {kind.__name__} objects") from None
    if not unique or "" in unique:
        raise ValueError("must name at least one basis, and no empty one")
    return unique


def _size(value: Any) -> int | str:
    if isinstance(value, str):
        if value not in ("auto", "full"):
            raise ValueError(f"must be auto, full or a number of pixels, not {value!r}")
        return value
    return checks.whole(value, 1, limits.MAX_SIDE)


def _background(value: Any) -> str | Color:
    if isinstance(value, str) and (value == "auto" or checks.css_color(value)[3] == 0):
        return value if value == "auto" else "none"
    return checks.opaque_color(value)


def _colors(value: Any, most: int) -> tuple[Color, ...]:
    if isinstance(value, str):
        value = re.findall(r"[^,(]+(?:\([^)]*\))?", value)
    if not isinstance(value, Iterable):
        raise ValueError(f"must be a list of colours, not {reprlib.repr(value)}")
    colors = tuple(dict.fromkeys(map(checks.opaque_color, value)))
    if not 1 <= len(colors) <= most:
        raise ValueError(f"must have 1 to {most} colours, not {len(colors)}")
    return colors


def _palette(value: Any) -> int | tuple[Color, ...]:
    if not isinstance(value, Iterable):
        return checks.whole(value, 1, kernels.MOST_COLORS)
    return _colors(value, kernels.MOST_COLORS)


def _pens(value: Any) -> tuple[Color, ...]:
    pens = _colors(value, limits.MAX_PENS)
    if any(min(pen) > PALEST_INK for pen in pens):
        raise ValueError("must be darker than white, since inks only darken the paper")
    return pens


def _extent(value: Any) -> tuple[float, float]:
    with contextlib.suppress(TypeError, ValueError):
        least, most = (checks.real(share, 0, limits.MAX_EXTENT) for share in value)
        if least <= most > 0:
            return least, most
    raise ValueError(
        f"must be two shares from 0 to {limits.MAX_EXTENT}, the least first, such as 0.02,0.2, "
        f"not {reprlib.repr(value)}"
    )


def _whole(low: int, high: int) -> Callable[[Any], int]:
    return lambda value: checks.whole(value, low, high)


def _real(low: float, high: float) -> Callable[[Any], float]:
    return lambda value: checks.real(value, low, high)


def _max_pixels(value: Any) -> int:
    most = limits.MAX_INPUT_PIXELS
    return most if value is None else min(checks.whole(value, 1, 2**63), most)


def _function(value: Any) -> Any:
    if not callable(value):
        raise ValueError("must be a function")
    return value


def _sent_as(value: Any) -> Callable[[DisplayList], Any]:
    function = _function(value)
    return lambda drawing: function(Drawing.of(drawing))


def comma_separated(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _number_or_word(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text


def _numbers_or_word(text: str) -> list[float] | str:
    try:
        return list(map(float, text.split(",")))
    except ValueError:
        return text


class _SearchOptions(TypedDict, total=False):
    """
    effort: raw, oneshot, fast, normal or best. Each takes longer, and leaves less error.
    passes: How many residual passes to run. Otherwise the effort sets that.
    seed: The same seed gives the same commands.
    """

    effort: Annotated[
        Literal["raw", "oneshot", "fast", "normal", "best"],
        Option("normal", partial(checks.one_of, choices=("raw", *EFFORTS))),
    ]
    passes: Annotated[int | None, Option(None, _whole(1, limits.MAX_PASSES), _number_or_word)]
    seed: Annotated[int, Option(0, _whole(0, 2**64 - 1), _number_or_word)]


class _SharedOptions(_SearchOptions, total=False):
    """
    sparsity: Drops commands that remove less than this many times the squared error that is left
        for each. 1 drops about a quarter.
    """

    sparsity: Annotated[float, Option(0, _real(0, limits.MAX_NUMBER), float)]


class FunctionOptions(_SharedOptions, total=False):
    """
    count: The most terms to use.
    bases: Names or module:function. By default all that are built in, with ramp only for times.
    """

    count: Annotated[int, Option(20, _whole(1, limits.MAX_TERMS), _number_or_word, "-n")]
    bases: Annotated[
        str | Wave | Sequence[str | Wave],
        Option(None, partial(_bases, kind=Wave), comma_separated, "-b"),
    ]


class _LimitOptions(TypedDict, total=False):
    """
    timeout: The most seconds for each image.
    max_pixels: Refuses a larger image before it is decoded.
    """

    timeout: Annotated[float | None, Option(None, _real(1e-6, limits.MAX_NUMBER), float)]
    max_pixels: Annotated[int, Option(limits.MAX_INPUT_PIXELS, _max_pixels, _number_or_word)]


class _RunOptions(_LimitOptions, total=False):
    """
    progress: A function that is told the share done, from 0 to 1. It may return False to cancel.
    """

    progress: Annotated[ProgressCallback | None, Option(None, _function, None)]


class _ColorOptions(TypedDict, total=False):
    """
    background: none or a CSS colour. auto is found, or is none for a transparent image.
    palette: The only colours to use, or how many to pick, up to 256.
    """

    background: Annotated[str | tuple[int, int, int], Option("auto", _background)]
    palette: Annotated[
        int | str | Sequence[str | Sequence[int]] | None, Option(None, _palette, _number_or_word)
    ]


class PlotOptions(_RunOptions, total=False):
    """
    page: a0 to a6, letter, legal, tabloid, or millimetres such as 300x200.
    margin: In millimetres.
    nib: The width of every line, in millimetres.
    pens: The colours of the inks, up to 16.
    count: The most lines. The picture is lightened to suit.
    max_length: The most ink, in metres. The picture is lightened to suit.
    seed: The same seed gives the same lines.
    """

    page: Annotated[PageSize, Option("a4", lambda page: "" if page is None else page)]
    margin: Annotated[float, Option(10, _real(0, limits.MAX_PAGE_MM), float)]
    nib: Annotated[float, Option(0.4, _real(0.03, 20), float)]
    pens: Annotated[str | Sequence[str | Sequence[int]], Option("black", _pens)]
    count: Annotated[
        int | None, Option(None, _whole(1, limits.MAX_COMMANDS), _number_or_word, "-n")
    ]
    max_length: Annotated[float | None, Option(None, _real(0.001, limits.MAX_NUMBER), float)]
    seed: Annotated[int, Option(0, _whole(0, 2**64 - 1), _number_or_word)]


class PackOptions(_RunOptions, total=False):
    """
    max_bytes: From 16 to 4,000.
    effort: fast, normal or best. Each takes longer, and leaves less error.
    background: auto keeps any transparency, and a CSS colour is put behind it. Or none.
    weights: A grey image of the same shape, which is bright where error matters, or faces.
    seed: The same seed gives the same bytes.
    """

    max_bytes: Annotated[int, Option(200, _whole(limits.MIN_PACKED_BYTES, limits.MAX_PACKED_BYTES))]
    effort: Annotated[
        Literal["fast", "normal", "best"],
        Option("normal", partial(checks.one_of, choices=pack.EFFORTS)),
    ]
    background: Annotated[str | tuple[int, int, int], Option("auto", _background)]
    weights: Annotated[ImageSource | None, Option(None, lambda source: source)]
    seed: Annotated[int, Option(0, _whole(0, 2**64 - 1))]


class TraceOnlyOptions(TypedDict, total=False):
    """
    colors: The most colours to use, or a list of the only ones. There are then no gradients.
    detail: From 0.1 to 10. More keeps smaller and fainter parts, and follows edges more closely.
    """

    colors: Annotated[
        int | str | Sequence[str | Sequence[int]] | None, Option(None, _palette, _number_or_word)
    ]
    detail: Annotated[float, Option(1, _real(0.1, 10), float)]


class TraceOptions(TraceOnlyOptions, _ColorOptions, _RunOptions, total=False):
    """
    count: The most paths to use. Those that matter least are left out.
    size: The long side to work at, in pixels, or full. auto is less for photos and blurred images.
    """

    count: Annotated[int, Option(20_000, _whole(1, limits.MAX_TRACED_PATHS), _number_or_word, "-n")]
    size: Annotated[int | Literal["auto", "full"], Option("auto", _size, _number_or_word)]


class _DrawingOptions(_SearchOptions, _ColorOptions, _LimitOptions, total=False):
    """
    count: The most commands to use: 100, or 100,000 with target_error or max_bytes.
    bases: The shapes to choose among: names, bundles, images, SVGs, fonts or module:function.
    style: low-poly, oil, crayon or watercolor: a set of options. Those given beside it win.
    extent: The least and the greatest length of a command, as shares of the image's long side.
    variation: Changes each colour at random by up to about so many levels, as mixing by hand does.
    lighten: From 0 to 1. Aims at a lighter picture, whose highlights are bare paper.
    vignette: Fades the picture to white within this share of its long side from the edges.
    points: The most control points of each command of the basis path: 10 unless it is given.
    blend: over, as in SVG, or add, a signed sum, which has no SVG and no transparency.
    size: The long side to work at, in pixels, or full. auto grows with the count and the effort.
    alpha: One opacity for every command, from 0.01 to 1. Otherwise each is fitted.
    weights: A grey image of the same shape, which is bright where error matters, or faces.
    """

    count: Annotated[int, Option(None, _whole(1, limits.MAX_COMMANDS), _number_or_word, "-n")]
    bases: Annotated[
        FilePath | Basis | Sequence[FilePath | Basis],
        Option("triangle", _bases, comma_separated, "-b"),
    ]
    style: Annotated[
        Literal["low-poly", "oil", "crayon", "watercolor"] | None,
        Option(None, partial(checks.one_of, choices=STYLES)),
    ]
    extent: Annotated[tuple[float, float] | None, Option(None, _extent, _numbers_or_word)]
    variation: Annotated[float, Option(0, _real(0, 255), float)]
    lighten: Annotated[float, Option(0, _real(0, 1), float)]
    vignette: Annotated[float, Option(0, _real(0, 0.5), float)]
    points: Annotated[int | None, Option(None, _whole(3, limits.MAX_POINTS), _number_or_word)]
    blend: Annotated[
        Literal["over", "add"], Option("over", partial(checks.one_of, choices=("over", "add")))
    ]
    size: Annotated[int | Literal["auto", "full"], Option("auto", _size, _number_or_word)]
    alpha: Annotated[float | None, Option(None, _real(0.01, 1), float)]
    weights: Annotated[ImageSource | None, Option(None, lambda source: source)]


class FitOptions(_DrawingOptions, _SharedOptions, _RunOptions, total=False):
    """
    start: A drawing to continue. Its commands stay as they are, and the count includes them.
    target_error: Uses the fewest commands that reach this RMSE, in 0-255 levels.
    max_bytes: Gives the best drawing whose SVG or data URI, with its blur, has at most so many.
    sent_as: A function from a drawing to the text or bytes that max_bytes counts.
    """

    start: Annotated[Drawing | FilePath | None, Option(None, lambda source: source)]
    target_error: Annotated[float | None, Option(None, _real(0, 255), float)]
    max_bytes: Annotated[
        int | None, Option(None, _whole(1, limits.MAX_FILE_BYTES), _number_or_word)
    ]
    sent_as: Annotated[Callable[[Drawing], str | bytes] | None, Option(None, _sent_as, None)]


class FrameOptions(_DrawingOptions, total=False):
    """
    count: The most commands in a frame: 100 unless it is given.
    steadiness: From 0 to 10. More gives less flicker and more error.
    """

    steadiness: Annotated[float, Option(1, _real(0, 10), float)]


def describe(*kinds: type) -> dict[str, Option]:
    """The options that TypedDicts declare, by name, with the first help in their docstrings."""
    text = "\n".join(inspect.cleandoc(kind.__doc__ or "") for kind in reversed(kinds))
    helps = dict(re.findall(r"^(\w+): (.*)", re.sub(r"\n +", " ", text), re.MULTILINE))
    options = {}
    for name, hint in get_type_hints(kinds[0], include_extras=True).items():
        (option,) = hint.__metadata__
        default = "" if option.default is None else f" Default: {option.default}."
        options[name] = option._replace(help=helps.get(name, "") + default)
    return options


_RUN = _RunOptions, _LimitOptions
_DRAWING = _DrawingOptions, _SearchOptions, _ColorOptions, _LimitOptions
FIT_OPTIONS = describe(FitOptions, *_DRAWING, _SharedOptions, _RunOptions)
FRAME_OPTIONS = describe(FrameOptions, *_DRAWING)
TRACE_OPTIONS = describe(TraceOptions, TraceOnlyOptions, _ColorOptions, *_RUN)
PLOT_OPTIONS = describe(PlotOptions, *_RUN)
PACK_OPTIONS = describe(PackOptions, *_RUN)
FUNCTION_OPTIONS = describe(FunctionOptions, _SharedOptions, _SearchOptions)


def check_options(given: Mapping[str, Any], known: Mapping[str, Option]) -> dict[str, Any]:
    """Every known option, checked, with the defaults filled in."""
    if unknown := given.keys() - known.keys():
        raise OptionError(f"unknown option {min(unknown)!r}; the options are {', '.join(known)}")
    checked = {name: option.default for name, option in known.items()} | with_style(given)
    for name, value in checked.items():
        if value is not None or known[name].default is not None:
            checked[name] = checks.named(OptionError, name, known[name].check, value)
    return checked


def fit_settings(given: Mapping[str, Any]) -> Settings:
    return resolve(check_options(given, FIT_OPTIONS))


def trace_settings(given: Mapping[str, Any]) -> TraceSettings:
    return resolve_trace(check_options(given, TRACE_OPTIONS))


def plot_settings(given: Mapping[str, Any]) -> PlotSettings:
    return resolve_plot(check_options(given, PLOT_OPTIONS))


def _refuse_unsuited(given: Mapping[str, Any], known: Mapping[str, Option], work: str) -> None:
    if unsuited := given.keys() & FIT_OPTIONS.keys() - known.keys():
        raise OptionError(
            f"{min(unsuited)} does not apply to {work}; the options are {', '.join(known)}"
        )


def pack_settings(given: Mapping[str, Any]) -> pack.PackSettings:
    _refuse_unsuited(given, PACK_OPTIONS, "packing")
    return pack.resolve_pack(check_options(given, PACK_OPTIONS))


def frame_settings(given: Mapping[str, Any]) -> tuple[Settings, float]:
    """With the steadiness."""
    _refuse_unsuited(given, FRAME_OPTIONS, "frames")
    checked = check_options({}, FIT_OPTIONS) | check_options(given, FRAME_OPTIONS)
    return resolve_frames(checked), checked["steadiness"]


def signal_settings(given: Mapping[str, Any]) -> SignalSettings:
    return SignalSettings(**check_options(given, FUNCTION_OPTIONS))


def documenting(options: Mapping[str, Option]) -> Callable[[F], F]:
    """Adds every option to a function's docstring."""

    def add(function: F) -> F:
        entries = (f"    {name}: {option.help}" for name, option in options.items())
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *entries])
        return function

    return add
