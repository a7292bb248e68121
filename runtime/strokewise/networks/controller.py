"""Step 2 at run time: the network that proposes shapes for windows of the residual."""

import numpy as np
from numpy.typing import NDArray

from strokewise.kernels import kernels
from strokewise.networks.bundle import CONTROLLER, Bundle, Network

WINDOW_SHAPE = (kernels.FEATURE_PLANES, kernels.WINDOW_CELLS, kernels.WINDOW_CELLS)
WINDOW_LAYOUT = {
    "planes": ["residual", "second residual", "canvas", "outside"],
    "cells": kernels.WINDOW_CELLS,
}


class Controller(Network):
    """For a basis whose proposals have `width` numbers."""

    def __init__(self, bundle: Bundle, width: int) -> None:
        bundle.require_input(WINDOW_LAYOUT)
        super().__init__(bundle, CONTROLLER)
        self._width = width
        self.proposal_shape = self(np.zeros((2, *WINDOW_SHAPE), np.float32))[0].shape[1:]

    def __call__(self, batch: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        """Parameters, [windows, proposals, width], and alphas, [windows, proposals]."""
        outputs = super().__call__(batch)
        shapes = [output.shape for output in outputs]
        proposals = shapes[-1][1] if len(shapes[-1]) == 2 else -1
        if shapes != [(len(batch), proposals, self._width), (len(batch), proposals)]:
            raise self.failed(f"its output has the shape {shapes[0]}")
        return outputs
