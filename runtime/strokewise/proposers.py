"""Step 2 at run time: what proposes shapes for the windows of a pass."""

import functools
import os
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from strokewise import bases
from strokewise.bundle import CONTROLLER, SHIPPED, Bundle, revision
from strokewise.errors import OptionError, reason
from strokewise.kernels import kernels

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


class Proposer(Protocol):
    def propose(self, windows: Windows) -> None: ...


class Controller:
    """A bundle's trained controller."""

    def __init__(self, bundle: Bundle) -> None:
        name = bundle.description.get("basis")
        if not isinstance(name, str) or name not in bases.BY_NAME:
            raise bundle.damaged(f"its basis, {name!r}, is not a shape that this release knows")
        if bundle.description.get("input") != WINDOW_LAYOUT:
            raise bundle.damaged("its controller takes an input that this release cannot make")
        self.basis = bases.BY_NAME[name]
        self.bundle = bundle
        self._network = bundle.network(CONTROLLER)
        self(np.zeros((2, kernels.FEATURE_PLANES, *[kernels.WINDOW_CELLS] * 2), np.float32))

    def __call__(
        self, features: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Parameters, [windows, proposals, P], and alphas, [windows, proposals]."""
        try:
            params, alphas = self._network(features)
            if params.shape != (len(features), alphas.shape[1], len(self.basis.kinds)):
                raise ValueError(f"its output has the shape {params.shape}")
        except Exception as error:  # ONNX Runtime's exceptions share no other base.
            raise self.bundle.damaged(f"{CONTROLLER} failed: {reason(error)}") from error
        return params, alphas

    def propose(self, windows: Windows) -> None:
        windows.batch.propose(self.basis.number, self(windows.features())[0])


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


def load_controller(name: str) -> Controller:
    """The controller for a built-in name, or for the path of a bundle."""
    if name in bases.BY_NAME:
        return _load(SHIPPED / name, ())
    if not os.path.isdir(name):
        raise OptionError(
            f"unknown basis {name!r}; use one of {', '.join(bases.BY_NAME)}, or a bundle's folder"
        )
    folder = Path(name).absolute()
    return _load(folder, revision(folder))


@functools.lru_cache(maxsize=64)
def _load(folder: Path, _revision: Hashable) -> Controller:
    return Controller(Bundle(folder))
