"""Step 2 at run time: what proposes shapes for the windows of a pass."""

from dataclasses import dataclass
from typing import Protocol

from strokewise.backends.cpu import on_cpu
from strokewise.backends.protocol import Batch, Propose
from strokewise.bases.descriptor import Descriptor
from strokewise.custom.basis import Basis
from strokewise.custom.names import choose
from strokewise.custom.scoring import stand_in_for
from strokewise.kernels import kernels
from strokewise.networks.controller import Controller

# For each window, where a basis has no controller. More cost time and win little after polishing.
UNTRAINED_PROPOSALS = 48


class Proposer(Protocol):
    @property
    def basis(self) -> Descriptor: ...
    def propose(self, batch: Batch, run_controller: Propose) -> None: ...


@dataclass(frozen=True)
class TrainedProposer:
    basis: Descriptor
    controller: Controller

    def propose(self, batch: Batch, run_controller: Propose) -> None:
        run_controller(self.basis, self.controller)


@dataclass(frozen=True)
class RandomProposer:
    """Stands in for a controller before one is trained, and is what a controller must beat."""

    basis: Descriptor
    per_window: int = 64
    keep: int = 10
    """How many of a window's best go on to compete with the other windows'."""
    sampler: tuple[float, float, float, float] = (0.7, 0.2, 1.1, 0.2)
    """As csrc/propose/proposals.hpp has it. These suit most bases on the training images."""

    def propose(self, batch: Batch, run_controller: Propose) -> None:
        sampler = kernels.Sampler(*self.sampler)
        on_cpu(batch).propose_random(self.basis.native, sampler, self.per_window, self.keep)


def proposer_for(given: str | Basis, count: int) -> Proposer:
    basis, controller = choose(given)
    if isinstance(basis, Basis):
        basis = stand_in_for(basis, controller.bundle if controller else None, count)
    if controller is None:
        return RandomProposer(basis, UNTRAINED_PROPOSALS)
    return TrainedProposer(basis, controller)
