"""`variation`: no two marks are mixed quite alike, so each shows however many there are."""

from dataclasses import replace

import numpy as np

from strokewise.commands.display_list import DisplayList
from strokewise.fitting.settings import Context
from strokewise.images.target import Target

HUE_SHARE = 0.45  # Each channel also changes by itself, by this share as much as all do together.
# A change shows more in the dark, so black gets this share of what white does.
DARK_SHARE = 0.5
NEARLY_WHITE = 50  # In levels.


def vary_colors(drawing: DisplayList, _target: Target, context: Context) -> DisplayList:
    settings, colors = context.settings, drawing.paints.colors
    rng = np.random.default_rng(settings.seed)
    if drawing.ids is None:
        noise = rng.uniform(-1, 1, (len(colors), 4))
    else:  # So that each keeps its own from frame to frame.
        noise = rng.uniform(-1, 1, (settings.count, 4))[drawing.ids % settings.count]
    strength = DARK_SHARE + (1 - DARK_SHARE) * colors.max(axis=1, keepdims=True) / 255
    if settings.lighten or settings.vignette:  # Marks that only restore the paper stay white.
        strength *= np.minimum((255 - colors.min(axis=1, keepdims=True)) / NEARLY_WHITE, 1)
    changes = settings.variation * strength * (noise[:, :1] + HUE_SHARE * noise[:, 1:])
    changes[: settings.under] = 0
    step = settings.quantisation.color_step or 1
    varied = (colors + step * np.rint(changes / step)).clip(0, 255).astype(np.uint8)
    return replace(drawing, paints=drawing.paints._replace(colors=varied))
