"""The options of a fit. The library's keywords and the command's flags both come from here."""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypedDict, TypeVar, get_type_hints

from strokewise.commands.display_list import DisplayList
from strokewise.custom.basis import Basis
from strokewise.custom.wave import Wave
from strokewise.drawing import Drawing
from strokewise.fitting.efforts import EFFORTS
from strokewise.fitting.settings import GOAL_COUNT, USUAL_COUNT, Settings, resolve
from strokewise.images.reading import ImageSource
from strokewise.kernels import kernels
from strokewise.signals.passes import SignalSettings
from strokewise.support import checks
from strokewise.support.colors import Color, css_color, opaque_color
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

F = TypeVar("F")


@dataclass(frozen=True)
class Option:
    default: Any
    check: Callable[[Any], Any]
    help: str
    from_text: Callable[[str], Any] | None = str
    """None where the command has no such flag."""
    short_flag: str | None = None

    @property
    def text(self) -> str:
        return self.help + ("" if self.default is None else f" (default: {self.default})")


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


def _background(value: Any) -> str | Color:
    if isinstance(value, str) and (value == "auto" or css_color(value)[3] == 0):
        return value if value == "auto" else "none"
    return opaque_color(value)


def _palette(value: Any) -> int | tuple[Color, ...]:
    if isinstance(value, str):
        value = re.findall(r"[^,(]+(?:\([^)]*\))?", value)
    if not isinstance(value, Iterable):
        return checks.whole(value, 1, kernels.MOST_COLORS)
    colors = tuple(dict.fromkeys(map(opaque_color, value)))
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
    if not callable(value):
        raise ValueError("must be a function")
    return value


def _sent_as(value: Any) -> Callable[[DisplayList], Any]:
    function = _function(value)
    return lambda drawing: function(Drawing.of(drawing))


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
        Option(
            "normal",
            partial(checks.one_of, choices=_EFFORTS),
            "from quickest to closest: " + ", ".join(_EFFORTS),
        ),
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
            "the terms to choose among: names or module:function (default: all; ramp only with times)",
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
            "the shapes to choose among: names, bundles, images, SVGs, fonts or module:function",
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
        Option(
            "auto",
            _background,
            "auto (fitted, or none for a transparent image), none or a CSS colour",
        ),
    ]
    alpha: Annotated[
        float | None,
        Option(
            None,
            _optional(checks.real, 0.01, 1),
            "one opacity for every command, from 0.01 to 1; otherwise each is fitted",
            float,
        ),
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
            None,
            _optional(checks.real, 0, 255),
            "uses the fewest commands that reach this RMSE, in 0-255 levels",
            float,
        ),
    ]
    max_bytes: Annotated[
        int | None,
        Option(
            None,
            _optional(checks.whole, 1, MAX_FILE_BYTES),
            "gives the best drawing whose SVG, as it is sent, has at most so many bytes",
            _number_or_word,
        ),
    ]
    sent_as: Annotated[
        Callable[[Drawing], str | bytes] | None,
        Option(
            None,
            _optional(_sent_as),
            "a function from a drawing to what max_bytes counts, in place of the SVG",
            None,
        ),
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
        Option(
            None,
            _optional(_function),
            "a function that is told the share done, and may return False to cancel",
            None,
        ),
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


def fit_settings(given: Mapping[str, Any]) -> Settings:
    return resolve(check_options(given, FIT_OPTIONS))


def signal_settings(given: Mapping[str, Any]) -> SignalSettings:
    return SignalSettings(**check_options(given, FUNCTION_OPTIONS))


def documenting(options: Mapping[str, Option]) -> Callable[[F], F]:
    """Adds every option to a function's docstring."""

    def add(function: F) -> F:
        entries = (f"    {name}: {option.text}." for name, option in options.items())
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *entries])
        return function

    return add
