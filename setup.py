"""Builds the kernels with CMake. Everything else is in pyproject.toml."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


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
        # CMake chose the builds that suit this machine. An editable install must be told of them.
        for name in ("avx2", "avx512", "cuda"):
            if any(output.glob(f"_{name}.*")):
                self.extensions.append(Extension(f"strokewise.kernels._{name}", []))
                self.extensions[-1]._needs_stub = False


setup(
    ext_modules=[Extension("strokewise.kernels._portable", [])],
    cmdclass={"build_ext": CMakeBuild},
)
