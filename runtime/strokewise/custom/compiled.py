"""Wraps a numba function so that the kernels can call it without the GIL."""

import importlib
from typing import Any

import numpy as np


def is_compiled(function: Any) -> bool:
    return type(function).__module__.startswith("numba.")


def record_type(names: list[str]) -> np.dtype[Any]:
    """A compiled function reads `params["name"]` from a record of doubles."""
    return np.dtype([(name, np.float64) for name in names or ["unused"]])


def entry_point(function: Any, names: list[str]) -> Any:
    """A C function that returns 1 once it has filled the mask. Keep it while it is in use."""
    numba: Any = importlib.import_module("numba")  # Late: it takes longer than most fits do.

    record = numba.from_dtype(record_type(names))
    integer, pointer = numba.types.intc, numba.types.CPointer
    signature = integer(pointer(record), pointer(numba.types.float32), integer, integer)

    def draw(params: Any, out: Any, width: int, height: int) -> int:
        try:  # Without this, numba would print the exception and return 0.
            mask = function(numba.carray(params, 1)[0], np.int64(width), np.int64(height))
        except Exception:
            return 0
        if mask.shape != (height, width):
            return 0
        numba.carray(out, (height, width))[:] = mask
        return 1

    return numba.cfunc(signature)(draw)
