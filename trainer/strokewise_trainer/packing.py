"""Learns the packed format's tables: python -m strokewise_trainer.packing FOLDER

It packs views of the images, counts the symbols, fits the tables to those, and starts again. The
tables that it prints would make a new version of the format: those of version 1 cannot change.
"""

import argparse
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.options import pack_settings
from strokewise.support.monitor import Monitor
from strokewise.support.threads import Pool, shared_pool
from strokewise.tasks.pack import best_attempt
from strokewise_trainer.shapes.pictures import random_view, read_pictures

# As in csrc/pack/tables.hpp. A backslash would need an escape in every language.
ZERO, WEIGHT_OF_USE = ord('"'), 256
ROOTS = np.array([code - ZERO for code in range(ZERO + 1, 127) if chr(code) != "\\"])
# Small budgets come more often, since a bit of their header is a larger share of them.
BUDGETS = np.concatenate([np.geomspace(16, 64, 15), np.geomspace(64, 400, 19), [500, 800, 1500]])
VIEW_PIXELS, SWEEPS = 50_000, 50
# Every symbol stays within reach, or the search would never learn that it is useful.
SPREAD_SHARE = 0.04

_log_gamma = np.vectorize(math.lgamma)


def fitted_table(uses: NDArray[np.int_]) -> str:
    """The weights of the Dirichlet prior that codes those pictures' symbols in the fewest bits."""
    totals = uses.sum(axis=0) + 0.5
    shares = (1 - SPREAD_SHARE) * totals / totals.sum() + SPREAD_SHARE / len(totals)

    def likelihood(strength: float) -> float:
        each = _log_gamma(strength * shares + uses) - _log_gamma(strength * shares)
        whole = _log_gamma(strength + uses.sum(axis=1)) - math.lgamma(strength)
        return float(each.sum() - whole.sum())

    strongest = ROOTS[-1] ** 2 / WEIGHT_OF_USE / shares.max()
    strength = max(np.geomspace(strongest, 2, 24), key=lambda s: round(likelihood(s), 3))
    roots = np.sqrt(WEIGHT_OF_USE * strength * shares)
    return "".join(map(chr, ZERO + ROOTS[abs(roots[:, None] - ROOTS).argmin(axis=1)]))


def learned(views: Sequence[Target], tables: str) -> tuple[str, float]:
    """Better tables, and the mean error with the given ones."""

    def pack(number: int) -> tuple[float, list[list[int]]]:
        settings = pack_settings({"max_bytes": round(BUDGETS[number % len(BUDGETS)])})
        settings = replace(settings, tables=tables, effort=settings.effort._replace(sweeps=SWEEPS))
        return best_attempt(views[number], settings, Pool(1), Monitor())[1:]

    errors, uses = zip(*shared_pool().map(pack, range(len(views))), strict=True)
    words = (fitted_table(np.array(table)) for table in zip(*uses, strict=True))
    return " ".join(words), float(255 * np.sqrt(np.divide(errors, 3)).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--views", type=int, default=740)
    arguments = parser.parse_args()
    pictures, rng = read_pictures(arguments.images, 0)[0], np.random.default_rng(0)
    views = [random_view(pictures, VIEW_PIXELS, rng) for _ in range(arguments.views)]
    tables = kernels.PACKING_TABLES
    for _ in range(arguments.rounds):
        tables, error = learned(views, tables)
        print(f"error {error:.3f}; next: {tables}", flush=True)


if __name__ == "__main__":
    main()
