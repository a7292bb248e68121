"""The GPU: which ones there are, and what their kernels can do."""

import functools
import importlib
import os
import threading
from collections.abc import Iterable
from typing import Any

from strokewise.bases.descriptor import Descriptor

OWN_BASES = "stamps, outlines, glyphs and black boxes"
PATHS, SOFT, FRAMES = "paths", "soft ellipses", "frames"
# Options that only the processor's kernels have.
CPU_OPTIONS = ("palette", "extent", "lighten", "vignette", "max_bytes", "target_error")

# Held while a GPU's stream, controllers and trial are first made, so that there is one of each.
starting = threading.RLock()


def lacking_for(bases: Iterable[Descriptor]) -> str | None:
    """What the kernels would need, to draw commands of those bases."""
    lacking = (basis for basis in bases if not basis.is_listed)
    return next((OWN_BASES if b.is_own else SOFT if b.is_soft else PATHS for b in lacking), None)


def native() -> Any:
    return importlib.import_module("strokewise.kernels._cuda")


def survey() -> tuple[int, str]:
    """How many GPUs there are, and why if there are none."""
    try:
        count, why, process = _survey()
    except native().OutOfMemory as error:  # It is not kept, so the next call tries again.
        return 0, f"CUDA has too little memory to start ({error})"
    if count and process != os.getpid():
        return 0, "CUDA does not survive a fork; start processes with spawn"
    return count, why


@functools.cache
def _survey() -> tuple[int, str, int]:
    try:
        return native().device_count(), "no GPU was found", os.getpid()
    except ImportError:
        return 0, "this build has no CUDA kernels; install it again where nvcc 12 or later is", 0
    except native().Failure as error:
        return 0, f"there is no usable NVIDIA driver and GPU ({error})", 0
