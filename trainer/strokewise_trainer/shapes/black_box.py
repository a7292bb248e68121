"""A basis as the trainer meets it: parameters go in, and a picture comes out."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from strokewise.bases.descriptor import Descriptor
from strokewise.kernels import kernels

CELLS = kernels.WINDOW_CELLS
# A window runs from -1 to 1. Shapes may reach past it, and are judged on what they cover there.
RANGES = {
    "x": (-1.5, 1.5),
    "y": (-1.5, 1.5),
    "r": (1 / 64, 1.25),
    "w": (kernels.FIXED_WIDTH, kernels.FIXED_WIDTH),
    "a": (-90.0, 90.0),
}
# An eighth of a cell, which is finer than the generator can tell apart.
STEPS = {"x": 1 / 64, "y": 1 / 64, "r": 1 / 128, "w": 1 / 128, "a": 0.5}

# The surroundings of a window, out to 2, are a ring of coarse cells.
RING_CELL = 4
_coarse = torch.ones(2 * CELLS // RING_CELL, 2 * CELLS // RING_CELL, dtype=torch.bool)
_inner = slice(CELLS // 2 // RING_CELL, 3 * CELLS // 2 // RING_CELL)
_coarse[_inner, _inner] = False
_RING = _coarse.flatten()
PATCH_SIZE = CELLS * CELLS + int(_RING.sum())


def join_patch(window: Tensor, surroundings: Tensor) -> Tensor:
    """A window's cells and then its ring's means, from two [N, C, side, side] views of it."""
    coarse = functional.adaptive_avg_pool2d(surroundings, 2 * CELLS // RING_CELL)
    return torch.cat([window.flatten(2), coarse.flatten(2)[..., _RING]], -1)  # [N, C, PATCH_SIZE]


@dataclass(frozen=True)
class BlackBox:
    basis: Descriptor

    @property
    def limits(self) -> tuple[Tensor, Tensor]:
        low, high = torch.tensor([RANGES[kind] for kind in self.basis.kinds]).T
        return low.clone(), high.clone()

    @property
    def steps(self) -> Tensor:
        return torch.tensor([STEPS[kind] for kind in self.basis.kinds])

    def sample(self, count: int, rng: np.random.Generator) -> Tensor:
        """Quantised parameters: plausible shapes, some shaken so that no range is left unseen."""
        sampler = kernels.Sampler(1.0, 0.08, 1.4, 0.05)  # Wider ranges than a fit proposes from.
        params = sampler.sample(cast(int, self.basis.number), count, int(rng.integers(2**63)))
        kinds = np.array(list(self.basis.kinds))
        shake = rng.random((count, 1)) ** 6 * rng.standard_normal(params.shape)
        params += 0.6 * shake * (kinds != "a")
        params[:, kinds == "a"] -= 90
        params[:, kinds == "r"] = abs(params[:, kinds == "r"])
        return (torch.from_numpy(params).clamp(*self.limits) / self.steps).round() * self.steps

    def draw(self, params: Tensor) -> Tensor:
        """Coverage, [N, PATCH_SIZE], for [N, parameters] in window units."""
        kinds = np.array(list(self.basis.kinds.ljust(self.basis.width)))
        pixels = params.detach().cpu().numpy() * np.where(np.isin(kinds, ["a", " "]), 1, CELLS / 2)
        pixels += CELLS * np.isin(kinds, ["x", "y"])
        wide = torch.from_numpy(kernels.coverage(self.basis.native, pixels, 2 * CELLS, 2 * CELLS))
        middle = slice(CELLS // 2, 3 * CELLS // 2)
        return join_patch(wide[:, None, middle, middle], wide[:, None])[:, 0].to(params.device)
