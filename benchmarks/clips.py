"""Clips that are made by moving and layering photos, and the measures of a drawn clip."""

import itertools

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from strokewise.kernels import kernels


def _cut_out(photo, side):
    piece = ImageOps.fit(photo, (side, side * 3 // 2)).convert("RGBA")
    mask = Image.radial_gradient("L").resize(piece.size)
    piece.putalpha(mask.point(lambda level: min(max(20 * (175 - level), 0), 255)))
    return piece


def made_clip(photos, size, pan=0.0, zoom=0.0, figures=2, speed=0.01, blur=0, noise=1, seed=0):
    """Endless frames of the first photo, with ovals of the others before it.

    `pan`, `zoom` and `speed` are shares of the width for each frame, at their fastest.
    """
    rng, (width, height) = np.random.default_rng(seed), size
    scene = ImageOps.fit(photos[0], (2 * width, 2 * height)).filter(ImageFilter.GaussianBlur(blur))
    pieces = [
        _cut_out(photo, round(height * rng.uniform(0.25, 0.5))).filter(
            ImageFilter.GaussianBlur(blur / 3)
        )
        for photo in photos[1 : 1 + figures]
    ]
    phases, grain = (
        rng.uniform(0, 7, (figures, 3)),
        rng.normal(0, noise, (height + 99, width + 99, 3)),
    )
    for t in itertools.count():
        scale = 1.2 + 0.2 * np.sin(5 * zoom * t)
        x = width * (1 - scale / 2 + 0.3 * np.sin(pan * t / 0.3))
        y = height * (1 - scale / 2 + 0.1 * np.sin(pan * t / 0.17))
        box = x, y, x + scale * width, y + scale * height
        frame = scene.resize(
            size, Image.Resampling.BILINEAR, np.clip(box, 0, scene.size * 2).tolist()
        )
        for piece, (across, down, turn) in zip(pieces, phases, strict=True):
            turned = piece.rotate(
                25 * np.sin(turn + 6 * speed * t), Image.Resampling.BILINEAR, True
            )
            left = width * (0.5 + 0.45 * np.sin(across + speed * t / 0.45)) - turned.width / 2
            top = height * (0.5 + 0.2 * np.sin(down + speed * t / 0.3)) - turned.height / 2
            frame.paste(turned, (round(left), round(top)), turned)
        row, column = rng.integers(99, size=2)
        yield np.clip(frame + grain[row:, column:][:height, :width] + 0.5, 0, 255).astype(np.uint8)


def flicker(frames, pictures):
    """The RMS change of the pictures, where no channel of the frames changes by more than 4."""
    squares = count = 0
    for sources, (before, after) in zip(*map(itertools.pairwise, (frames, pictures)), strict=True):
        still = (abs(np.subtract(*sources, dtype=np.int16)) <= 4).all(axis=2)
        changes = np.subtract(before, after, dtype=np.int32)[still]
        squares, count = squares + (changes**2).sum(), count + changes.size
    return float(np.sqrt(squares / count))


def survival(before, after):
    """The share of a drawing's commands that the next has too, with boxes that overlap."""
    _, first, second = np.intersect1d(before.ids, after.ids, return_indices=True)
    a, b = (
        kernels.bounds(before.geometry.native)[first],
        kernels.bounds(after.geometry.native)[second],
    )
    meets = (np.minimum(a[:, 2:], b[:, 2:]) > np.maximum(a[:, :2], b[:, :2])).all(axis=1)
    return meets.sum() / max(len(before), len(after), 1)
