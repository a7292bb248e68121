"""Picks the build of the C++ kernels that suits this processor."""

import importlib
import os
from typing import TYPE_CHECKING

from strokewise.kernels import _portable

_is_portable = os.environ.get("STROKEWISE_PORTABLE") == "1" or not _portable.cpu_has_avx2()
INSTRUCTION_SET = "portable" if _is_portable else "avx2"

if TYPE_CHECKING:
    kernels = _portable
else:
    kernels = importlib.import_module(f"strokewise.kernels._{INSTRUCTION_SET}")
