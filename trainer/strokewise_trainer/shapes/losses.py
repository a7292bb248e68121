"""How much of a window's error its proposals remove, as differentiable functions of coverage.

`coverage` is [N, proposals, PATCH_SIZE]. `moments` is [N, 9, PATCH_SIZE]: the kernels' eight
moments and the share of each cell that is in the image.
"""

import torch
from torch import Tensor

from strokewise.kernels import kernels
from strokewise_trainer.shapes.black_box import CELLS, PATCH_SIZE, RING_CELL

# Added to a shape's area, in cells, so that a speck cannot claim a large gain.
AREA_PRIOR = 0.3


def cell_areas(device: torch.device) -> Tensor:
    return torch.where(torch.arange(PATCH_SIZE, device=device) < CELLS**2, 1.0, RING_CELL**2)


def window_error(moments: Tensor) -> Tensor:
    return moments[:, :3, : CELLS**2].square().sum((1, 2)) + 1e-3


def covered_sums(coverage: Tensor, moments: Tensor) -> Tensor:
    return coverage @ (moments * cell_areas(moments.device)).transpose(1, 2)  # [N, proposals, 9]


def gains(sums: Tensor) -> Tensor:
    """The error that each proposal would remove alone. It follows solve() in the kernels."""
    residual, cross, canvas, canvas_squared, area = sums.split([3, 1, 3, 1, 1], -1)
    area = area + 1e-3
    covariance = cross - (residual * canvas).sum(-1, keepdim=True) / area
    variance = (canvas_squared - canvas.square().sum(-1, keepdim=True) / area).clamp(min=0)
    with torch.no_grad():
        alpha = (-covariance / (variance + 1e-4 * area)).clamp(kernels.LEAST_ALPHA, 1)
        room = (area / 2 - residual.sign() * canvas).clamp(min=1e-3)
        alpha = alpha.maximum((residual.abs() / room).amax(-1, keepdim=True).clamp(max=1))
    flat = residual.square().sum(-1, keepdim=True) / (area + AREA_PRIOR)
    gain: Tensor = flat - alpha * (2 * covariance + alpha * variance)
    return gain[..., 0]


def error_after_sum(coverage: Tensor, alphas: Tensor, sums: Tensor, moments: Tensor) -> Tensor:
    """The paper's loss: each window's squared error once all its proposals are added to it.

    A proposal's colour is the mean residual under it, and its weight is the controller's alpha.
    """
    colors = sums[..., :3] / (sums[..., 8:] + AREA_PRIOR)
    painted = (alphas[..., None] * colors).transpose(1, 2) @ coverage * moments[:, 8:]
    change = painted * (painted - 2 * moments[:, :3]) * cell_areas(moments.device)
    return window_error(moments) + change.sum((1, 2))
