"""The options of a fit. The library's keywords and the command's flags both come from here."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypedDict, cast, get_type_hints

from PIL import ImageColor

from strokewise import checks
from strokewise.custom.basis import Basis
from strokewise.custom.wave import Wave
from strokewise.efforts import EFFORTS
from strokewise.errors import OptionError
from strokewise.files import FilePath
from strokewise.functions.decomposition import WAVES
from strokewise.limits import MAX_COMMANDS, MAX_NUMBER, MAX_PASSES, MAX_SIDE, MAX_TERMS
from strokewise.monitor import ProgressCallback


@dataclass(frozen=True)
class Option:
    default: Any
    check: Callable[[Any], Any]
    help: str
    from_text: Callable[[str], Any] | None = str
    """None where the command has no such flag."""
    short_flag: str | None = None


def _bases(value: Any, kind: type[Basis | Wave] = Basis) -> tuple[Any, ...]:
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


def _background(value: Any) -> str | tuple[int, int, int]:
    if not isinstance(value, str):
        return checks.rgb(value)
    if value == "auto":
        return value
    try:
        color = ImageColor.getrgb(value.strip())
    except ValueError:
        raise ValueError(f"must be auto or a CSS colour, not {value!r}") from None
    if color[3:] not in ((), (255,)):
        raise ValueError(f"must be opaque, and {value!r} is not")
    return checks.rgb(color[:3])


def _passes(value: Any) -> int | None:
    return None if value is None else checks.whole(value, 1, MAX_PASSES)


def _progress(value: Any) -> Any:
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
        Option(None, _passes, "residual passes; the effort sets them otherwise", _number_or_word),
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


def _count(default: int, most: int, things: str) -> Option:
    check = partial(checks.whole, low=1, high=most)
    return Option(default, check, f"the most {things} to use", _number_or_word, "-n")


class FunctionOptions(_SharedOptions, total=False):
    count: Annotated[int, _count(20, MAX_TERMS, "terms")]
    bases: Annotated[
        str | Wave | Sequence[str | Wave],
        Option(
            WAVES,
            partial(_bases, kind=Wave),
            "names or module:function, with commas between",
            _split,
            "-b",
        ),
    ]


class FitOptions(_SharedOptions, total=False):
    count: Annotated[int, _count(100, MAX_COMMANDS, "commands")]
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
        Option("auto", _background, "auto, which fits it, or a CSS colour"),
    ]
    progress: Annotated[
        ProgressCallback | None,
        Option(None, _progress, "is told the share that is done; returns False to cancel", None),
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


def fit_options(given: Mapping[str, Any]) -> FitOptions:
    options = cast(FitOptions, check_options(given, FIT_OPTIONS))
    if options["effort"] == "raw" and options["blend"] != "add":
        raise OptionError("effort 'raw' needs blend 'add': the controller's alphas weight a sum")
    return options


def function_options(given: Mapping[str, Any]) -> FunctionOptions:
    return cast(FunctionOptions, check_options(given, FUNCTION_OPTIONS))
