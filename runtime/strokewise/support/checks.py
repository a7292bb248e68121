"""Checks of single values. Each returns the value in its plain form, or raises ValueError."""

import numbers
import reprlib
from collections.abc import Callable, Collection
from typing import Any, TypeVar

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


def named(error: type[Exception], name: str, check: Callable[..., T], *args: Any) -> T:
    """Runs a check, and raises `error` with the name of what failed it."""
    try:
        return check(*args)
    except ValueError as cause:
        raise error(f"{name} {cause}") from None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | numbers.Real) and not isinstance(value, bool)
