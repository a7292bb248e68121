"""In a process that test_sanitizers.py started, puts its builds in place of the installed ones."""

import importlib.util
import os
import sys
from pathlib import Path

FOLDER = os.environ.get("STROKEWISE_TEST_KERNELS")

for path in Path(FOLDER).glob("_*") if FOLDER else ():
    name = "strokewise.kernels." + path.name.partition(".")[0]
    sys.modules[name] = importlib.util.module_from_spec(
        importlib.util.spec_from_file_location(name, path)
    )
    sys.modules[name].__loader__.exec_module(sys.modules[name])
