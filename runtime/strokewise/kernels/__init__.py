"""Picks the build of the C++ kernels that suits this processor."""

import importlib
import os
from typing import TYPE_CHECKING

from strokewise.kernels import _portable

INSTRUCTION_SETS = _portable.instruction_sets()
_asked = os.environ.get("STROKEWISE_KERNELS")
INSTRUCTION_SET = _asked if _asked in INSTRUCTION_SETS else INSTRUCTION_SETS[-1]

if TYPE_CHECKING:
    kernels = _portable
else:
    kernels = importlib.import_module(f"strokewise.kernels._{INSTRUCTION_SET}")
