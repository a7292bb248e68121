"""The function task for a user's own wave."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from strokewise import Wave
from strokewise.bases.waves import WAVES, natives
from strokewise.kernels import kernels
from strokewise.networks.signal_controller import OWN_LAYOUT, find_anchors
from strokewise_trainer.functions.controller import adjusted, changes, head
from strokewise_trainer.functions.signals import LENGTH, PERIODS, PULSE_WIDTHS, random_signals
from strokewise_trainer.functions.task import comparison, errors
from strokewise_trainer.losses import controller_loss
from strokewise_trainer.quantise import to_alphas
from strokewise_trainer.task import Examples

WIDTH = 128
# Where an anchor's proposals start: their scale as a multiple of its own, and their phase.
STARTS = [(1, 0), (1, 0.25), (1, 0.5), (1, 0.75), (2, 0.25), (2, 0.5), (2, 0.75), (3, 0.5)]
TERMS = 2


class WaveController(nn.Module):
    """Anchors to scales and shifts, [N, 32, 2], and alphas, [N, 32]."""

    starts: Tensor

    def __init__(self, periodic: bool) -> None:
        super().__init__()
        self.periodic, self.head = periodic, head(len(STARTS))
        self.register_buffer("starts", torch.tensor(STARTS).T.clone())

    def forward(self, anchors: Tensor) -> tuple[Tensor, Tensor]:
        peaks, stretches = anchors.split([kernels.PEAK_ANCHORS, kernels.STRETCH_ANCHORS], 1)
        rows = peaks if self.periodic else stretches
        scale, position, growth, slide, weights = changes(self.head, rows, self.training)
        scale = (
            adjusted(scale, growth, rows)
            if self.periodic
            else 1.5 * scale * growth.clamp(-2, 2).exp()
        )
        scales = scale * self.starts[0]
        params = torch.stack([scales, position - scales * (self.starts[1] + 0.25 * slide)], -1)
        return params.flatten(1, 2), to_alphas(weights.flatten(1), self.training)


class WaveTask:
    generator_steps, controller_steps = 1500, 5000

    def __init__(self, wave: Wave) -> None:
        self.wave = wave
        self._real = natives([wave.sampled(index) for index in range(len(wave))])
        self._samples = torch.from_numpy(np.array([samples for samples, _ in self._real]))
        self._features = torch.from_numpy(wave.grid.features())
        # The variants are shuffled, so these are a fair sample. Sweeps reach the others from them.
        self._offered = [i % len(wave) for i in range(len(STARTS))] * kernels.PEAK_ANCHORS
        self.generator = nn.Sequential(
            nn.Linear(self._features.shape[1], WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, wave.resolution),
        )
        self.controller = WaveController(wave.periodic)

    def describe(self) -> dict[str, Any]:
        return {
            "basis": self.wave.name,
            "function": self.wave.grid.describe(),
            "periodic": self.wave.periodic,
            "input": OWN_LAYOUT,
            "proposals": self._offered,
            "blends": ["add"],
        }

    def drawings(self, count: int, rng: np.random.Generator) -> Examples:
        rows = torch.from_numpy(rng.integers(len(self.wave), size=min(count, 4096)))
        return self._features[rows], self._samples[rows]

    def generator_loss(self, drawings: Examples) -> Tensor:
        return nn.functional.mse_loss(self.generator(drawings[0]), drawings[1])

    def residuals(
        self, count: int, rng: np.random.Generator, trained: bool, validation: bool = False
    ) -> Examples:
        """Sums of the wave itself, with other signals mixed in."""
        shape = count, TERMS
        low, high = PERIODS if self.wave.periodic else PULSE_WIDTHS
        scales = LENGTH * np.exp(rng.uniform(np.log(low), np.log(high), shape))
        numbers = len(WAVES) + rng.integers(len(self.wave), size=shape)
        terms = np.stack(
            [numbers, scales, rng.uniform(0, LENGTH, shape) - scales / 2, rng.normal(size=shape)],
            -1,
        )
        signals = kernels.evaluate(terms, np.arange(LENGTH), self._real)
        signals += (
            rng.random((count, 1)) ** 2
            * signals.std(axis=1, keepdims=True)
            * random_signals(count, rng)
        )
        batch = kernels.SignalBatch(signals, 0)
        return torch.from_numpy(find_anchors(batch, LENGTH)), torch.from_numpy(batch.residuals())

    @cached_property
    def _generated(self) -> Tensor:
        """First read once the generator is frozen."""
        features = self._features[self._offered].to(self.controller.starts.device)
        tables: Tensor = self.generator(features).detach()
        return tables

    def _placed(self, tables: Tensor, params: Tensor) -> Tensor:
        """Samples, [N, proposals, LENGTH], of one table for each proposal."""
        steps = tables.shape[1]
        u = (torch.arange(LENGTH, device=params.device) - params[..., 1:]) / params[..., :1]
        if self.wave.periodic:
            u, ends = u - u.detach().floor(), (tables[:, -1:], tables[:, :2])
        else:
            ends = 0 * tables[:, :1], 0 * tables[:, :2]
        knots = (u * steps + 1).clamp(0, steps + 1)
        lower = knots.detach().floor()
        index = lower.long() + (steps + 3) * torch.arange(len(tables), device=u.device)[:, None]
        padded = torch.cat([ends[0], tables, ends[1]], 1).flatten()
        return padded[index] + (knots - lower) * padded.diff()[index]

    def controller_loss(self, residuals: Examples, parsimony: float) -> Tensor:
        anchors, targets = residuals
        params, alphas = self.controller(anchors)
        gains, after = errors(self._placed(self._generated, params), alphas, targets)
        return controller_loss(gains, after, targets.square().sum(1) + 1e-6, alphas, parsimony)

    def compare(self, residuals: Examples) -> dict[str, float]:
        anchors, targets = residuals
        params, alphas = self.controller(anchors)
        real = self._samples[self._offered].to(params.device)
        generated, extracted = (self._placed(tables, params) for tables in (self._generated, real))
        return comparison(generated, extracted, alphas, targets)
