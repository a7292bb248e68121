"""Sizes in pixels: a width and a height."""

Size = tuple[int, int]


def scaled(size: Size, scale: float) -> Size:
    return max(1, int(size[0] * scale + 0.5)), max(1, int(size[1] * scale + 0.5))
