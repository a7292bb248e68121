"""The training loop, for generators and controllers of any task."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from strokewise_trainer.checkpoint import Checkpoint
from strokewise_trainer.task import Examples

# Each round has fresh examples, and ends with validation and a checkpoint.
ROUND_STEPS = 400
WARM_UP = 0.03


@dataclass(frozen=True)
class Stage:
    name: str
    network: nn.Module
    steps: int
    batch_size: int
    learning_rate: float
    uses: float
    """How many times each example is drawn, on average."""
    examples: Callable[[int, np.random.Generator, bool], Examples]
    """Takes a count, a source of chance, and whether the network has had any training."""
    loss: Callable[[Examples], Tensor]
    validation: Examples


def train(stage: Stage, checkpoint: Checkpoint, seed: int, device: torch.device) -> None:
    """Trains the stage's network and then freezes it. A resumed run ends with the same weights."""
    network = stage.network
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), fused=True)
    done = 0
    if saved := checkpoint.stages.get(stage.name):
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["steps"]

    with tqdm(desc=stage.name, total=stage.steps, initial=done, disable=None) as bar:
        for first in range(done, stage.steps, ROUND_STEPS):
            steps = range(first, min(first + ROUND_STEPS, stage.steps))
            rng = np.random.default_rng([seed, zlib.crc32(stage.name.encode()), first])
            network.eval()
            count = int(len(steps) * stage.batch_size / stage.uses) + 1
            examples = [tensor.to(device) for tensor in stage.examples(count, rng, first > 0)]
            network.train()
            for step in steps:
                progress = (step + 0.5) / stage.steps
                rate = stage.learning_rate * min(progress / WARM_UP, 1 - progress)
                optimiser.param_groups[0]["lr"] = rate
                rows = torch.from_numpy(rng.integers(len(examples[0]), size=stage.batch_size))
                optimiser.zero_grad()
                torch.autograd.backward(stage.loss(tuple(tensor[rows] for tensor in examples)))
                # One overflow would turn every weight into NaN for the rest of the run.
                if nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True).isfinite():
                    optimiser.step()
                bar.update()
            network.eval()
            with torch.no_grad():
                bar.set_postfix(validation=f"{float(stage.loss(stage.validation)):.4f}")
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            checkpoint.save(stage.name, {**state, "steps": steps.stop})
    network.eval().requires_grad_(False)
