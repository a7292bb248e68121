"""A decoded frame as a player would show it."""

from fractions import Fraction
from typing import Any

import numpy as np
from PIL import Image

from strokewise.formats.movies.encoded import FULL
from strokewise.images import hdr
from strokewise.images.color import from_samples
from strokewise.images.profiles import Codes
from strokewise.support.errors import ImageError, reason
from strokewise.support.pixels import Pixels, Size, within

UNSPECIFIED, HD_ROWS = 2, 720  # Players take untagged video of that height for BT.709.
WIDE_PRIMARIES = (9, 11, 12)  # Players show the others as they are.
CONVERTED_PIXELS = 250_000  # Wide colour and HDR are slow to convert, and a fit needs no more.


class Viewer:
    """Gives frames square pixels, sRGB and the right way up, all at the first one's size."""

    def __init__(self, av: Any, first: Any, pixel_aspect: Fraction, name: str) -> None:
        self._name, self._failure = name, av.FFmpegError
        self._converter = av.video.reformatter.VideoReformatter()
        self._stored = max(round(first.width * pixel_aspect), 1), first.height
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._is_sideways = abs(b) > abs(a)
        across, down = (c, b) if self._is_sideways else (a, d)
        self._flips = (
            slice(None, None, -1 if down < 0 else 1),
            slice(None, None, -1 if across < 0 else 1),
        )
        self.size: Size = self._stored[::-1] if self._is_sideways else self._stored
        is_tagged = first.color_range == FULL or first.format.name.startswith("yuvj")
        self.is_full_range = bool(is_tagged and first.format.name.startswith(("yuv", "nv", "p0")))

    def show(self, frame: Any) -> Pixels:
        codes = Codes(frame.color_primaries, frame.color_trc)
        if codes.transfer in (hdr.PQ, hdr.HLG) or codes.primaries in WIDE_PRIMARIES:
            samples = self._samples(frame, within(self._stored, CONVERTED_PIXELS), "rgb48le")
            small = from_samples(samples, None, codes)
            pixels = np.asarray(small.resize(self._stored, Image.Resampling.BILINEAR))
        else:
            has_alpha = frame.format.has_palette or any(c.is_alpha for c in frame.format.components)
            pixels = self._samples(frame, self._stored, "rgba" if has_alpha else "rgb24")
        return (pixels.swapaxes(0, 1) if self._is_sideways else pixels)[self._flips]

    def _samples(self, frame: Any, size: Size, layout: str) -> Any:
        is_hd = frame.colorspace == UNSPECIFIED and frame.height >= HD_ROWS
        try:
            return self._converter.reformat(
                frame,
                *size,
                layout,
                src_colorspace="ITU709" if is_hd else None,
                dst_color_range=FULL,
                threads=1,
            ).to_ndarray()
        except self._failure as error:
            cause = f"its colour cannot be converted ({reason(error)})"
            raise ImageError(f"cannot read {self._name}: {cause}") from error
