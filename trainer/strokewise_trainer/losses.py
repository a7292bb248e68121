"""The controller's loss, for images and signals alike."""

import torch
from torch import Tensor

# The engine uses the best few proposals, so they get most of the gradient.
BEST_FEW, BEST_SHARE = 3, 0.85
# Under 1, so that examples with small gains also count.
GAIN_POWER = 0.8
# The paper's loss keeps proposals apart, which helps. More of it weakens the best proposal.
SUM_WEIGHT = 0.3


def controller_loss(
    gains: Tensor, after_sum: Tensor, before: Tensor, alphas: Tensor, parsimony: float
) -> Tensor:
    """A loss for selected proposals, plus the paper's own: the L2 error of their weighted sum.

    `gains`, [N, proposals], is the squared error that each removes alone. `before` and `after_sum`,
    [N], are the squared errors with none of them and with all.
    """
    shares = (gains.clamp(min=0) / before[:, None] + 0.003) ** GAIN_POWER
    selection = torch.lerp(shares.mean(), shares.topk(BEST_FEW).values.mean(), BEST_SHARE)
    return SUM_WEIGHT * ((after_sum / before).mean() + parsimony * alphas.mean()) - selection
