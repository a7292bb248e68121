"""Step 1 for a user's basis: a network that learns its masks, and the placing of those."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from strokewise_trainer.shapes.black_box import CELLS, join_patch

SIDE, WIDTH = 32, 128
# In texels. A small figure is read from a blurred mask, as a pixel's area would blur it.
BLURS = (0.6, 1.0, 1.7, 3.0)
# The ring of cells that is added around a mask, for its blur to spread into.
PAD = 3


class MaskGenerator(nn.Module):
    """A variant's parameters, [N, F], to its mask, [N, SIDE, SIDE]."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(features, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, SIDE * SIDE),
        )

    def forward(self, features: Tensor) -> Tensor:
        masks: Tensor = self.layers(3 * features).sigmoid().unflatten(1, (SIDE, SIDE))
        return masks


def blurred(masks: Tensor) -> Tensor:
    """[V, SIDE, SIDE] to [blurs * V, texels], with padding."""
    offsets = torch.arange(-PAD, SIDE + PAD, device=masks.device)[:, None] - torch.arange(
        SIDE, device=masks.device
    )
    kernels = [
        (-0.5 * (offsets / blur) ** 2).exp() / (blur * math.sqrt(2 * math.pi)) for blur in BLURS
    ]
    return torch.cat([kernel @ masks @ kernel.T for kernel in kernels]).flatten(1)


def _cell_centres() -> Tensor:
    def grid(side: int, extent: float) -> Tensor:
        centres = ((torch.arange(side) + 0.5) / side * 2 - 1) * extent
        return torch.stack(torch.meshgrid(centres, centres, indexing="xy"))[None]

    x, y = join_patch(grid(CELLS, 1), grid(2 * CELLS, 2))[0]
    return torch.stack([x, y, torch.ones_like(x)], 1)


_CENTRES = _cell_centres()  # [PATCH_SIZE, 3]


def place(masks: Tensor, poses: Tensor, choices: Tensor) -> Tensor:
    """Coverage, [N, PATCH_SIZE], from `blurred` masks, poses [N, 4] and choices [N, V]."""
    x, y, size, degrees = poses.unbind(1)
    wanted = 0.35 * SIDE / (size.detach() * CELLS / 2)
    level = (wanted[:, None].log() - poses.new_tensor(BLURS).log()).abs().argmin(1)
    weights = functional.one_hot(level, len(BLURS))[:, :, None] * choices[:, None]
    chosen = (weights.flatten(1) @ masks).reshape(-1, 1, SIDE + 2 * PAD, SIDE + 2 * PAD)
    scale = 2 * SIDE / (SIDE + 2 * PAD) / size
    cos, sin = scale * degrees.deg2rad().cos(), scale * degrees.deg2rad().sin()
    affine = torch.stack([cos, -sin, sin, cos, -cos * x - sin * y, sin * x - cos * y], 1)
    points = _CENTRES.to(poses.device) @ affine.reshape(-1, 3, 2)
    return functional.grid_sample(chosen, points[:, None], align_corners=False).flatten(1)
