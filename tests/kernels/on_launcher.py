"""Runs `benchmarks.gpu parity` on the host launcher, once the tests have built it."""

import os
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path += map(str, Path(__file__).resolve().parents[1:3])
    from test_sanitizers import sanitized_command

    from native_builds import BUILD

    code = "import sanitized; from benchmarks import gpu; gpu.parity()"
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    subprocess.run([*sanitized_command(BUILD / "plain", None), "-c", code], check=True)
