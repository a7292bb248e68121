"""Ties a user's basis to the networks, the windows and the losses."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from strokewise import Basis
from strokewise.backends.cpu import ONE_THREAD
from strokewise.bases.descriptor import Descriptor
from strokewise.custom.scoring import on_square, stand_in_for
from strokewise.fitting.efforts import EFFORTS
from strokewise.fitting.passes import fit_whole
from strokewise.fitting.proposers import RandomProposer
from strokewise.fitting.settings import Context, Settings
from strokewise.support.monitor import Monitor
from strokewise_trainer.own.controller import SIZES, STEP, PoseController
from strokewise_trainer.own.generator import SIDE, MaskGenerator, blurred, place
from strokewise_trainer.shapes import losses
from strokewise_trainer.shapes.black_box import BlackBox
from strokewise_trainer.shapes.generator import generator_loss
from strokewise_trainer.shapes.pictures import random_view
from strokewise_trainer.shapes.task import WindowTask
from strokewise_trainer.task import Examples

# The controller chooses among this many variants. Polishing reaches the others from them.
OFFERED = 8
TRIAL_FITS = 24


class OwnTask(WindowTask):
    generator_steps, controller_steps = 1200, 9000
    controller: PoseController

    def __init__(self, basis: Basis, images: Path | None, seed: int) -> None:
        self.basis = basis
        super().__init__(stand_in_for(basis, None, len(basis)), images, seed)
        self._black_box = BlackBox(self._basis)
        self._features = torch.from_numpy(basis.grid.features())
        masks = [on_square(basis.variant(index).mask, SIDE) for index in range(len(basis))]
        self._masks = torch.from_numpy(np.stack(masks))
        levels = np.concatenate([basis.variant(i).mask.ravel() for i in range(len(basis))]) / 255
        self._hardness = float(levels @ levels / levels.sum())
        self.generator = MaskGenerator(self._features.shape[1])
        self.controller = PoseController(self._most_used(seed), basis.rotate)

    def describe(self) -> dict[str, Any]:
        basis, description = self.basis, super().describe()
        description |= {"rotate": basis.rotate, "sizes": SIZES, "step": STEP}
        if basis.function is not None:
            description["function"] = basis.grid.describe()
        if basis.function is None or basis.outline is not None:  # Then it needs no code to be used.
            variants = tuple(basis.variant(index) for index in range(len(basis)))
            description["figures"] = Descriptor(basis.name, variants=variants).to_json()
        return description

    def drawings(self, count: int, rng: np.random.Generator) -> Examples:
        rows = torch.from_numpy(rng.integers(len(self._masks), size=min(count, 4096)))
        return self._features[rows], self._masks[rows]

    def generator_loss(self, drawings: Examples) -> Tensor:
        features, masks = drawings
        return generator_loss(self.generator(features), masks)

    @cached_property
    def _offered_masks(self) -> Tensor:
        """First read once the generator is frozen."""
        offered = self.controller.offered
        return blurred(self.generator(self._features.to(offered.device)[offered.long()])).detach()

    def generated(self, features: Tensor) -> tuple[Tensor, Tensor]:
        poses, choices, alphas = self.controller.propose(features)
        coverage = place(self._offered_masks, poses.flatten(0, 1), choices.flatten(0, 1))
        return coverage.unflatten(0, poses.shape[:2]), alphas

    def extracted(self, params: Tensor) -> Tensor:
        return self._black_box.draw(params)

    def sums(self, coverage: Tensor, moments: Tensor) -> Tensor:
        """Second moments take coverage squared, which only a soft mask makes less."""
        sums = losses.covered_sums(coverage, moments)
        return torch.cat([sums[..., :4], self._hardness * sums[..., 4:]], -1)

    def _most_used(self, seed: int) -> list[int]:
        """The variants that fits from random proposals end up with most often."""
        rng = np.random.default_rng(seed)
        targets = [random_view(self._training, 12_000, rng) for _ in range(TRIAL_FITS)]
        settings = Settings((RandomProposer(self._basis),), EFFORTS["fast"], 100)
        fits = fit_whole(targets, Context(settings, ONE_THREAD, Monitor()))
        used = np.concatenate([fit.drawing.geometry.variants for fit in fits])
        counts = np.bincount(used, minlength=len(self.basis))
        return [int(index) for index in np.argsort(-counts, kind="stable")[:OFFERED]]
