"""Step 2 for signals: at each anchor, a network that proposes terms near it."""

import torch
from torch import Tensor, nn

from strokewise.kernels import kernels
from strokewise.networks.signal_controller import PEAK_PROPOSALS, STRETCH_PROPOSALS
from strokewise_trainer.quantise import quantise, to_alphas

WIDTH = 64
# Of a change to an anchor: in cycles for a peak, and in widths for a stretch.
STEP = 1 / 512
# The most that a proposal's number of cycles may differ from its peak's.
MOST_CYCLES = 0.6


def head(proposals: int) -> nn.Module:
    output = nn.Linear(WIDTH, 3 * proposals)
    output.weight.data *= 0.05
    nn.init.zeros_(output.bias)
    return nn.Sequential(
        nn.Linear(kernels.ANCHOR_FEATURES, WIDTH),
        nn.BatchNorm1d(WIDTH),
        nn.ReLU(),
        nn.Linear(WIDTH, WIDTH),
        nn.BatchNorm1d(WIDTH),
        nn.ReLU(),
        output,
    )


def changes(network: nn.Module, anchors: Tensor, training: bool) -> tuple[Tensor, ...]:
    """Each anchor's scale and position, and its proposals' changes to them and weights."""
    scale, position, features = anchors.split([1, 1, kernels.ANCHOR_FEATURES], -1)
    raw = network(features.flatten(0, 1)).unflatten(0, (-1, anchors.shape[1]))
    return scale, position, *quantise(raw, STEP, training).chunk(3, -1)


def adjusted(period: Tensor, cycles: Tensor, peaks: Tensor) -> Tensor:
    """The period with a change to its count of cycles, which a peak's first feature gives."""
    return period / (1 + MOST_CYCLES * cycles.tanh() * peaks[..., 2:3].clamp(max=4) / 4)


class Controller(nn.Module):
    """Anchors, [N, 8, 2 + features], to scales and shifts, [N, 24, 2], and alphas, [N, 24]."""

    phases: Tensor
    widths: Tensor
    lefts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.peaks, self.stretches = head(len(PEAK_PROPOSALS)), head(len(STRETCH_PROPOSALS))
        # Where each proposal starts. A bump's scale is about half its width, and a pulse's shift
        # is its left edge.
        self.register_buffer("phases", torch.tensor([0, 0, 0, 0.5]))
        self.register_buffer("widths", torch.tensor([0.5, 1]))
        self.register_buffer("lefts", torch.tensor([0, 0.5]))

    def forward(self, anchors: Tensor) -> tuple[Tensor, Tensor]:
        peaks, stretches = anchors.split([kernels.PEAK_ANCHORS, kernels.STRETCH_ANCHORS], 1)

        period, start, cycles, phase, peak_weights = changes(self.peaks, peaks, self.training)
        periods = adjusted(period, cycles, peaks)
        starts = start + periods * (0.25 * phase + self.phases)

        width, centre, growth, slide, stretch_weights = changes(
            self.stretches, stretches, self.training
        )
        widths = width * self.widths * growth.clamp(-2, 2).exp()
        shifts = centre + 0.5 * width * slide - self.lefts * widths

        def joined(periodic: Tensor, local: Tensor) -> Tensor:
            return torch.cat([periodic.flatten(1), local.flatten(1)], 1)

        params = torch.stack([joined(periods, widths), joined(starts, shifts)], -1)
        return params, to_alphas(joined(peak_weights, stretch_weights), self.training)
