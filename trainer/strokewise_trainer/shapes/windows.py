"""Training examples: the windows that the engine meets when it fits with this controller."""

import dataclasses

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from strokewise.backends.cpu import ONE_THREAD, on_cpu
from strokewise.backends.protocol import Batch, Propose
from strokewise.bases.descriptor import Descriptor
from strokewise.fitting.efforts import Effort
from strokewise.fitting.passes import fit_whole
from strokewise.fitting.proposers import RandomProposer
from strokewise.fitting.settings import Context, Settings
from strokewise.support.errors import ImageError
from strokewise.support.monitor import Monitor
from strokewise_trainer.shapes.black_box import join_patch
from strokewise_trainer.shapes.pictures import random_view

IMAGES_AT_ONCE = 6
# The fits to learn from: commands, pixels for each command, blend, and how often.
FITS = [
    (50, 300, "over", 0.2),
    (100, 150, "over", 0.55),
    (300, 60, "over", 0.08),
    (100, 150, "add", 0.1),
    (400, 10, "add", 0.04),
    (400, 10, "over", 0.03),
]
# Unpolished shapes leave the rougher residuals that `raw` meets.
POLISHED = Effort("polished", passes=6, windows_per_command=0.6, placing_trials=9)
UNPOLISHED = Effort("unpolished", passes=8, windows_per_command=1)
UNPOLISHED_SHARE = 0.35


class _Recorder:
    """Proposes with the controller as it is now, or at random before it has learned anything."""

    def __init__(self, basis: Descriptor, controller: nn.Module | None) -> None:
        self.basis, self.controller = basis, controller
        self.features: list[Tensor] = []
        self.moments: list[Tensor] = []

    def propose(self, batch: Batch, run_controller: Propose) -> None:
        native = on_cpu(batch)
        features = torch.from_numpy(native.features())
        views = (torch.from_numpy(native.moments(wide)) for wide in (False, True))
        self.features.append(features)
        self.moments.append(join_patch(*views))
        if self.controller is None:
            RandomProposer(self.basis).propose(batch, run_controller)
        else:
            params, _ = self.controller(features.to(next(self.controller.parameters()).device))
            native.propose(self.basis.native, params.cpu().numpy())


@torch.no_grad()
def collect_windows(
    basis: Descriptor,
    controller: nn.Module | None,
    pictures: list[Image.Image],
    count: int,
    rng: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    """At least `count` windows: their features, and their moments for the losses."""
    recorder = _Recorder(basis, controller)
    fruitless = 0
    while (before := sum(map(len, recorder.features))) < count:
        commands, pixels, blend, _ = FITS[rng.choice(len(FITS), p=[fit[-1] for fit in FITS])]
        effort = UNPOLISHED if rng.random() < UNPOLISHED_SHARE else POLISHED
        effort = dataclasses.replace(effort, placing_pixels=pixels, sweeps=0)
        targets = [random_view(pictures, commands * pixels, rng) for _ in range(IMAGES_AT_ONCE)]
        settings = Settings((recorder,), effort, commands, blend, int(rng.integers(2**63)))
        fit_whole(targets, Context(settings, ONE_THREAD, Monitor()))
        fruitless = fruitless + 1 if sum(map(len, recorder.features)) == before else 0
        if fruitless == 20:
            raise ImageError("the images are of one colour, so there is nothing to learn from them")
    return torch.cat(recorder.features), torch.cat(recorder.moments)
