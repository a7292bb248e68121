"""The C++ kernels. The AVX2 build has the same interface."""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Bytes = NDArray[np.uint8]
_Array = NDArray[Any]

MAX_PARAMS: int
WINDOW_CELLS: int
FEATURE_PLANES: int
LEAST_ALPHA: float

class Blend(enum.Enum):
    over = 0
    add = 1

def cpu_has_avx2() -> bool: ...
def bases() -> list[tuple[str, str]]: ...
def shrink(image: _Bytes, width: int, height: int, /) -> _Bytes: ...
def squared_error(a: _Bytes, b: _Bytes, /) -> int: ...
def coverage(basis: int, params: _Array, width: int, height: int, /) -> _Floats: ...
def render(
    bases: _Array,
    params: _Array,
    colors: _Array,
    alphas: _Array,
    background: Sequence[float] | None,
    blend: Blend,
    width: float,
    height: float,
    out: _Bytes,
    part: int,
    part_count: int,
) -> None: ...

class Sampler:
    def __init__(self, spread: float, smallest: float, largest: float, thinnest: float) -> None: ...
    def sample(self, basis: int, count: int, seed: int, /) -> _Floats: ...

class Batch:
    def add(
        self,
        target: _Bytes,
        width: float,
        height: float,
        blend: Blend,
        background: Sequence[float] | None,
        seed: int,
        pixels: float,
        /,
    ) -> None: ...
    def resize(self, pixels: float, /) -> None: ...
    def pick_windows(self, count: int, per_command: float, least: int, /) -> int: ...
    def features(self) -> _Floats: ...
    def moments(self, wide: bool, /) -> _Floats: ...
    def propose(self, basis: int, proposals: _Array, /) -> None: ...
    def propose_random(
        self, basis: int, sampler: Sampler, per_window: int, keep: int, /
    ) -> None: ...
    def place(self, count: int, trials: int, step: float, /) -> None: ...
    def sweep(self, trials: int, step: float, temperature: float, /) -> None: ...
    def prune(self, count: int, /) -> None: ...
    def score(self, image: int, basis: int, params: _Array, /) -> _Floats: ...
    def commands(
        self, image: int, /
    ) -> tuple[NDArray[np.int32], _Floats, _Floats, _Floats, list[float]]: ...
