"""The options of a fit. The library's keywords and the command's flags both come from here."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypedDict, cast, get_type_hints

from PIL import ImageColor

from strokewise.custom.basis import Basis
from strokewise.custom.wave import Wave
from strokewise.drawing import Drawing
from strokewise.fitting.efforts import EFFORTS
from strokewise.fitting.large.fit import WHOLE_COMMANDS
from strokewise.formats.loading import load
from strokewise.images.reading import Color, ImageSource
from strokewise.images.weights import Weights
from strokewise.kernels import kernels
from strokewise.support import checks
from strokewise.support.errors import OptionError
from strokewise.support.files import FilePath
from strokewise.support.limits import (
    MAX_COMMANDS,
    MAX_FILE_BYTES,
    MAX_INPUT_PIXELS,
    MAX_NUMBER,
    MAX_PASSES,
    MAX_SIDE,
    MAX_TERMS,
)
from strokewise.support.monitor import ProgressCallback


@dataclass(frozen=True)
class Option:
    default: Any
    check: Callable[[Any], Any]
    help: str
    from_text: Callable[[str], Any] | None = str
    """None where the command has no such flag."""
    short_flag: str | None = None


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
    return checks.whole(value, 1, MAX_SIDE)


def _css(text: str) -> tuple[float, ...]:
    """Red, green, blue and alpha, all from 0 to 255."""
    name, alpha = text.strip().lower(), None
    if name in ("none", "transparent"):
        return 0, 0, 0, 0
    try:
        # Pillow wants commas, and would read CSS's alpha of 1 as nearly none.
        if match := re.fullmatch(r"(rgb|hsl)a?\((.*)\)", name):
            parts = re.split(r"[\s,/]+", match[2].strip())
            if len(parts) == 4:
                alpha = min(float(parts[3].rstrip("%")) / (100 if "%" in parts.pop() else 1), 1)
            name = f"{match[1]}({','.join(parts)})"
        return (*ImageColor.getrgb(name), 255 if alpha is None else 255 * alpha)[:4]
    except ValueError:
        raise ValueError(f"must be a CSS colour, not {text!r}") from None


def _color(value: Any) -> Color:
    if not isinstance(value, str):
        return checks.rgb(value)
    *color, alpha = _css(value)
    if alpha != 255:
        raise ValueError(f"must be opaque, and {value!r} is not")
    return checks.rgb(color)


def _background(value: Any) -> str | Color:
    if isinstance(value, str) and (value == "auto" or _css(value)[3] == 0):
        return value if value == "auto" else "none"
    return _color(value)


def _palette(value: Any) -> int | tuple[Color, ...]:
    if isinstance(value, str):
        value = re.findall(r"[^,(]+(?:\([^)]*\))?", value)
    if not isinstance(value, Iterable):
        return checks.whole(value, 1, kernels.MOST_COLORS)
    colors = tuple(dict.fromkeys(map(_color, value)))
    if not 1 <= len(colors) <= kernels.MOST_COLORS:
        raise ValueError(f"must have 1 to {kernels.MOST_COLORS} colours, not {len(colors)}")
    return colors


def _optional(check: Callable[..., Any], *bounds: float) -> Callable[[Any], Any]:
    return lambda value: None if value is None else check(value, *bounds)


def _max_pixels(value: Any) -> int:
    return (
        MAX_INPUT_PIXELS if value is None else min(checks.whole(value, 1, 2**63), MAX_INPUT_PIXELS)
    )


def _function(value: Any) -> Any:
    if value is not None and not callable(value):
        raise ValueError("must be a function")
    return value


def _split(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _number_or_word(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text


_EFFORTS = ("raw", *EFFORTS)


class _SharedOptions(TypedDict, total=False):
    effort: Annotated[
        Literal["raw", "oneshot", "fast", "normal", "best"],
        Option("normal", partial(checks.one_of, choices=_EFFORTS), ", ".join(_EFFORTS)),
    ]
    passes: Annotated[
        int | None,
        Option(
            None,
            _optional(checks.whole, 1, MAX_PASSES),
            "residual passes; the effort sets them otherwise",
            _number_or_word,
        ),
    ]
    sparsity: Annotated[
        float,
        Option(
            0,
            partial(checks.real, low=0, high=MAX_NUMBER),
            "drops commands of little use; 1 drops about a quarter",
            float,
        ),
    ]
    seed: Annotated[
        int,
        Option(
            0,
            partial(checks.whole, low=0, high=2**64 - 1),
            "the same seed gives the same commands",
            _number_or_word,
        ),
    ]


USUAL_COUNT, GOAL_COUNT = 100, 100_000


class FunctionOptions(_SharedOptions, total=False):
    count: Annotated[
        int,
        Option(
            20,
            partial(checks.whole, low=1, high=MAX_TERMS),
            "the most terms to use",
            _number_or_word,
            "-n",
        ),
    ]
    bases: Annotated[
        str | Wave | Sequence[str | Wave],
        Option(
            None,
            _optional(partial(_bases, kind=Wave)),
            "names or module:function, with commas between (default: all; ramp only with times)",
            _split,
            "-b",
        ),
    ]


class FitOptions(_SharedOptions, total=False):
    count: Annotated[
        int,
        Option(
            None,
            _optional(checks.whole, 1, MAX_COMMANDS),
            f"the most commands to use (default: {USUAL_COUNT}, or {GOAL_COUNT:,} with a goal)",
            _number_or_word,
            "-n",
        ),
    ]
    bases: Annotated[
        FilePath | Basis | Sequence[FilePath | Basis],
        Option(
            "triangle",
            _bases,
            "names, bundles, images, SVGs, fonts or module:function, with commas between",
            _split,
            "-b",
        ),
    ]
    blend: Annotated[
        Literal["over", "add"],
        Option(
            "over",
            partial(checks.one_of, choices=("over", "add")),
            "over, as in SVG, or add, a signed sum",
        ),
    ]
    size: Annotated[
        int | Literal["auto", "full"],
        Option("auto", _size, "the long side to work at: auto, full or pixels", _number_or_word),
    ]
    background: Annotated[
        str | tuple[int, int, int],
        Option("auto", _background, "auto, none or a CSS colour"),
    ]
    alpha: Annotated[
        float | None,
        Option(None, _optional(checks.real, 0.01, 1), "one opacity for every command", float),
    ]
    palette: Annotated[
        int | str | Sequence[str | Sequence[int]] | None,
        Option(
            None,
            _optional(_palette),
            "the only colours, with commas between, or how many to pick",
            _number_or_word,
        ),
    ]
    weights: Annotated[
        ImageSource | None,
        Option(None, lambda source: source, "a grey image that is bright where error matters"),
    ]
    start: Annotated[
        Drawing | FilePath | None,
        Option(
            None, lambda source: source, "a drawing to continue; the count includes its commands"
        ),
    ]
    target_error: Annotated[
        float | None,
        Option(
            None, _optional(checks.real, 0, 255), "uses as many commands as reach this RMSE", float
        ),
    ]
    max_bytes: Annotated[
        int | None,
        Option(
            None,
            _optional(checks.whole, 1, MAX_FILE_BYTES),
            "the most bytes for the SVG or the data URI, with its blur",
            _number_or_word,
        ),
    ]
    sent_as: Annotated[
        Callable[[Drawing], str | bytes] | None,
        Option(None, _function, "gives what max_bytes counts, in place of the SVG", None),
    ]
    timeout: Annotated[
        float | None,
        Option(
            None, _optional(checks.real, 1e-6, MAX_NUMBER), "the most seconds for an image", float
        ),
    ]
    max_pixels: Annotated[
        int,
        Option(
            MAX_INPUT_PIXELS,
            _max_pixels,
            "refuses larger images before decoding them",
            _number_or_word,
        ),
    ]
    progress: Annotated[
        ProgressCallback | None,
        Option(None, _function, "is told the share that is done; returns False to cancel", None),
    ]


def describe(kind: type) -> dict[str, Option]:
    """The options that a TypedDict of them declares, by name."""
    hints = get_type_hints(kind, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items()}


FIT_OPTIONS = describe(FitOptions)
FUNCTION_OPTIONS = describe(FunctionOptions)


def check_options(given: Mapping[str, Any], known: Mapping[str, Option]) -> dict[str, Any]:
    """Every known option, checked, with the defaults filled in."""
    if unknown := given.keys() - known.keys():
        raise OptionError(f"unknown option {min(unknown)!r}; the options are {', '.join(known)}")
    return {
        name: checks.named(OptionError, name, option.check, given.get(name, option.default))
        for name, option in known.items()
    }


# Why each of these makes no sense with the `add` blend.
_NEEDS_OVER = {
    "alpha": "its alphas are signed amounts, not opacities",
    "palette": "its colours are differences from grey, and are summed",
    "max_bytes": "SVG cannot express it",
}


def has_goal(options: Mapping[str, Any]) -> bool:
    return options["target_error"] is not None or options["max_bytes"] is not None


def fit_options(given: Mapping[str, Any]) -> FitOptions:
    """Checked, with `weights` and `start` read."""
    options = check_options(given, FIT_OPTIONS)
    adds = options["blend"] == "add"
    if options["count"] is None:
        most = WHOLE_COMMANDS if options["effort"] == "raw" else GOAL_COUNT
        options["count"] = most if has_goal(options) else USUAL_COUNT
    if options["effort"] == "raw" and not adds:
        raise OptionError("effort 'raw' needs blend 'add': the controller's alphas weight a sum")
    for name, why in _NEEDS_OVER.items():
        if adds and options[name] is not None:
            raise OptionError(f"{name} does not work with blend 'add': {why}")
    if adds and options["background"] == "none":
        raise OptionError("blend 'add' needs a background: it has no transparency")
    if options["weights"] is not None:
        options["weights"] = Weights(options["weights"])
    if options["start"] is not None:
        options["start"] = _start(options["start"], options)
    return cast(FitOptions, options)


def _start(source: Any, options: Mapping[str, Any]) -> Drawing:
    start = source if isinstance(source, Drawing) else load(source)
    if start.blend != options["blend"]:
        raise OptionError(f"start has blend {start.blend!r}, so blend must be that too")
    if options["background"] not in ("auto", start.background or "none"):
        raise OptionError("start has its own background, on which its commands were fitted")
    if options["count"] <= len(start):
        raise OptionError(
            f"start has {len(start):,} commands, and count includes them; give a larger count"
        )
    return start


def function_options(given: Mapping[str, Any]) -> FunctionOptions:
    return cast(FunctionOptions, check_options(given, FUNCTION_OPTIONS))
