"""Ties a basis's black box, networks, examples and losses together."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from strokewise.bases.descriptor import Descriptor
from strokewise.networks.controller import WINDOW_LAYOUT
from strokewise_trainer.losses import controller_loss
from strokewise_trainer.shapes import losses
from strokewise_trainer.shapes.black_box import CELLS, RANGES, STEPS, BlackBox
from strokewise_trainer.shapes.controller import Controller
from strokewise_trainer.shapes.generator import Generator, generator_loss
from strokewise_trainer.shapes.pictures import read_pictures
from strokewise_trainer.shapes.windows import collect_windows
from strokewise_trainer.task import Examples


class WindowTask(ABC):
    """What built-in and users' bases share: the windows, the losses and the report."""

    generator: nn.Module
    controller: nn.Module

    def __init__(self, basis: Descriptor, images: Path | None, seed: int) -> None:
        self._basis = basis
        self._training, self._validation = read_pictures(images, seed)

    @abstractmethod
    def generated(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The generator's coverage for the controller's proposals, and their alphas."""

    @abstractmethod
    def extracted(self, params: Tensor) -> Tensor:
        """The real coverage for [N, P] parameters."""

    def describe(self) -> dict[str, Any]:
        return {
            "basis": self._basis.name,
            "input": WINDOW_LAYOUT,
            "blends": ["over", "add"],
            "images": {"training": len(self._training), "validation": len(self._validation)},
        }

    def residuals(
        self, count: int, rng: np.random.Generator, trained: bool, validation: bool = False
    ) -> Examples:
        pictures = self._validation if validation else self._training
        controller = self.controller if trained else None
        return collect_windows(self._basis, controller, pictures, count, rng)

    def controller_loss(self, residuals: Examples, parsimony: float) -> Tensor:
        features, moments = residuals
        coverage, alphas = self.generated(features)
        sums = self.sums(coverage, moments)
        after = losses.error_after_sum(coverage, alphas, sums, moments)
        before = losses.window_error(moments)
        return controller_loss(losses.gains(sums), after, before, alphas, parsimony)

    def sums(self, coverage: Tensor, moments: Tensor) -> Tensor:
        return losses.covered_sums(coverage, moments)

    def compare(self, residuals: Examples) -> dict[str, float]:
        features, moments = residuals
        params, alphas = self.controller(features)

        def rmse(errors: Tensor) -> float:
            return 255 * float((errors.mean() / (3 * CELLS**2)).sqrt())

        def after(coverage: Tensor) -> float:
            return rmse(
                losses.error_after_sum(coverage, alphas, self.sums(coverage, moments), moments)
            )

        return {
            "residual_rmse": rmse(losses.window_error(moments)),
            "generated_rmse": after(self.generated(features)[0]),
            "extracted_rmse": after(
                self.extracted(params.flatten(0, 1)).unflatten(0, params.shape[:2])
            ),
            "commands_used": float((alphas > 0).float().mean()),
        }


class ShapeTask(WindowTask):
    generator_steps, controller_steps = 5000, 14000

    def __init__(self, basis: Descriptor, images: Path | None, seed: int) -> None:
        super().__init__(basis, images, seed)
        self.black_box = BlackBox(basis)
        self.generator = Generator(basis.kinds)
        self.controller = Controller(self.black_box)

    def describe(self) -> dict[str, Any]:
        kinds = self.black_box.basis.kinds
        params = [{"kind": kind, "range": RANGES[kind], "step": STEPS[kind]} for kind in kinds]
        return super().describe() | {"params": params}

    def drawings(self, count: int, rng: np.random.Generator) -> Examples:
        params = self.black_box.sample(count, rng)
        return params, self.black_box.draw(params)

    def generator_loss(self, drawings: Examples) -> Tensor:
        params, drawn = drawings
        return generator_loss(self.generator(params), drawn)

    def generated(self, features: Tensor) -> tuple[Tensor, Tensor]:
        params, alphas = self.controller(features)
        return self.generator(params), alphas

    def extracted(self, params: Tensor) -> Tensor:
        return self.black_box.draw(params)
