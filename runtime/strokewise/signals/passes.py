"""Step 3 for signals: the residual passes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.custom.wave import Wave
from strokewise.kernels import kernels
from strokewise.networks.signal_controller import PROPOSED, find_anchors
from strokewise.signals.choices import Choices

Propose = Callable[[NDArray[np.float32]], list[NDArray[np.float32]]]
Draw = Callable[[NDArray[np.float64], NDArray[Any]], NDArray[np.float64]]

# The first step of polishing, as a share of a term's width or of a quarter of its period.
PLACING_STEP, SWEEP_STEP, LAST_STEP = 0.05, 0.04, 0.015
MOST_PASSES = 100  # Each costs an FFT, so past this they place more terms instead.
# Added to a term's energy, so that one that hardly varies gets no huge amplitude.
NORM_PRIOR = 0.1
# The paper's controller emits five terms a pass.
RAW_TERMS_PER_PASS = 5


@dataclass(frozen=True)
class Effort:
    terms_per_pass: float
    rivals: int = 1
    """How many proposals are polished before one is chosen."""
    placing_trials: int = 0
    sweep_trials: int = 0
    early_sweeps: int = 0
    """Sweeps between passes. What they clear from the residual costs no terms later."""
    sweeps: int = 0
    surplus: int = 0
    """Terms that are placed beyond the count, before the least useful are removed."""
    exchanges: int = 0
    """Rounds in which new terms take the places of the least useful."""


EFFORTS = {
    "oneshot": Effort(terms_per_pass=2.5),
    "fast": Effort(terms_per_pass=2.5, placing_trials=3, sweep_trials=3, early_sweeps=1, sweeps=1),
    "normal": Effort(
        terms_per_pass=2, placing_trials=2, sweep_trials=4, early_sweeps=2, sweeps=1, surplus=1
    ),
    "best": Effort(
        terms_per_pass=1,
        rivals=5,
        placing_trials=7,
        sweep_trials=6,
        early_sweeps=12,
        sweeps=3,
        exchanges=6,
    ),
}


@dataclass(frozen=True)
class SignalSettings:
    """The options of those names."""

    count: int
    bases: Sequence[str | Wave] | None
    effort: str
    passes: int | None
    sparsity: float
    seed: int


def run_passes(
    signals: NDArray[np.float32], choices: Choices, settings: SignalSettings
) -> kernels.SignalBatch:
    effort, count, passes = EFFORTS[settings.effort], settings.count, settings.passes
    batch, rng = choices.new_batch(signals, settings.seed), np.random.default_rng(settings.seed)

    def place(total: int) -> None:
        proposals = choices.propose(find_anchors(batch, signals.shape[1]), rng)
        batch.place(*proposals, total, effort.rivals, effort.placing_trials, PLACING_STEP)
        batch.sweep(0, 0)

    most = count + effort.surplus
    passes = min(passes or min(math.ceil(most / effort.terms_per_pass), MOST_PASSES), count)
    for done in range(1, passes + 1):
        place(most * done // passes)
        stages = effort.early_sweeps + 1
        if done < passes and done * stages // passes > (done - 1) * stages // passes:
            batch.sweep(effort.sweep_trials, SWEEP_STEP)
    # A pass has only so many proposals, so few passes can leave a large count unmet.
    for _ in range(math.ceil(count / 2)):
        if batch.term_count() < count * len(signals):
            place(count)
    if effort.surplus:
        batch.sweep(effort.sweep_trials, SWEEP_STEP)
        batch.prune(count)
    for exchange in range(effort.exchanges):
        place(count + 1 + exchange % 3)
        for _ in range(2):
            batch.sweep(effort.sweep_trials, SWEEP_STEP)
        batch.prune(count)
    for _ in range(effort.sweeps):
        batch.sweep(effort.sweep_trials, LAST_STEP)
    return batch


def raw_passes(
    signals: NDArray[np.float32],
    propose: Propose,
    count: int,
    passes: int | None = None,
    draw: Draw = kernels.evaluate,
) -> Iterator[NDArray[np.float64]]:
    """Yields each pass's terms, [N, terms, 4], as the controller gives them: none is scored.

    As in training, an amplitude is the term's alpha times its correlation with the residual.
    """
    residuals, length = signals.astype(np.float64), signals.shape[1]
    passes = min(passes or math.ceil(count / RAW_TERMS_PER_PASS), count)
    passes = max(passes, math.ceil(count / len(PROPOSED)))
    for done in range(passes):
        quota = count * (done + 1) // passes - count * done // passes
        batch = kernels.SignalBatch(residuals, 0)
        params, alphas = propose(find_anchors(batch, length))
        chosen = np.argsort(-alphas, axis=1, kind="stable")[:, :quota]
        rows = np.arange(len(signals))[:, None]
        terms = np.dstack([np.take(PROPOSED, chosen), params[rows, chosen], np.ones(chosen.shape)])
        drawn = draw(terms.reshape(-1, 1, 4), np.arange(length)).reshape(-1, quota, length)
        drawn -= drawn.mean(axis=2, keepdims=True)
        correlations = (drawn * residuals[:, None]).sum(axis=2)
        terms[..., 3] = alphas[rows, chosen] * correlations / (np.square(drawn).sum(2) + NORM_PRIOR)
        residuals -= (terms[..., 3:] * drawn).sum(axis=1)
        yield terms
