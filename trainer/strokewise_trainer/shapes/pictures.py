"""The training images, and random views of them."""

import math
import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from strokewise import Command, Drawing
from strokewise.images.formats import SUFFIXES
from strokewise.images.reading import read_target
from strokewise.images.target import Target
from strokewise.support.errors import ImageError
from strokewise.support.pixels import Size, scaled

# Windows are small, so neither more nor larger images would teach more.
MOST_IMAGES, LONGEST_SIDE = 2000, 640
VALIDATION_SHARE = 0.1
MADE_PICTURES = 200
# The widest view is this many times as wide as high, or the reverse.
WIDEST = 2.2


def read_pictures(folder: Path | None, seed: int) -> tuple[list[Image.Image], list[Image.Image]]:
    """The images under `folder`, split into training and validation. With none, it makes some."""
    if folder is None:
        made = [_made_picture(np.random.default_rng([seed, i])) for i in range(MADE_PICTURES)]
        return made[MADE_PICTURES // 10 :], made[: MADE_PICTURES // 10]
    if not os.path.isdir(folder):
        raise ImageError(f"{str(folder)!r} is not a folder of images")
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    pictures = []
    for index in np.random.default_rng(seed).permutation(len(paths))[:MOST_IMAGES]:
        try:
            pictures.append(Image.fromarray(read_target(paths[index], _reduced).pixels))
        except ImageError as error:
            print(f"skipped: {error}", file=sys.stderr)
    if len(pictures) < 2:
        raise ImageError(f"training needs two images or more; {str(folder)!r} has {len(pictures)}")
    held_out = math.ceil(VALIDATION_SHARE * len(pictures))
    return pictures[held_out:], pictures[:held_out]


def _made_picture(rng: np.random.Generator) -> Image.Image:
    """Overlapping shapes of all sizes, whose edges and spectrum are much like a photo's."""
    side, tint = 320, rng.uniform(60, 190, 3)
    commands = []
    for size in np.sort(side * 0.015 / rng.uniform(0.0005, 1, rng.integers(60, 900)) ** 0.55)[::-1]:
        centre = rng.uniform(0, side, 2)
        basis = rng.choice(["triangle", "rotated-ellipse", "rotated-rectangle"])
        params = (
            *centre,
            size,
            size * rng.uniform(0.1, 1),
            rng.choice([0, 90, *rng.uniform(0, 180, 2)]),
        )
        if basis == "triangle":
            params = tuple(np.tile(centre, 3) + rng.normal(0, size, 6))
        red, green, blue = (
            (tint + rng.normal(0, 60) + rng.normal(0, 22, 3)).clip(0, 255).astype(int)
        )
        commands.append(Command(str(basis), params, (red, green, blue), rng.uniform(0.3, 1)))
    picture = Drawing.from_commands(commands, side, side, (128, 128, 128)).render()
    return Image.blend(picture, picture.filter(ImageFilter.GaussianBlur(8)), rng.uniform(0, 0.6))


def _reduced(size: Size) -> Size:
    return scaled(size, min(1, LONGEST_SIDE / max(size)))


def random_view(pictures: list[Image.Image], pixels: int, rng: np.random.Generator) -> Target:
    """A crop of about `pixels` pixels, flipped and transposed at random."""
    picture = pictures[rng.integers(len(pictures))]
    stretch = math.sqrt(WIDEST ** rng.uniform(-1, 1))
    side = rng.uniform(0.5, 1) * min(picture.width / stretch, picture.height * stretch)
    width, height = side * stretch, side / stretch
    x, y = rng.uniform(0, picture.width - width), rng.uniform(0, picture.height - height)
    size = scaled((math.ceil(width), math.ceil(height)), min(1, math.sqrt(pixels) / side))
    view = np.asarray(picture.resize(size, Image.Resampling.BOX, (x, y, x + width, y + height)))
    if rng.random() < 0.5:
        view = view.transpose(1, 0, 2)
    view = np.ascontiguousarray(view[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])])
    return Target(view, (view.shape[1], view.shape[0]))
