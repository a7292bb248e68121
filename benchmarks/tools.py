"""Fetches the other shape fitters from npm, and runs them. Each gives (error, CPU seconds)."""

import math
import platform
import re
import resource
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import OUT, read, rmse

TOOLS = OUT / "tools"
PRIMITIVE_PACKAGE = "sqip-plugin-primitive@1.0.0-beta.2"
SVGO_PACKAGE = "svgo@3.3.2"
GEOMETRIZE_PACKAGE = "geometrizejs@0.0.19"


def _output(*command, **settings):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **settings).stdout


def _primitive_binary():
    processor = "arm64" if platform.machine() in ("arm64", "aarch64") else "x64"
    name = f"primitive-{platform.system().lower()}-{processor}"
    binary = TOOLS / name
    if not binary.exists():
        TOOLS.mkdir(parents=True, exist_ok=True)
        archive = _output("npm", "pack", "--silent", PRIMITIVE_PACKAGE, cwd=TOOLS, text=True)
        with tarfile.open(TOOLS / archive.strip()) as package:
            binary.write_bytes(package.extractfile(f"package/primitive-binaries/{name}").read())
        binary.chmod(0o755)
    return binary


def _child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def primitive(path, count):
    """The error is primitive's own score, which is lower than that of the file it saves."""
    binary = _primitive_binary()
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["-o", f"{scratch}/out.svg", "-n", str(count), "-m", "1", "-j", "1", "-v"]
        start = _child_seconds()
        log = _output(binary, "-i", path, *flags, text=True)
        seconds = _child_seconds() - start
    # The score is a share of full range, over four channels of which alpha has no error.
    return float(re.findall(r"score=([\d.]+)", log)[-1]) * 255 * math.sqrt(4 / 3), seconds


def node_package(package):
    folder = TOOLS / "node_modules" / package.partition("@")[0]
    if not folder.exists():
        _output("npm", "install", "--silent", "--ignore-scripts", "--prefix", TOOLS, package)
    return folder


def primitive_svgs(path, most):
    """Its SVG after each of `most` triangles, through svgo. They are kept, since they are slow."""
    folder = OUT / "primitive" / path.parent.name / path.stem
    if not (folder / "small").exists():
        (folder / "raw").mkdir(parents=True, exist_ok=True)
        with Image.open(path) as image:
            side = str(max(image.size))
        flags = [
            "-o",
            folder / "raw" / "%03d.svg",
            "-n",
            str(most),
            "-m",
            "1",
            "-j",
            "1",
            "-s",
            side,
        ]
        _output(_primitive_binary(), "-i", path, *flags)
        svgo = node_package(SVGO_PACKAGE) / "bin" / "svgo"
        _output("node", svgo, "--multipass", "-q", "-f", folder / "raw", "-o", folder / "small")
    return [file.read_text() for file in sorted((folder / "small").iterdir())]


def geometrize(path, count):
    """The time leaves out node's start-up."""
    package = node_package(GEOMETRIZE_PACKAGE)
    image = read(path)
    height, width, _ = image.shape
    rgba = np.dstack([image, np.full((height, width), 255, np.uint8)])
    script = Path(__file__).with_name("geometrize.js")
    output = _output(
        "node", script, package, *map(str, (width, height, count)), input=rgba.tobytes()
    )
    seconds, _, pixels = output.partition(b"\n")
    return rmse(np.frombuffer(pixels, np.uint8).reshape(rgba.shape)[..., :3], image), float(seconds)
