"""Fits and refits signals, in batches that are spread over threads."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.errors import OptionError, SignalError
from strokewise.functions.controller import shipped_controller
from strokewise.functions.decomposition import Decomposition
from strokewise.functions.passes import EFFORTS, raw_passes, run_passes
from strokewise.functions.signals import Normalised, as_rows, normalise
from strokewise.kernels import kernels
from strokewise.limits import MAX_TERM_SAMPLES
from strokewise.options import FunctionOptions
from strokewise.threads import map_in_order

# A batch's residuals and spectra stay in the second-level cache.
BATCH_SAMPLES = 24_000


def fit_functions(signals: Any, options: FunctionOptions, threads: int) -> list[Decomposition]:
    rows = as_rows(signals)
    count, passes = min(options["count"], rows.shape[1]), options["passes"]
    _check_size(count, rows.shape[1])
    controller = shipped_controller()

    def fit(normalised: Normalised, _: slice) -> kernels.SignalBatch:
        if options["effort"] == "raw":
            terms = np.hstack(list(raw_passes(normalised.values, controller, count, passes)))
            batch = _batch_of(normalised, [each[each[:, 3] != 0] for each in terms])
        else:
            effort = EFFORTS[options["effort"]]
            batch = run_passes(
                normalised.values, controller, effort, count, passes, options["seed"]
            )
        batch.tidy()
        if options["effort"] != "raw" or options["sparsity"]:
            batch.refit(options["sparsity"])
        return batch

    return _in_batches(rows, fit, threads)


def refit_functions(
    decompositions: Sequence[Decomposition], signals: Any, sparsity: float, threads: int
) -> list[Decomposition]:
    rows = as_rows(signals)
    if len(rows) != len(decompositions):
        raise OptionError(
            f"there are {len(decompositions)} decompositions, but {len(rows)} signals"
        )
    for decomposition in decompositions:
        _check_size(len(decomposition), rows.shape[1])
        if decomposition.length != rows.shape[1]:
            raise SignalError(
                f"a decomposition has {decomposition.length} samples, its signal {rows.shape[1]}"
            )

    def refit(normalised: Normalised, part: slice) -> kernels.SignalBatch:
        # Amplitudes start from zero, since the new signal may be on any scale.
        batch = _batch_of(normalised, [each.table * (1, 1, 1, 0) for each in decompositions[part]])
        batch.refit(sparsity)
        return batch

    return _in_batches(rows, refit, threads)


def _check_size(count: int, length: int) -> None:
    if count * length > MAX_TERM_SAMPLES:
        raise OptionError(
            f"{count:,} terms of {length:,} samples are too many; "
            f"their product can be at most {MAX_TERM_SAMPLES:,}"
        )


def _batch_of(normalised: Normalised, tables: list[NDArray[np.float64]]) -> kernels.SignalBatch:
    batch = kernels.SignalBatch(normalised.values, 0)
    for index, table in enumerate(tables):
        batch.add(index, table)
    return batch


def _in_batches(
    rows: NDArray[Any], work: Callable[[Normalised, slice], kernels.SignalBatch], threads: int
) -> list[Decomposition]:
    length = rows.shape[1]
    size = max(1, min(BATCH_SAMPLES // length, 256))

    def run(first: int) -> list[Decomposition]:
        part = slice(first, first + size)
        normalised = normalise(rows[part], first)
        terms, counts, offsets, errors = work(normalised, part).results()
        terms[..., 3] *= normalised.scales[:, None]
        offsets = normalised.centres + normalised.scales * offsets
        errors = normalised.scales * errors
        return [
            Decomposition(length, offset, table[:count], error)
            for table, count, offset, error in zip(
                terms, counts, offsets.tolist(), errors.tolist(), strict=True
            )
        ]

    firsts = range(0, len(rows), size)
    batches = map_in_order(run, firsts, max(1, min(threads, len(firsts))))
    return [decomposition for batch in batches for decomposition in batch]
