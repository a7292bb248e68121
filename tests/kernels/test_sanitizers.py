"""Runs the fuzz tests and the GPU's tests again, on builds that have sanitizers."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT
from native_builds import SANITIZED, configure
from strokewise.backends import cuda

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it preloads GCC's sanitizers")


def fixed_addresses():
    """Sanitizers need the addresses that newer kernels may otherwise hand out."""
    fixed = ["setarch", platform.machine(), "-R"]
    return fixed if subprocess.run([*fixed, "true"]).returncode == 0 else []


def sanitized_command(folder, library, **environment):
    """Starts Python with the builds in `folder`."""

    def find(name):
        return subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()

    environment |= {
        "STROKEWISE_TEST_KERNELS": str(folder),
        "LD_PRELOAD": f"{find(library)} {find('libstdc++.so')}" if library else "",
        # Python never frees all that it holds, so native/leaks.py looks for leaks instead.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        # Python and onnxruntime lock in ways that the sanitizer cannot see.
        "TSAN_OPTIONS": "halt_on_error=1:ignore_noninstrumented_modules=1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    settings = [f"{name}={value}" for name, value in environment.items()]
    return [*fixed_addresses(), "env", *settings, sys.executable]


def run_tests(folder, library, *arguments, **environment):
    python = sanitized_command(folder, library, **environment)
    command = [*python, "-m", "pytest", "-q", "-s", *arguments]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[:4000]
    assert " passed" in result.stdout and " skipped" not in result.stdout


@pytest.mark.parametrize("kernels", SANITIZED)
def test_the_kernels_work_as_a_library(kernels, builds):
    result = subprocess.run([*fixed_addresses(), builds / f"test_{kernels}"], capture_output=True)
    assert (result.returncode, result.stderr.decode()) == (0, "")


@pytest.mark.parametrize("kernels", SANITIZED)
def test_fuzzing_finds_no_bad_access_undefined_behaviour_or_leak(kernels, builds):
    files = "tests/test_fuzz.py", "tests/native/leaks.py"
    run_tests(builds / "cpu", "libasan.so", *files, STROKEWISE_KERNELS=kernels)


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        (0, ""),
        (1, "its own mask"),
        (2, "takes no part"),
        (3, "never comes"),
        (4, "around a barrier"),
    ],
)
def test_the_launcher_holds_warps_to_their_masks(rule, fault, builds):
    result = subprocess.run([builds / "launcher_test", str(rule)], capture_output=True, text=True)
    assert fault in result.stderr and bool(result.returncode) == bool(fault)


def test_the_gpu_kernels_give_the_processors_results(builds):
    run_tests(
        builds / "plain", None, "tests/backends/test_gpu.py", "tests/backends/test_gpu_work.py"
    )


def test_the_gpu_kernels_make_no_bad_access(builds):
    quick = "every_kernel or reorders or rendering or window or tensors"
    run_tests(builds / "address", "libasan.so", "tests/backends/test_gpu.py", "-k", quick)


def test_the_gpu_kernels_have_no_races(builds):
    run_tests(
        builds / "thread",
        "libtsan.so",
        "tests/backends/test_gpu.py",
        "-k",
        "every_kernel or reorders",
    )


def test_nvcc_built_the_kernels_for_both_architectures():
    if not shutil.which("nvcc") or os.environ.get("STROKEWISE_CUDA") == "0":
        pytest.skip("this install was built without nvcc")
    module = Path(cuda.native().__file__).read_bytes()
    assert b"-arch sm_80" in module and b"-arch sm_90" in module


OLD_NVCC = """#!/bin/sh
case "$*" in
  *--version*) echo "Cuda compilation tools, release 11.5, V11.5.119" ;;
  *_90*) echo "nvcc fatal : Unsupported gpu architecture 'compute_90'" >&2; exit 1 ;;
  *) exec {real} "$@" ;;
esac
"""


@pytest.mark.skipif(
    not shutil.which("nvcc"), reason="the stand-in for an old nvcc needs a real one"
)
def test_an_old_nvcc_is_passed_over(tmp_path):
    (tmp_path / "nvcc").write_text(OLD_NVCC.format(real=shutil.which("nvcc")))
    (tmp_path / "nvcc").chmod(0o755)
    configure(tmp_path / "build", CUDACXX=str(tmp_path / "nvcc"), STROKEWISE_CUDA="1")
    assert "cuda_module" not in (tmp_path / "build" / "build.ninja").read_text()
