"""The function task for the ramp. Its bundle is apart, so the paper's task stays as it is."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from strokewise.bases.waves import RAMP, WAVES
from strokewise.kernels import kernels
from strokewise.networks.signal_controller import RAMP_LAYOUT, RAMPS_PER_STRETCH, find_anchors
from strokewise_trainer.functions.controller import STEP, changes, head
from strokewise_trainer.functions.generator import Generators
from strokewise_trainer.functions.signals import LENGTH, random_signals
from strokewise_trainer.functions.task import comparison, draw_terms, errors
from strokewise_trainer.losses import controller_loss
from strokewise_trainer.quantise import to_alphas
from strokewise_trainer.task import Examples

MOST_BENDS = 4
# A ramp of this scale is about as strong, once its line is taken out, as the other bases are.
SCALE = LENGTH / 4


class RampController(nn.Module):
    """Anchors to scales and shifts, [N, 8, 2], and alphas, [N, 8].

    A bend that a line has missed leaves a stretch around it that stands out, and one on each side.
    """

    starts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.head = head(RAMPS_PER_STRETCH)
        self.register_buffer("starts", torch.linspace(-0.2, 0.2, RAMPS_PER_STRETCH))

    def forward(self, anchors: Tensor) -> tuple[Tensor, Tensor]:
        stretches = anchors[:, kernels.PEAK_ANCHORS :]
        width, centre, _, slide, weights = changes(self.head, stretches, self.training)
        shifts = (centre + width * (self.starts + 0.5 * slide)).flatten(1)
        params = torch.stack([torch.full_like(shifts, SCALE), shifts], -1)
        return params, to_alphas(weights.flatten(1), self.training)


class RampTask:
    generator_steps, controller_steps = 2500, 6000

    def __init__(self) -> None:
        self.generator = Generators([WAVES[RAMP]])
        self.controller = RampController()

    def describe(self) -> dict[str, Any]:
        return {
            "basis": WAVES[RAMP],
            "bases": [WAVES[RAMP]],
            "params": [{"kind": kind, "step": STEP} for kind in ("scale", "shift")],
            "input": RAMP_LAYOUT,
            "blends": ["add"],
        }

    def drawings(self, count: int, rng: np.random.Generator) -> Examples:
        params = np.column_stack([np.full(count, SCALE), rng.uniform(0, LENGTH, count)])
        given = torch.from_numpy(params).float()
        return _with_basis(given), _draw(given)

    def generator_loss(self, drawings: Examples) -> Tensor:
        return nn.functional.mse_loss(self.generator(drawings[0]), drawings[1])

    def residuals(
        self, count: int, rng: np.random.Generator, trained: bool, validation: bool = False
    ) -> Examples:
        """Bent trends less their lines, with other signals and noise mixed in."""
        ramps = self.drawings(count * MOST_BENDS, rng)[1].reshape(count, MOST_BENDS, LENGTH)
        used = np.arange(MOST_BENDS) <= rng.integers(MOST_BENDS, size=(count, 1))
        slopes = torch.from_numpy(rng.normal(size=used.shape) * used).float()
        signals = _less_line((slopes[..., None] * ramps).sum(1)).numpy()
        signals /= signals.std(axis=1, keepdims=True) + 1e-6
        others = random_signals(count, rng), rng.normal(size=signals.shape)
        signals += sum(rng.random((count, 1)) ** 2 * other for other in others)
        batch = kernels.SignalBatch(_less_line(torch.from_numpy(signals)).numpy(), 0)
        return torch.from_numpy(find_anchors(batch, LENGTH)), torch.from_numpy(batch.residuals())

    def controller_loss(self, residuals: Examples, parsimony: float) -> Tensor:
        anchors, targets = residuals
        params, alphas = self.controller(anchors)
        gains, after = errors(_less_line(self.generator(_with_basis(params))), alphas, targets)
        return controller_loss(gains, after, targets.square().sum(1) + 1e-6, alphas, parsimony)

    def compare(self, residuals: Examples) -> dict[str, float]:
        anchors, targets = residuals
        params, alphas = self.controller(anchors)
        generated, extracted = self.generator(_with_basis(params)), _draw(params)
        return comparison(_less_line(generated), _less_line(extracted), alphas, targets)


def _with_basis(params: Tensor) -> Tensor:
    return nn.functional.pad(params, (1, 0))


def _draw(params: Tensor) -> Tensor:
    """The black box's samples for scales and shifts."""
    return draw_terms(nn.functional.pad(params, (1, 0), value=RAMP))


def _less_line(samples: Tensor) -> Tensor:
    """A fit solves its line together with each ramp, so only the rest of a ramp can gain."""
    line = nn.functional.normalize(torch.linspace(-1, 1, LENGTH).to(samples), dim=0)
    level: Tensor = samples - samples.mean(-1, keepdim=True) - (samples @ line)[..., None] * line
    return level
