"""Colours as people write them."""

import re
from typing import Any

from PIL import ImageColor

from strokewise.support import checks

Color = tuple[int, int, int]
WHITE = (255, 255, 255)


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


def opaque_color(value: Any) -> Color:
    if not isinstance(value, str):
        return checks.rgb(value)
    *color, alpha = css_color(value)
    if alpha != 255:
        raise ValueError(f"must be opaque, and {value!r} is not")
    return checks.rgb(color)
