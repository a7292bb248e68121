"""Builds the kernels again, with sanitizers and for the GPU's host launcher."""

import atexit
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from helpers import ROOT
from strokewise.kernels import INSTRUCTION_SET

BUILD = ROOT / "build" / "sanitizers"
# Each takes a minute to build. STROKEWISE_KERNELS chooses another.
SANITIZED = sorted({"portable", INSTRUCTION_SET})


PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def configure(folder, *settings, **environment):
    import pybind11

    tools = f"-DPython_EXECUTABLE={sys.executable}", f"-Dpybind11_DIR={pybind11.get_cmake_dir()}"
    command = ["cmake", "--fresh", "-S", ROOT, "-B", folder, "-GNinja", *tools, *settings]
    subprocess.run(
        command, check=True, capture_output=True, env=os.environ | {"PATH": PATH} | environment
    )


@functools.cache
def started():
    """The build's process and its log. It takes minutes, on cores that other tests leave idle."""
    configure(BUILD, "-DSTROKEWISE_TEST_BUILDS=ON")
    targets = [f"{kind}_{name}" for name in SANITIZED for kind in ("", "test")]
    targets += ["plain", "address", "thread", "launcher_test"]
    command = ["nice", "ninja", "-C", BUILD, f"-j{os.cpu_count()}", *targets]
    log = tempfile.TemporaryFile("w+")  # noqa: SIM115
    process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"PATH": PATH})
    atexit.register(process.terminate)
    return process, log


def finished():
    process, log = started()
    process.wait()
    log.seek(0)
    assert process.returncode == 0, log.read()[-4000:]
    return BUILD
