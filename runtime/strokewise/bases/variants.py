"""What a drawing keeps of a user's basis: the masks or outlines that its commands place."""

import base64
import io
import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.kernels import kernels
from strokewise.support.limits import MAX_MASK_SIDE, MAX_OUTLINE_BYTES

# An outline is scored as a mask of this side. Few shapes are larger while they are fitted.
SCORING_SIDE = 128
# A curve's straight pieces stray by at most this share of the variant's side.
FLATNESS = 3e-4
_PATH = re.compile(r"(?:[MLQCZ][-\d. ]*)+")
_POINTS = {"M": 1, "L": 1, "Q": 2, "C": 3, "Z": 0}


@dataclass(frozen=True)
class Variant:
    """An outline or a mask, centred on the origin, with a long side of 1."""

    outline: str | None = None
    """SVG path data with only M, L, Q, C and Z. No contours cross, and holes run backwards."""
    png: bytes | None = field(default=None, repr=False)
    label: str = "null"
    """JSON for what it was made from: a character, or a function's parameters."""

    @classmethod
    def from_mask(cls, mask: NDArray[np.uint8], label: Any = None) -> "Variant":
        data = io.BytesIO()
        Image.fromarray(mask).save(data, "PNG", compress_level=3)
        return cls(png=data.getvalue(), label=json.dumps(label))

    @cached_property
    def mask(self) -> NDArray[np.uint8]:
        if self.outline is not None:
            pose = np.array([[SCORING_SIDE / 2, SCORING_SIDE / 2, SCORING_SIDE, 0, 0]])
            basis, side = kernels.UserBasis([self.native], [[]], True, None), SCORING_SIDE
            drawn = kernels.coverage(basis, pose, side, side)[0]
            # Margins are cut equally, so that the centre and the long side stay.
            rows, columns = (_margin(drawn.any(axis=axis)) for axis in (1, 0))
            rows, columns = (rows, 0) if rows > columns else (0, columns)
            inside = drawn[rows : side - rows, columns : side - columns]
            return np.asarray(255 * inside + 0.5, np.uint8)
        with Image.open(io.BytesIO(self.png or b""), formats=["PNG"]) as image:
            if image.mode != "L" or max(image.size) > MAX_MASK_SIDE:
                raise ValueError(
                    f"a mask must be 8-bit grey, at most {MAX_MASK_SIDE} pixels a side"
                )
            return np.asarray(image)

    @cached_property
    def native(self) -> kernels.Variant:
        if self.outline is None:
            return kernels.Variant.from_mask(self.mask)
        return kernels.Variant.from_contours(contours(self.outline))

    def __reduce__(self) -> tuple[Any, ...]:
        return Variant, (self.outline, self.png, self.label)

    def to_json(self) -> dict[str, Any]:
        entry = {"label": json.loads(self.label)}
        if self.png is None:
            return entry | {"outline": self.outline}
        return entry | {"mask": base64.b64encode(self.png).decode()}

    @classmethod
    def from_json(cls, entry: Any) -> "Variant":
        label = json.dumps(entry.get("label"))
        if "outline" in entry:
            variant = cls(outline=str(entry["outline"]), label=label)
            variant.native  # noqa: B018 - Parsing it is the check.
            return variant
        # Encoded again, so that nothing but pixels goes on into an SVG.
        mask = cls(png=base64.b64decode(entry["mask"], validate=True)).mask
        return cls.from_mask(mask, entry.get("label"))


def _margin(filled: NDArray[Any]) -> int:
    return int(min(filled.argmax(), filled[::-1].argmax()))


def contours(outline: str) -> list[NDArray[np.float64]]:
    """The outline as polygons, with the outer ones clockwise."""
    if len(outline) > MAX_OUTLINE_BYTES or not _PATH.fullmatch(outline) or outline[0] != "M":
        raise ValueError("an outline must be path data with only M, L, Q, C, Z and plain numbers")
    polygons: list[list[complex]] = []
    for verb, text in re.findall(r"([A-Z])([^A-Z]*)", outline):
        numbers = [float(number) for number in text.split()]
        if len(numbers) != 2 * _POINTS[verb] or any(abs(number) > 4 for number in numbers):
            raise ValueError(f"an outline has a bad segment: {verb}{text[:40]}")
        points = [complex(x, y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
        if verb == "M":
            polygons.append([])
        if len(points) > 1:
            curve = np.array([polygons[-1][-1], *points])
            pieces = int(np.sqrt(len(points) * abs(np.diff(curve, 2)).max() / (4 * FLATNESS))) + 1
            t, curve = np.arange(1, pieces + 1)[:, None] / pieces, curve[None]
            while curve.shape[1] > 1:
                curve = curve[:, :-1] * (1 - t) + curve[:, 1:] * t
            points = curve[:, 0].tolist()
        polygons[-1] += points
    arrays = [np.array(polygon) for polygon in polygons]
    area = sum((each.conj() * np.roll(each, -1)).imag.sum() for each in arrays)
    return [np.stack([a.real, a.imag], axis=1)[:: 1 if area >= 0 else -1] for a in arrays]
