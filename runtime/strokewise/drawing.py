"""The result of a fit."""

import operator
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any, Self, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.backends import render
from strokewise.bases.descriptor import Descriptor
from strokewise.commands.checking import checked_drawing
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Command
from strokewise.formats import encoding
from strokewise.formats.animation import to_animation, to_stages
from strokewise.formats.geometrize import to_geometrize
from strokewise.formats.inspector import to_html
from strokewise.formats.json_format import to_json
from strokewise.formats.loading import load_drawing
from strokewise.formats.movies import MOVIE_FORMATS
from strokewise.formats.packed import PackedSource, unpacked
from strokewise.formats.raster import to_raster
from strokewise.formats.svg import as_data_uri, to_svg
from strokewise.formats.svg_frame import Blur
from strokewise.formats.table import to_table
from strokewise.images.reading import ImageSource, read_original
from strokewise.support.files import FilePath, write_atomically
from strokewise.support.pages import PageSize, checked_page
from strokewise.support.pixels import WHITE, Color


@dataclass(frozen=True, eq=False)
class Drawing(DisplayList, Sequence[Command]):
    """An immutable sequence of commands, in the order in which they are painted."""

    width: int
    height: int
    background: Color | None

    def __post_init__(self) -> None:
        for array in (self.geometry.indices, *self._columns()):
            array.flags.writeable = False
        if self.ids is not None:
            self.ids.flags.writeable = False

    @classmethod
    def from_commands(
        cls,
        commands: Iterable[Command],
        width: int,
        height: int,
        background: Color | None = None,
        blend: str = "over",
        bases: Iterable[Descriptor] = (),
    ) -> Self:
        """A drawing of commands that you have written or changed."""
        return cls.of(checked_drawing(commands, bases, width, height, background, blend))

    @overload
    def __getitem__(self, index: int) -> Command: ...
    @overload
    def __getitem__(self, index: slice) -> "Drawing": ...
    def __getitem__(self, index: int | slice) -> "Command | Drawing":
        if isinstance(index, slice):
            return self.take(index)
        row = range(len(self))[operator.index(index)]
        return next(iter(self.take(slice(row, row + 1))))

    def __eq__(self, other: object) -> bool:
        """Drawings are equal when their canvases and commands are."""
        return (
            isinstance(other, Drawing)
            and (self._canvas(), self.bases) == (other._canvas(), other.bases)
            and self.geometry.names() == other.geometry.names()
            and all(map(np.array_equal, self._columns(), other._columns()))
        )

    def __hash__(self) -> int:
        return hash((self._canvas(), self.paints.colors.tobytes()))

    def __repr__(self) -> str:
        error = "" if self.error is None else f", error {self.error:.2f}"
        return f"<Drawing: {len(self)} commands on {self.width}x{self.height}{error}>"

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.geometry.variants, self.geometry.offsets, self.geometry.numbers, *self.paints

    def _canvas(self) -> tuple[object, ...]:
        return self.width, self.height, self.blend, self.background, self.plot

    def to_svg(
        self,
        blur: Blur = 0,
        outlines: bool = False,
        *,
        page: PageSize | None = None,
        margin: float = 0,
        bleed: float = 0,
    ) -> str:
        """`blur` is a Gaussian's standard deviation, in pixels or as "2%" of the long side.

        With `outlines`, stamps are traced, so that it has no bitmap. A page is in millimetres.
        """
        return to_svg(self, blur, outlines, checked_page(page, margin, bleed))

    def to_data_uri(self, blur: Blur = 0, outlines: bool = False) -> str:
        """The SVG, for use between double quotes in HTML or CSS."""
        return as_data_uri(to_svg(self, blur, outlines))

    def to_pdf(self, *, page: PageSize | None = None, margin: float = 0, bleed: float = 0) -> bytes:
        """One page of vectors. With no `page`, it has the SVG's size."""
        return encoding.encode(self, "pdf", encoding.Extras(page=checked_page(page, margin, bleed)))

    to_geometrize = to_geometrize
    to_json = to_json
    to_table = to_table
    to_html = to_html

    def render(self, scale: float = 1) -> Image.Image:
        """The picture at `scale` times the drawing's size: RGB, or RGBA with no background."""
        return render.picture(self, scale)

    def error_against(self, image: ImageSource) -> float:
        """The RMSE from `image` in 0-255 levels, at that image's size."""
        return render.error(self, render.original(self, image))

    def contributions(self, image: ImageSource) -> NDArray[np.float64]:
        """The RMSE that each command removes when it is painted."""
        return render.contributions(self, image)

    def stages(self, original: ImageSource | None = None) -> Image.Image:
        """A sheet that shows the drawing at stages of its making, after `original` if given."""
        if original is None:
            return to_stages(self)
        target = read_original(original, self.size, WHITE, 1024)
        return to_stages(self, Image.fromarray(target.pixels))

    def save(
        self,
        path: FilePath,
        scale: float | None = None,
        *,
        blur: Blur = 0,
        outlines: bool = False,
        page: PageSize | None = None,
        margin: float = 0,
        bleed: float = 0,
        image: ImageSource | None = None,
        include_original: bool = False,
    ) -> None:
        """Writes the format that the suffix names. A GIF is an animation.

        `scale` is for raster formats and Geometrize, `blur` and `outlines` for SVG, a page for PDF
        and SVG, and the rest for the inspector and the table.
        """
        title = os.path.splitext(os.path.basename(path))[0]
        extras = encoding.Extras(
            scale, blur, image, include_original, title, outlines, checked_page(page, margin, bleed)
        )
        encoding.check_page(extras.page, [file_format := encoding.format_of(path)])
        write_atomically({path: encoding.encode(self, file_format, extras)})

    def save_animation(self, path: FilePath, scale: float | None = None) -> None:
        """Writes a GIF, WebP, MP4 or WebM of it being made, by default at most 800 pixels long."""
        file_format = encoding.format_of(path, MOVIE_FORMATS)
        write_atomically({path: to_animation(self, file_format, scale)})

    def _repr_svg_(self) -> str | None:
        return self.to_svg() if self.blend == "over" else None

    def _repr_png_(self) -> bytes:
        return to_raster(self.render(min(1, 1024 / max(self.width, self.height))), "png")


def load(source: FilePath | bytes | IO[bytes]) -> Drawing:
    """Reads a drawing's JSON, or a packed file, from a path, bytes or a binary file."""
    return Drawing.of(load_drawing(source))


def unpack(data: PackedSource, size: tuple[int, int] | None = None) -> Drawing:
    """The drawing in what `pack` gave: as bytes, base64 text, a `pathlib.Path` or a binary file.

    It is stretched to that (width, height). Otherwise it has its own shape, 256 pixels long.
    """
    return Drawing.of(unpacked(data, size))
