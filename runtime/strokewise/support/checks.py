"""Checks of single values. Each returns the value in its plain form, or raises ValueError."""

import numbers
import re
import reprlib
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from PIL import ImageColor

T = TypeVar("T")


def whole(value: Any, low: int, high: int) -> int:
    if _is_number(value) and low <= value <= high and value == int(value):
        return int(value)
    raise ValueError(f"must be a whole number from {low:,} to {high:,}, not {reprlib.repr(value)}")


def real(value: Any, low: float, high: float) -> float:
    if _is_number(value) and low <= value <= high:
        return float(value)
    raise ValueError(f"must be a number from {low:g} to {high:g}, not {reprlib.repr(value)}")


def one_of(value: Any, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(f"must be one of {', '.join(choices)}, not {reprlib.repr(value)}")


def rgb(value: Any) -> tuple[int, int, int]:
    try:
        red, green, blue = (whole(level, 0, 255) for level in value)
    except (TypeError, ValueError):
        raise ValueError(
            f"must be three whole numbers from 0 to 255, not {reprlib.repr(value)}"
        ) from None
    return red, green, blue


def css_color(text: str) -> tuple[float, ...]:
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


def opaque_color(value: Any) -> tuple[int, int, int]:
    if not isinstance(value, str):
        return rgb(value)
    *color, alpha = css_color(value)
    if alpha != 255:
        raise ValueError(f"must be opaque, and {value!r} is not")
    return rgb(color)


def named(error: type[Exception], name: str, check: Callable[..., T], *args: Any) -> T:
    """Runs a check, and raises `error` with the name of what failed it."""
    try:
        return check(*args)
    except ValueError as cause:
        raise error(f"{name} {cause}") from None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | numbers.Real) and not isinstance(value, bool)
