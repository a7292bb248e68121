"""The bases of one fit of signals: what proposes their terms, and what they are scored on."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.waves import PERIODIC, RAMP, WAVES, natives
from strokewise.custom.names import find_code
from strokewise.custom.parameters import nearest
from strokewise.custom.scoring import affordable, generate
from strokewise.custom.wave import Wave
from strokewise.kernels import kernels
from strokewise.networks.bundle import Bundle
from strokewise.networks.signal_controller import (
    PROPOSED,
    RAMP_BUNDLE,
    SignalController,
    shipped_controller,
)
from strokewise.signals.decomposition import Decomposition
from strokewise.support.errors import OptionError

Anchors = NDArray[np.float32]
Proposals = tuple[list[int], NDArray[np.float32]]  # Bases, [K], and scales and shifts, [N, K, 2].
Source = Callable[[Anchors, np.random.Generator], Proposals]

# For each anchor, where a wave has no controller.
RANDOM_PROPOSALS = 48
# A wave's strongest peak may be a harmonic, and its strongest stretch a part of it.
MULTIPLES = (1, 1, 1, 1, 2, 2, 3, 4)
ALTERNATIVES = 4  # The likest variants. Each costs a score in every sweep.


class Choices:
    def __init__(self, given: Sequence[str | Wave], count: int) -> None:
        self.allowed = [WAVES.index(each) for each in given if each in WAVES]
        papers = [number for number in self.allowed if number != RAMP]
        self.alternatives = [
            [other for other in papers if other != number and PERIODIC[other] == PERIODIC[number]]
            for number in range(RAMP)
        ] + [[]]
        self.variants: list[tuple[Wave, int]] = []  # What the numbers after the built-in ones mean.
        self.scored_on: list[tuple[NDArray[np.float32], bool]] = []
        self._sources: list[Source] = [_built_in(papers)] if papers else []
        if RAMP in self.allowed:
            self._sources.append(_ramps)
        waves = [
            each if isinstance(each, Wave) else _find(each) for each in given if each not in WAVES
        ]
        names = [wave.name for wave in waves] + [WAVES[RAMP]] * (RAMP in self.allowed)
        if len(set(names)) < len(names):
            raise OptionError("two bases have the same name")
        for wave in waves:
            self._add(wave, count)

    def new_batch(self, signals: NDArray[np.float32], seed: int) -> kernels.SignalBatch:
        return kernels.SignalBatch(signals, seed, self.scored_on, self.alternatives)

    def propose(self, anchors: Anchors, rng: np.random.Generator) -> Proposals:
        numbers, params = zip(*(source(anchors, rng) for source in self._sources), strict=True)
        joined = np.hstack(params) if len(params) > 1 else params[0]
        return [number for part in numbers for number in part], joined

    def with_real(self, decomposition: Decomposition) -> Decomposition:
        """With the real samples of the users' variants that it has, and numbered by those."""
        table = decomposition.table.copy()
        own = table[:, 0] >= len(WAVES)
        used, places = np.unique(table[own, 0].astype(int), return_inverse=True)
        table[own, 0] = len(WAVES) + places
        variants = (self.variants[number - len(WAVES)] for number in used)
        bases = tuple(wave.sampled(index) for wave, index in variants)
        return dataclasses.replace(decomposition, table=table, bases=bases)

    def _add(self, wave: Wave, count: int) -> None:
        first, bundle = len(WAVES) + len(self.variants), None
        if wave.bundle is not None:
            bundle = Bundle(Path(wave.bundle))
            trained_for = bundle.description.get("function"), bundle.description.get("periodic")
            if trained_for != (wave.grid.describe(), wave.periodic):
                raise bundle.damaged(f"it was not trained for the parameters of {wave.name!r}")
        if bundle is not None and not wave.is_compiled:
            tables = generate(wave, bundle, 1)
        else:
            real = natives([wave.sampled(index) for index in range(affordable(wave, count))])
            tables = np.array([samples for samples, _ in real])
        self.variants += [(wave, index) for index in range(len(tables))]
        self.scored_on += [(samples, wave.periodic) for samples in tables]
        self.alternatives += [[first + i for i in near[:ALTERNATIVES]] for near in nearest(tables)]
        source = _trained(bundle, first, len(wave)) if bundle else _random(wave, first, len(tables))
        self._sources.append(source)


def _find(name: str) -> Wave:
    wave = find_code(name, Wave)
    if wave is None:
        raise OptionError(
            f"unknown basis {name!r}; use one of {', '.join(WAVES)} or module:function"
        )
    return wave


def _built_in(allowed: list[int]) -> Source:
    controller, wanted = shipped_controller(), np.isin(PROPOSED, allowed)
    numbers = np.compress(wanted, PROPOSED).tolist()
    columns = slice(None) if wanted.all() else wanted
    return lambda anchors, _: (numbers, controller(anchors)[0][:, columns])


def _ramps(anchors: Anchors, _: np.random.Generator) -> Proposals:
    params = shipped_controller(RAMP_BUNDLE)(anchors)[0]
    line = params[:, :1] * np.array([1, 0], np.float32)  # The controller proposes only bends.
    return [RAMP] * (1 + params.shape[1]), np.hstack([line, params])


def _trained(bundle: Bundle, first: int, variants: int) -> Source:
    controller, offered = SignalController(bundle), bundle.description.get("proposals")
    if not isinstance(offered, list) or not all(index in range(variants) for index in offered):
        raise bundle.damaged("its list of proposals is damaged")
    numbers = [first + int(index) for index in offered]
    return lambda anchors, _: (numbers, controller(anchors)[0])


def _random(wave: Wave, first: int, variants: int) -> Source:
    def propose(anchors: Anchors, rng: np.random.Generator) -> Proposals:
        peaks, stretches = np.split(anchors, [kernels.PEAK_ANCHORS], axis=1)
        rows = (peaks if wave.periodic else stretches).repeat(RANDOM_PROPOSALS, axis=1)
        count = rows.shape[1]
        scales = rows[..., 0] * rng.choice(MULTIPLES, count)
        if not wave.periodic:
            scales *= rng.uniform(1, 2.5, count)
        params = np.stack([scales, rows[..., 1] - scales * rng.random(count)], axis=-1)
        numbers = first + rng.integers(variants, size=count)
        return np.ravel(numbers).tolist(), params.astype(np.float32)

    return propose
