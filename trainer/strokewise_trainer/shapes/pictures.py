"""The training images, and random views of them."""

import math
import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from strokewise.errors import ImageError
from strokewise.images import FORMATS, Size, Target, read_target, scaled

# Windows are small, so neither more nor larger images would teach more.
MOST_IMAGES, LONGEST_SIDE = 2000, 640
VALIDATION_SHARE = 0.1
# The widest view is this many times as wide as high, or the reverse.
WIDEST = 2.2


def read_pictures(folder: Path, seed: int) -> tuple[list[Image.Image], list[Image.Image]]:
    """The images under `folder`, split into training and validation."""
    if not os.path.isdir(folder):
        raise ImageError(f"{str(folder)!r} is not a folder of images")
    suffixes = {suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS}
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in suffixes)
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
