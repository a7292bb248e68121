"""Ties a basis's black box, networks, examples and losses together."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from strokewise.bases import Basis
from strokewise.proposers import WINDOW_LAYOUT
from strokewise_trainer.losses import controller_loss
from strokewise_trainer.shapes import losses
from strokewise_trainer.shapes.black_box import CELLS, RANGES, STEPS, BlackBox
from strokewise_trainer.shapes.controller import Controller
from strokewise_trainer.shapes.generator import Generator, generator_loss
from strokewise_trainer.shapes.pictures import read_pictures
from strokewise_trainer.shapes.windows import collect_windows
from strokewise_trainer.task import Examples


class ShapeTask:
    generator_steps, controller_steps = 5000, 14000

    def __init__(self, basis: Basis, images: Path, seed: int) -> None:
        self.black_box = BlackBox(basis)
        self.generator = Generator(basis.kinds)
        self.controller = Controller(self.black_box)
        self._training, self._validation = read_pictures(images, seed)

    def describe(self) -> dict[str, Any]:
        return {
            "basis": self.black_box.basis.name,
            "params": [
                {"kind": kind, "range": RANGES[kind], "step": STEPS[kind]}
                for kind in self.black_box.basis.kinds
            ],
            "input": WINDOW_LAYOUT,
            "blends": ["over", "add"],
            "images": {"training": len(self._training), "validation": len(self._validation)},
        }

    def drawings(self, count: int, rng: np.random.Generator) -> Examples:
        params = self.black_box.sample(count, rng)
        return params, self.black_box.draw(params)

    def generator_loss(self, drawings: Examples) -> Tensor:
        params, drawn = drawings
        return generator_loss(self.generator(params), drawn)

    def residuals(
        self, count: int, rng: np.random.Generator, trained: bool, validation: bool = False
    ) -> Examples:
        pictures = self._validation if validation else self._training
        controller = self.controller if trained else None
        return collect_windows(self.black_box.basis, controller, pictures, count, rng)

    def controller_loss(self, residuals: Examples, parsimony: float) -> Tensor:
        features, moments = residuals
        params, alphas = self.controller(features)
        coverage = self.generator(params)
        sums = losses.covered_sums(coverage, moments)
        after = losses.error_after_sum(coverage, alphas, sums, moments)
        before = losses.window_error(moments)
        return controller_loss(losses.gains(sums), after, before, alphas, parsimony)

    def compare(self, residuals: Examples) -> dict[str, float]:
        features, moments = residuals
        params, alphas = self.controller(features)
        drawn = self.black_box.draw(params.flatten(0, 1)).unflatten(0, params.shape[:2])

        def rmse(errors: Tensor) -> float:
            return 255 * float((errors.mean() / (3 * CELLS**2)).sqrt())

        def after(coverage: Tensor) -> float:
            sums = losses.covered_sums(coverage, moments)
            return rmse(losses.error_after_sum(coverage, alphas, sums, moments))

        return {
            "residual_rmse": rmse(losses.window_error(moments)),
            "generated_rmse": after(self.generator(params)),
            "extracted_rmse": after(drawn),
            "commands_used": float((alphas > 0).float().mean()),
        }
