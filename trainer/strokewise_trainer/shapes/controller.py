"""Step 2: a network that looks at a window and proposes one shape for each 4x4 patch of it."""

import math

import torch
from torch import Tensor, nn

from strokewise.kernels import kernels
from strokewise_trainer.quantise import quantise, to_alphas
from strokewise_trainer.shapes.black_box import BlackBox

ANCHORS_ACROSS = 4
# How far a shape's centre may leave its anchor: a little past the patch. More makes duplicates.
REACH = 0.3
START_RADIUS = 0.35
# How far a stroke's middle may leave its chord, as a share of half its length.
LARGEST_BEND = 0.5
# Wider layers lower the error by less than the same time spent on polishing does.
STEM_WIDTH, WIDTH, HEAD_WIDTH = 16, 32, 48


def _convolution(inputs: int, outputs: int, size: int, stride: int, padding: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def arctangent(ratio: Tensor) -> Tensor:
    """To 0.03 degrees. ONNX Runtime's CUDA provider has no Atan, and would run it on the host."""
    return 1.5704 * ratio / (0.628 + (0.8824 + ratio * ratio).sqrt())


class Trunk(nn.Module):
    """Features, [N, planes, 16, 16], to each anchor's centre, `outputs` free values and alpha."""

    anchors: Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.sizes = [2, outputs, 1]
        self.stem = nn.Sequential(
            _convolution(kernels.FEATURE_PLANES, STEM_WIDTH, 4, 2, 1),
            _convolution(STEM_WIDTH, WIDTH, 2, 2, 0),
        )
        self.context = _convolution(WIDTH, WIDTH, 3, 1, 1)
        self.position = nn.Parameter(torch.zeros(ANCHORS_ACROSS**2, WIDTH))
        output = nn.Linear(HEAD_WIDTH, sum(self.sizes))
        output.weight.data *= 0.1
        nn.init.zeros_(output.bias)
        self.head = nn.Sequential(
            nn.Linear(WIDTH, HEAD_WIDTH),
            nn.BatchNorm1d(HEAD_WIDTH),
            nn.ReLU(),
            nn.Linear(HEAD_WIDTH, HEAD_WIDTH),
            nn.BatchNorm1d(HEAD_WIDTH),
            nn.ReLU(),
            output,
        )

        middles = (torch.arange(ANCHORS_ACROSS) + 0.5) * 2 / ANCHORS_ACROSS - 1
        anchors = torch.stack(torch.meshgrid(middles, middles, indexing="xy"), -1)
        self.register_buffer("anchors", anchors.reshape(-1, 2))

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if self.training:
            windows = windows.contiguous(memory_format=torch.channels_last)
        patches = self.stem(windows)
        patches = (patches + self.context(patches)).flatten(2).transpose(1, 2) + self.position
        raw = self.head(patches.reshape(-1, WIDTH)).reshape(-1, ANCHORS_ACROSS**2, sum(self.sizes))
        shift, free, weight = raw.split(self.sizes, -1)
        return (
            self.anchors + REACH * shift.tanh(),
            free,
            to_alphas(weight.flatten(1), self.training),
        )


class Controller(nn.Module):
    """Features to parameters, [N, 16, P], and alphas, [N, 16]."""

    start: Tensor
    low: Tensor
    high: Tensor
    steps: Tensor

    def __init__(self, black_box: BlackBox) -> None:
        super().__init__()
        self.kinds, self.form = black_box.basis.kinds, black_box.basis.form
        self.points = self.kinds.count("x")
        self.trunk = Trunk(len(self.kinds) - (0 if self.form == "corners" else 2))
        turns = (torch.arange(self.points) / self.points + 5 / 8) * 2 * math.pi
        # Repeated for each anchor, since ONNX Runtime is slow to broadcast a short last axis.
        low, high, steps = (
            t.repeat(ANCHORS_ACROSS**2) for t in (*black_box.limits, black_box.steps)
        )
        self.register_buffer(
            "start",
            START_RADIUS
            * torch.stack([turns.cos(), turns.sin()], 1).flatten().repeat(ANCHORS_ACROSS**2, 1),
        )
        self.register_buffer("low", low)
        self.register_buffer("high", high)
        self.register_buffer("steps", steps)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        centres, free, alphas = self.trunk(windows)
        params = self._params(centres, free).flatten(1).clamp(self.low, self.high)
        params = quantise(params, self.steps, self.training)
        return params.unflatten(1, (ANCHORS_ACROSS**2, len(self.kinds))), alphas

    def _params(self, centres: Tensor, free: Tensor) -> Tensor:
        if self.form == "corners":
            # The corners are offsets from their own mean, which is put at the centre.
            repeat = torch.eye(2, device=free.device).repeat(1, self.points)
            recentre = (
                torch.eye(2 * self.points, device=free.device) - repeat.T @ repeat / self.points
            )
            return free @ recentre + centres @ repeat + self.start
        if self.form == "disc":
            return torch.cat([centres, START_RADIUS * free.exp()], -1)
        # One vector gives the elongation and twice the angle, so a half turn is not a jump.
        size, across, down = free[..., :3].split(1, -1)
        elongation = (across * across + down * down + 1e-4).sqrt()
        longer, shorter = (START_RADIUS * (size + e).exp() for e in (elongation, -elongation))
        radians = arctangent(down / (elongation + across))
        if self.form == "turned":
            return torch.cat([centres, longer, shorter, radians * (180 / math.pi)], -1)
        # A spine. Its middle is at the centre, and it bends towards any third point.
        reach = longer * torch.cat([radians.cos(), radians.sin()], -1)
        if self.points == 2:
            return torch.cat([centres - reach, centres + reach, shorter], -1)
        bend = LARGEST_BEND * longer * free[..., 3:].tanh()
        return torch.cat(
            [centres - bend - reach, centres + bend, centres - bend + reach, shorter], -1
        )
