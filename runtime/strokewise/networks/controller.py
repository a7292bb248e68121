"""Step 2 at run time: what proposes shapes for the windows of a pass."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from strokewise.bases import descriptor as bases
from strokewise.kernels import kernels
from strokewise.networks.bundle import CONTROLLER, Bundle
from strokewise.support.errors import reason

WINDOW_SHAPE = (kernels.FEATURE_PLANES, kernels.WINDOW_CELLS, kernels.WINDOW_CELLS)
WINDOW_LAYOUT = {
    "planes": ["residual", "second residual", "canvas", "outside"],
    "cells": kernels.WINDOW_CELLS,
}


class Windows:
    """The windows of one pass over a batch. All bases share their features."""

    def __init__(self, batch: kernels.Batch) -> None:
        self.batch = batch
        self._features: NDArray[np.float32] | None = None

    def features(self) -> NDArray[np.float32]:
        if self._features is None:
            self._features = self.batch.features()
        return self._features

    def propose(self, basis: bases.Basis, controller: "Controller") -> None:
        self.batch.propose(basis.number, controller(self.features())[0])


class Proposer(Protocol):
    def propose(self, windows: Windows) -> None: ...


class Controller:
    """A bundle's trained controller, for a basis with parameters of these kinds."""

    def __init__(self, bundle: Bundle, kinds: str) -> None:
        if bundle.description.get("input") != WINDOW_LAYOUT:
            raise bundle.damaged("its controller takes an input that this release cannot make")
        self.kinds = kinds
        self.bundle = bundle
        self._network = bundle.network(CONTROLLER)
        params, _ = self(np.zeros((2, *WINDOW_SHAPE), np.float32))
        self.proposal_shape = params.shape[1:]

    def __call__(
        self, features: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Parameters, [windows, proposals, P], and alphas, [windows, proposals]."""
        try:
            params, alphas = self._network(features)
            if params.shape != (len(features), alphas.shape[1], len(self.kinds)):
                raise ValueError(f"its output has the shape {params.shape}")
        except Exception as error:  # ONNX Runtime's exceptions share no other base.
            raise self.bundle.damaged(f"{CONTROLLER} failed: {reason(error)}") from error
        return params, alphas


@dataclass(frozen=True)
class TrainedProposer:
    basis: bases.Basis
    controller: Controller

    def propose(self, windows: Windows) -> None:
        windows.propose(self.basis, self.controller)


@dataclass(frozen=True)
class RandomProposer:
    """Stands in for a controller before one is trained, and is what a controller must beat."""

    basis: bases.Basis
    per_window: int = 64
    keep: int = 10
    """How many of a window's best go on to compete with the other windows'."""
    spread: float = 0.7
    smallest: float = 0.2
    largest: float = 1.1
    thinnest: float = 0.2

    def propose(self, windows: Windows) -> None:
        sampler = kernels.Sampler(self.spread, self.smallest, self.largest, self.thinnest)
        windows.batch.propose_random(self.basis.number, sampler, self.per_window, self.keep)
