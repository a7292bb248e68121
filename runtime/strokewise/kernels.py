"""Picks the build of the C++ kernels that suits this processor."""

import importlib
import os
from typing import TYPE_CHECKING

from strokewise import _kernels_portable

_portable = os.environ.get("STROKEWISE_PORTABLE") == "1" or not _kernels_portable.cpu_has_avx2()
INSTRUCTION_SET = "portable" if _portable else "avx2"

if TYPE_CHECKING:
    kernels = _kernels_portable
else:
    kernels = importlib.import_module(f"strokewise._kernels_{INSTRUCTION_SET}")
