"""`lighten` and `vignette`: the picture that a painter on white paper would aim at."""

from dataclasses import replace

import numpy as np

from strokewise.images.target import Target

# At the full strength, midtones are raised by this power, the darkest by this share of the way to
# white, and so much of the top of the range is left as bare paper.
MOST_GAMMA, MOST_LIFT, MOST_BARE = 1.9, 0.3, 0.12


def toned(target: Target, lighten: float, vignette: float) -> Target:
    """Its error is still measured against the image as it was."""
    if not (lighten or vignette):
        return target
    pixels = target.pixels.copy()
    alpha = np.maximum(pixels[..., 3:4], 1) if target.transparent and pixels.shape[-1] > 3 else 255
    colors = pixels[..., :3] / np.float32(alpha)
    # The channels keep their ratios, so that colours get lighter and not greyer.
    value = np.maximum(colors.max(axis=-1, keepdims=True), 0.02)
    colors *= value ** (1 / (1 + (MOST_GAMMA - 1) * lighten) - 1) * (1 + MOST_BARE * lighten)
    paint = (1 - colors.clip(0, 1)) * (1 - MOST_LIFT * lighten)
    if vignette:
        width, height = target.work_size
        reach = vignette * max(width, height)
        x, y = (
            np.maximum(1 - (side / 2 - abs(np.arange(side) + 0.5 - side / 2)) / reach, 0)
            for side in (width, height)
        )
        paint *= np.clip(1.5 - 2 * np.hypot(x, y[:, None]), 0, 1)[..., None].astype(np.float32)
    pixels[..., :3] = (1 - paint) * alpha + 0.5
    return replace(target, pixels=pixels, finer=target.reference.pixels)
