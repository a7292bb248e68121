"""Step 1: a network that learns to draw a basis from the black box's pictures alone."""

import math

import torch
from torch import Tensor, nn

from strokewise_trainer.shapes.black_box import CELLS, PATCH_SIZE, join_patch

WIDTH = 128
# Coverage is the product of a few soft masks, each a mix of learned images. That draws edges with
# half the error of a layer that outputs every cell, in less time.
MASKS = 4
IMAGES = 12
# Spreads the inputs, so that the first layer starts with features a few cells wide.
INPUT_GAIN = 3.0
# Lets the images learn as fast as the layers, whose weights are this much smaller.
IMAGE_GAIN = 10.0


def _polynomials(side: int, extent: float) -> Tensor:
    centres = ((torch.arange(side) + 0.5) / side * 2 - 1) * extent
    x, y = torch.meshgrid(centres, centres, indexing="xy")
    return torch.stack([torch.ones_like(x), x, y, x * x / 2, x * y / 2, y * y / 2])[None]


class Generator(nn.Module):
    """Parameters, [..., P], to coverage, [..., PATCH_SIZE]."""

    def __init__(self, kinds: str) -> None:
        super().__init__()
        self.lengths = [i for i, kind in enumerate(kinds) if kind != "a"]
        self.angles = [i for i, kind in enumerate(kinds) if kind == "a"]
        self.layers = nn.Sequential(
            nn.Linear(len(self.lengths) + 4 * len(self.angles), WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, MASKS * IMAGES),
        )
        smooth = 0.6 * join_patch(_polynomials(CELLS, 1), _polynomials(2 * CELLS, 2) / 4)[0]
        noise = 0.01 * torch.randn(IMAGES - len(smooth), PATCH_SIZE)
        self.images = nn.Parameter(torch.cat([smooth, noise]))

    def forward(self, params: Tensor) -> Tensor:
        inputs = [params[..., self.lengths]]
        if self.angles:
            radians = params[..., self.angles] * (math.pi / 180)
            inputs += [0.5 * wave(k * radians) for k in (1, 2) for wave in (torch.sin, torch.cos)]
        mixes = IMAGE_GAIN * self.layers(INPUT_GAIN * torch.cat(inputs, -1))
        first, *others = ((mix @ self.images).sigmoid() for mix in mixes.split(IMAGES, -1))
        coverage: Tensor = math.prod(others, start=first)
        return coverage


def generator_loss(generated: Tensor, drawn: Tensor) -> Tensor:
    return nn.functional.binary_cross_entropy(generated.clamp(1e-6, 1 - 1e-6), drawn)
