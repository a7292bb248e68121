"""`weights="faces"`: OpenCV's cascades find them, and their features count the most."""

import math
import os
import threading
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from strokewise.images.target import Target
from strokewise.support.errors import OptionError
from strokewise.support.pixels import Pixels, Size, scaled

LONG_SIDE, SMALLEST_FACE = 512, 24  # In pixels, as it looks.
TILTS = (0, -25, 25)  # In degrees. Each look finds faces within about 15 of it.
# A face needs this many overlapping finds by the first cascade, and a find by the second.
CASCADES, LEAST_FINDS, LEAST_SECOND_FINDS = ("frontalface_alt2", "frontalface_default"), 4, 5
# Faces together weigh this many times all the rest, but a pixel of one within these multiples.
FACES_WORTH, LEAST_RATIO, MOST_RATIO = 2.5, 6, 250
# Each is x, y, the radii, in sides of a cascade's box, and a weight: the head, the eyes, the mouth.
PARTS = ((0, 0, 0.55, 0.68, 0.3), (0, -0.11, 0.4, 0.15, 1), (0, 0.28, 0.25, 0.13, 1))

_loaded = threading.local()  # A cascade cannot be shared between threads.


class Face(NamedTuple):
    centre: complex  # These two are shares of the image's long side.
    side: float
    degrees: float


class Faces:
    def __init__(self) -> None:
        _cascades()  # So that a missing extra is named before any work.

    def apply(self, target: Target) -> Target:
        images = target.reference.pixels.reshape(-1, *target.reference.pixels.shape[-3:])
        if not any(found := list(map(find_faces, images))):
            return target
        planes = np.array([_plane(faces, target.work_size) for faces in found])
        return target.with_weights(planes.reshape(target.pixels.shape[:-1]))


def _cascades() -> list[Any]:
    if not hasattr(_loaded, "cascades"):
        try:
            from cv2 import CascadeClassifier, data
        except ImportError:
            raise OptionError('weights="faces" needs OpenCV 4: pip install ".[faces]"') from None
        files = (os.path.join(data.haarcascades, f"haarcascade_{name}.xml") for name in CASCADES)
        _loaded.cascades = list(map(CascadeClassifier, files))
    return list(_loaded.cascades)


def find_faces(pixels: Pixels) -> list[Face]:
    grey = Image.fromarray(pixels[..., :3]).convert("L")
    scale = min(LONG_SIDE / max(grey.size), 2)
    grey, (first, second) = grey.resize(scaled(grey.size, scale)), _cascades()
    middle, faces = complex(*grey.size) / 2, list[Face]()
    for degrees in TILTS:
        turned = grey.rotate(degrees, Image.Resampling.BILINEAR)
        # A tilted look needs more evidence, since it adds as many chances of a false find.
        least = LEAST_FINDS * (2 if degrees else 1)
        for x, y, side, _ in first.detectMultiScale(
            np.asarray(turned), 1.12, least, 0, (SMALLEST_FACE,) * 2
        ):
            x, y, side = int(x), int(y), int(side)
            around = turned.crop(
                (x - side // 2, y - side // 2, x + 3 * side // 2, y + 3 * side // 2)
            )
            closer = np.asarray(around.resize((96, 96)))
            offset = complex(x + side / 2, y + side / 2) - middle
            centre = (middle + offset * np.exp(1j * math.radians(degrees))) / max(grey.size)
            is_new = all(abs(centre - face.centre) > face.side / 2 for face in faces)
            if is_new and len(
                second.detectMultiScale(closer, 1.08, LEAST_SECOND_FINDS, 0, (36, 36))
            ):
                faces.append(Face(complex(centre), side / max(grey.size), degrees))
    return faces


def _plane(faces: list[Face], size: Size) -> Pixels:
    places = (np.arange(size[0]) + 0.5 + 1j * (np.arange(size[1])[:, None] + 0.5)) / max(size)
    weights = np.zeros(places.shape)
    for centre, side, degrees in faces:
        x, y, reach = centre.real * max(size), centre.imag * max(size), side * max(size) + 1
        near = np.s_[
            int(max(y - reach, 0)) : int(y + reach), int(max(x - reach, 0)) : int(x + reach)
        ]
        local = (places[near] - centre) * np.exp(-1j * math.radians(degrees)) / side
        for x, y, across, down, worth in PARTS:
            distance = np.hypot((local.real - x) / across, (local.imag - y) / down)
            weights[near] = np.maximum(weights[near], worth * np.clip(3.5 - 2.5 * distance, 0, 1))
    rest = np.clip(weights.mean() / FACES_WORTH, 1 / MOST_RATIO, 1 / LEAST_RATIO)
    return np.asarray(255 * np.maximum(weights, rest) + 0.5, np.uint8)
