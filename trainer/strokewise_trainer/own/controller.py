"""Step 2 for a user's basis: each anchor proposes a pose, and one of a few variants."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from strokewise_trainer.quantise import quantise
from strokewise_trainer.shapes.controller import Trunk

START_SIZE, SIZES = 0.9, (1 / 8, 3.0)
STEP, DEGREE_STEP = 1 / 64, 0.5


class PoseController(nn.Module):
    """Features to parameters, [N, 16, 5], and alphas, [N, 16]. `offered` are variants' numbers."""

    offered: Tensor

    def __init__(self, offered: list[int], rotate: bool) -> None:
        super().__init__()
        self.rotate = rotate
        self.trunk = Trunk(3 + len(offered))
        self.register_buffer("offered", torch.tensor(offered, dtype=torch.float32))

    def propose(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Poses, [N, 16, 4], one-hot choices among the offered variants, and alphas."""
        centres, form, alphas = self.trunk(windows)
        size, across, down, logits = form.split([1, 1, 1, len(self.offered)], -1)
        length = (across * across + down * down + 1e-4).sqrt()
        # Near a half turn, the sum would round to zero.
        degrees = (down / (length + across).clamp(min=1e-4)).atan() * (360 / math.pi * self.rotate)
        lengths = torch.cat([centres, (START_SIZE * size.clamp(max=4).exp()).clamp(*SIZES)], -1)
        poses = [
            quantise(lengths, STEP, self.training),
            quantise(degrees, DEGREE_STEP, self.training),
        ]
        choices = functional.one_hot(logits.argmax(-1), len(self.offered)).float()
        if self.training and len(self.offered) > 1:
            # A choice is the most likely variant, and its gradient that of the odds.
            odds = logits.softmax(-1)
            choices = choices + odds - odds.detach()
        return torch.cat(poses, -1), choices, alphas

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        poses, choices, alphas = self.propose(windows)
        return torch.cat([poses, choices @ self.offered[:, None]], -1), alphas
