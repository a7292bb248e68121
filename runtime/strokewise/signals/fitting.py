"""Fits and refits signals, in batches that are spread over threads."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.waves import PAPER_WAVES, natives
from strokewise.kernels import kernels
from strokewise.networks.signal_controller import shipped_controller
from strokewise.signals.choices import Choices
from strokewise.signals.decomposition import Decomposition
from strokewise.signals.passes import SignalSettings, raw_passes, run_passes
from strokewise.signals.signals import Normalised, as_rows, check_size, normalise, with_gaps
from strokewise.signals.timed.fitting import refit_series
from strokewise.support.errors import OptionError, SignalError
from strokewise.support.threads import Pool

# A batch's residuals and spectra stay in the second-level cache.
BATCH_SAMPLES = 24_000


def fit_functions(signals: Any, settings: SignalSettings, pool: Pool) -> list[Decomposition]:
    rows = as_rows(signals)
    count, passes = min(settings.count, rows.shape[1]), settings.passes
    check_size(count, rows.shape[1])
    given = settings.bases or PAPER_WAVES
    raw, sparsity = settings.effort == "raw", settings.sparsity
    if raw and set(given) != set(PAPER_WAVES):
        raise OptionError("effort 'raw' is the paper's task, which has its five bases")
    choices = Choices(given, count)

    def fit(normalised: Normalised, _: slice) -> list[Decomposition]:
        if raw:
            found = raw_passes(normalised.values, shipped_controller(), count, passes)
            batch = kernels.SignalBatch(normalised.values, 0)
            for index, table in enumerate(np.hstack(list(found))):
                batch.add(index, table[table[:, 3] != 0])
        else:
            batch = run_passes(normalised.values, choices, replace(settings, count=count))
        batch.tidy()
        if choices.variants:  # They were perhaps scored on a generator, so the real ones are drawn.
            real = [choices.with_real(each) for each in _results(batch, normalised)]
            return _refitted(real, normalised, sparsity)
        if sparsity or not raw:
            batch.refit(sparsity)
        return _results(batch, normalised)

    return _in_batches(rows, fit, pool)


def refit_functions(
    decompositions: Sequence[Decomposition], signals: Any, sparsity: float, pool: Pool
) -> list[Decomposition]:
    is_timed = [decomposition.times is not None for decomposition in decompositions]
    if any(is_timed) and not all(is_timed):
        raise OptionError("refit decompositions that have times apart from those that have none")
    rows = with_gaps(signals) if all(is_timed) else as_rows(signals)
    if len(rows) != len(decompositions):
        raise OptionError(
            f"there are {len(decompositions)} decompositions, but {len(rows)} signals"
        )
    for decomposition in decompositions:
        check_size(len(decomposition), rows.shape[1])
        if decomposition.length != rows.shape[1]:
            raise SignalError(
                f"a decomposition has {decomposition.length} samples, its signal {rows.shape[1]}"
            )
    if all(is_timed):
        return list(
            pool.map(lambda i: refit_series(decompositions[i], rows, i, sparsity), range(len(rows)))
        )
    return _in_batches(
        rows, lambda each, part: _refitted(decompositions[part], each, sparsity), pool
    )


def _refitted(
    decompositions: Sequence[Decomposition], normalised: Normalised, sparsity: float
) -> list[Decomposition]:
    refitted = []
    for index, decomposition in enumerate(decompositions):
        signal = Normalised._make(array[index : index + 1] for array in normalised)
        batch = kernels.SignalBatch(signal.values, 0, natives(decomposition.bases))
        batch.add(0, decomposition.table * (1, 1, 1, 0))  # The new signal may be on any scale.
        batch.refit(sparsity)
        refitted.append(dataclasses.replace(_results(batch, signal)[0], bases=decomposition.bases))
    return refitted


def _results(batch: kernels.SignalBatch, normalised: Normalised) -> list[Decomposition]:
    terms, counts, offsets, errors = batch.results()
    terms[..., 3] *= normalised.scales[:, None]
    offsets = normalised.centres + normalised.scales * offsets
    errors = normalised.scales * errors
    length = normalised.values.shape[1]
    rows = zip(terms, counts, offsets.tolist(), errors.tolist(), strict=True)
    return [Decomposition(length, offset, table[:n], error) for table, n, offset, error in rows]


def _in_batches(
    rows: NDArray[Any], work: Callable[[Normalised, slice], list[Decomposition]], pool: Pool
) -> list[Decomposition]:
    size = max(1, min(BATCH_SAMPLES // rows.shape[1], 256))

    def run(first: int) -> list[Decomposition]:
        part = slice(first, first + size)
        return work(normalise(rows[part], first), part)

    firsts = range(0, len(rows), size)
    batches = pool.map(run, firsts)
    return [decomposition for batch in batches for decomposition in batch]
