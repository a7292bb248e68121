"""Builds the kernels with CMake. Everything else is in pyproject.toml."""

import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

INSTRUCTION_SETS = ["portable", *(["avx2"] if platform.machine() == "x86_64" else [])]


class CMakeBuild(build_ext):
    def build_extensions(self) -> None:
        output = Path(self.get_ext_fullpath(self.extensions[0].name)).resolve().parent
        # A kept build folder would remember the tools of pip's last, deleted, build environment.
        with tempfile.TemporaryDirectory() as build:
            settings = [
                "-GNinja",
                "-DCMAKE_BUILD_TYPE=Release",
                f"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={output}",
                f"-DPython_EXECUTABLE={sys.executable}",
                f"-Dpybind11_DIR={pybind11.get_cmake_dir()}",
            ]
            subprocess.run(
                ["cmake", "-S", Path(__file__).parent, "-B", build, *settings], check=True
            )
            subprocess.run(["cmake", "--build", build], check=True)


setup(
    ext_modules=[Extension(f"strokewise._kernels_{name}", []) for name in INSTRUCTION_SETS],
    cmdclass={"build_ext": CMakeBuild},
)
