"""Ties the function task's black boxes, networks, examples and losses together."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from strokewise.bases.waves import PAPER_WAVES
from strokewise.kernels import kernels
from strokewise.networks.signal_controller import ANCHOR_LAYOUT, BUNDLE, PROPOSED, find_anchors
from strokewise.signals.passes import NORM_PRIOR, PLACING_STEP
from strokewise_trainer.functions import signals
from strokewise_trainer.functions.controller import STEP, Controller
from strokewise_trainer.functions.generator import Generators
from strokewise_trainer.losses import controller_loss
from strokewise_trainer.task import Examples

# The terms that a signal has after each pass. The first passes matter most.
PASSES = (1, 2, 3, 5, 7, 10, 14)


class FunctionTask:
    generator_steps, controller_steps = 800, 8000

    def __init__(self) -> None:
        self.generator = Generators(PAPER_WAVES)
        self.controller = Controller()

    def describe(self) -> dict[str, Any]:
        return {
            "basis": BUNDLE,
            "bases": PAPER_WAVES,
            "params": [{"kind": kind, "step": STEP} for kind in ("scale", "shift")],
            "input": ANCHOR_LAYOUT,
            "blends": ["add"],
        }

    def drawings(self, count: int, rng: np.random.Generator) -> Examples:
        terms = signals.random_terms(
            rng.integers(len(PAPER_WAVES), size=count), signals.LENGTH, rng
        )
        params = torch.from_numpy(terms[:, :3]).float()
        return params, draw_terms(params)

    def generator_loss(self, drawings: Examples) -> Tensor:
        params, drawn = drawings
        return torch.nn.functional.mse_loss(self.generator(params), drawn)

    @torch.no_grad()
    def residuals(
        self, count: int, rng: np.random.Generator, trained: bool, validation: bool = False
    ) -> Examples:
        """Every signal is new, and an untrained controller's anchors are already worth using."""
        batch = kernels.SignalBatch(signals.random_signals(-(-count // len(PASSES)), rng), 0)
        anchors: list[NDArray[np.float32]] = []
        residuals: list[NDArray[np.float32]] = []
        self.controller.eval()
        for total in PASSES:
            anchors.append(find_anchors(batch, signals.LENGTH))
            residuals.append(batch.residuals())
            inputs = torch.from_numpy(anchors[-1]).to(self.controller.phases.device)
            batch.place(
                PROPOSED, self.controller(inputs)[0].cpu().numpy(), total, 1, 3, PLACING_STEP
            )
            batch.sweep(0, 0)
        return torch.from_numpy(np.concatenate(anchors)), torch.from_numpy(
            np.concatenate(residuals)
        )

    def controller_loss(self, residuals: Examples, parsimony: float) -> Tensor:
        anchors, targets = residuals
        params, alphas = self.controller(anchors)
        gains, after = errors(self.generator(_with_bases(params)), alphas, targets)
        return controller_loss(gains, after, targets.square().sum(1) + 1e-6, alphas, parsimony)

    def compare(self, residuals: Examples) -> dict[str, float]:
        anchors, targets = residuals
        params, alphas = self.controller(anchors)
        terms = _with_bases(params)
        return comparison(self.generator(terms), draw_terms(terms), alphas, targets)


def comparison(
    generated: Tensor, extracted: Tensor, alphas: Tensor, targets: Tensor
) -> dict[str, float]:
    def after(samples: Tensor) -> float:
        return float((errors(samples, alphas, targets)[1].mean() / signals.LENGTH).sqrt())

    return {
        "residual_rmse": float(targets.square().mean().sqrt()),
        "generated_rmse": after(generated),
        "extracted_rmse": after(extracted),
        "commands_used": float((alphas > 0).float().mean()),
    }


def _with_bases(params: Tensor) -> Tensor:
    return torch.cat([params.new_tensor(PROPOSED).expand(len(params), -1)[..., None], params], -1)


def draw_terms(terms: Tensor) -> Tensor:
    """The black boxes' samples for bases, scales and shifts."""
    rows = torch.nn.functional.pad(terms, (0, 1), value=1).reshape(-1, 1, 4).cpu().numpy()
    samples = torch.from_numpy(kernels.evaluate(rows, np.arange(signals.LENGTH)))
    return samples.reshape(*terms.shape[:-1], -1).to(terms)


def errors(samples: Tensor, alphas: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """What each proposal would remove alone, and what is left after their weighted sum."""
    samples = samples - samples.mean(-1, keepdim=True)
    correlations = (samples @ targets[..., None])[..., 0]
    amplitudes = correlations / (samples.square().sum(-1) + NORM_PRIOR)
    total = ((alphas * amplitudes)[:, None] @ samples)[:, 0]
    return amplitudes * correlations, (targets - total).square().sum(1)
