"""What every reader gives: an image as its file stores it, and how to turn it upright."""

import contextlib
from typing import NamedTuple

from PIL import ExifTags, Image

from strokewise.support.limits import MAX_SIDE
from strokewise.support.pixels import Size

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# The keys of `info` that change what the pixels mean.
_MEANINGFUL = ("icc_profile", "srgb", "gamma", "chromaticity", "transparency")


class Stored(NamedTuple):
    image: Image.Image
    orientation: int  # As in EXIF.
    is_animated: bool = False

    @classmethod
    def loaded(cls, image: Image.Image) -> "Stored":
        image.load()  # First, since Pillow turns a TIFF as it loads it.
        return cls(image, orientation_of(image))

    @property
    def sideways(self) -> bool:
        return self.orientation in (5, 6, 7, 8)

    def upright(self, copy: bool = False) -> Image.Image:
        """A copy has no metadata, so nothing turns it again."""
        turn = _TURNS.get(self.orientation)
        if turn is None and not copy:
            return self.image
        image = self.image.copy() if turn is None else self.image.transpose(turn)
        image.info = {key: image.info[key] for key in _MEANINGFUL if key in image.info}
        return image


def orientation_of(image: Image.Image) -> int:
    with contextlib.suppress(Exception):  # Viewers show an image whose EXIF is damaged in any way.
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def is_animated(image: Image.Image) -> bool:
    """A JPEG's further pictures are previews or depth."""
    with contextlib.suppress(Exception):  # Damage past the first frame does not spoil that.
        return image.format != "MPO" and bool(getattr(image, "is_animated", False))
    return True


def check_size(size: Size, most_pixels: int) -> None:
    width, height = size
    if min(size) < 1:
        raise ValueError("it has no pixels")
    if max(size) > MAX_SIDE or width * height > most_pixels:
        raise ValueError(
            f"it is {width} by {height} pixels; the limits are {most_pixels:,} in all "
            f"and {MAX_SIDE:,} a side"
        )
