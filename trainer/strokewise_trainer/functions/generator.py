"""Step 1 for signals: a generator for each basis, learned from its samples alone."""

import torch
from torch import Tensor, nn

from strokewise.bases.waves import PERIODIC, WAVES
from strokewise_trainer.functions.signals import LENGTH

# A jump becomes a ramp one knot wide. Fewer knots blur it, and more leave few samples on the ramp
# to carry a gradient.
KNOTS_PER_UNIT = 64
# A basis that is not periodic is learned this far either side of zero.
EXTENT = 4
KNOTS = 2 * EXTENT * KNOTS_PER_UNIT + 2


class Generators(nn.Module):
    """Bases, scales and shifts, [..., 3], to samples, [..., length].

    Each generator is one layer of hat-shaped units over u = (t - shift) / scale. A network from
    scale and shift to every sample, as in the paper, fits one length and blurs short periods.
    """

    periodic: Tensor

    def __init__(self, names: list[str]) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(len(names) * KNOTS))
        flags = [float(PERIODIC[WAVES.index(name)]) for name in names]
        self.register_buffer("periodic", torch.tensor(flags))

    def forward(self, terms: Tensor, length: int = LENGTH) -> Tensor:
        bases, scales, shifts = terms.split(1, -1)
        u = (torch.arange(length, device=terms.device) - shifts) / scales
        u = u - u.detach().floor() * self.periodic[bases.long()]
        knots = (u.clamp(-EXTENT, EXTENT) + EXTENT) * KNOTS_PER_UNIT
        lower = knots.detach().floor()
        index = (lower + bases.detach() * KNOTS).long()
        # A period's last knot is its first, so that a jump between periods has a gradient too.
        last = (EXTENT + 1) * KNOTS_PER_UNIT
        following = torch.arange(1, len(self.weights) + 1, device=terms.device)
        following = following.reshape(-1, KNOTS) - KNOTS_PER_UNIT * torch.outer(
            self.periodic.long(), (following[:KNOTS] == last).long()
        )
        rises = self.weights[following.flatten() % len(self.weights)] - self.weights
        samples: Tensor = self.weights[index] + (knots - lower) * rises[index]
        return samples
