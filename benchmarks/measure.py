"""What the benchmarks share: the data, the clock, an independent renderer and tables."""

import argparse
import contextlib
import io
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import resvg_py
from PIL import Image
from threadpoolctl import threadpool_limits

import strokewise
from strokewise.kernels import INSTRUCTION_SET
from strokewise.support.timing import timed

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("STROKEWISE_DATA", ROOT.parent / "shared" / "data"))
OUT = ROOT / "out" / "benchmarks"

# Benchmarks and tests are of the CPU, unless `make gpu` runs them.
if not os.environ.get("STROKEWISE_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def image_paths(folder):
    paths = sorted(path for path in (DATA / folder).glob("*") if path.suffix in (".png", ".jpg"))
    if not paths:
        sys.exit(f"no images in {DATA / folder}; set STROKEWISE_DATA (see docs/benchmarks.md)")
    return paths


def read(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def rmse(a, b):
    return float(np.sqrt(np.mean((np.asarray(a, float) - np.asarray(b, float)) ** 2)))


def resvg(svg):
    png = bytes(resvg_py.svg_to_bytes(svg_string=svg, skip_system_fonts=True))
    return Image.open(io.BytesIO(png))


def svg_error(drawing, image):
    """The error of the saved SVG, as resvg draws it at the input's size."""
    return rmse(resvg(drawing.to_svg()).convert("RGB"), image)


def fit_all(fit, images, repeats=3):
    """The drawings that `fit` gives, and its CPU seconds an image once it is warm."""
    fit(images[0])
    drawings, seconds = timed(lambda: [fit(image) for image in images], repeats)
    return drawings, seconds / len(images)


def machine():
    name, cpuinfo = platform.processor(), Path("/proc/cpuinfo")
    if cpuinfo.exists():
        lines = [line for line in cpuinfo.read_text().splitlines() if "model name" in line]
        name = lines[0].partition(": ")[2] if lines else name
    return f"strokewise {strokewise.__version__}, {name}, {os.cpu_count()} cores, {INSTRUCTION_SET}"


def print_table(title, header, rows):
    """Prints a Markdown table, a row at a time as `rows` yields them."""
    print(f"\n{title}\n({machine()})\n")
    print("| " + " | ".join(header) + " |\n|" + " --- |" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def new_figure(*grid, size=(7, 4.5)):
    from matplotlib.figure import Figure

    figure = Figure(size, layout="constrained")
    return figure, figure.subplots(*grid)


def save_figure(figure, name):
    OUT.mkdir(parents=True, exist_ok=True)
    figure.savefig(OUT / name, dpi=110)
    print(f"\nplot: {OUT / name}")


def run_parts(description, parts):
    """Runs the parts that the command line names, or all, with NumPy on one thread."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    with threadpool_limits(1):
        for name in parser.parse_args().parts:
            parts[name]()


# A child starts with its parent's peak memory, so a small process has to launch the command.
LAUNCHER = """
import resource, subprocess, sys, time
quiet, start = subprocess.DEVNULL, time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=quiet, stderr=quiet).returncode
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(*arguments, failing=False):
    """Wall seconds and peak megabytes of a new `strokewise` process."""
    command = [Path(sys.executable).with_name("strokewise"), *arguments]
    output = subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *command])
    status, seconds, peak = map(float, output.split())
    assert bool(status) == failing, arguments
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def run_tree(*arguments):
    """The same for a command that starts others, with the sum of all their peaks. Linux only."""
    import psutil

    start, peaks = time.perf_counter(), {}
    process = psutil.Popen(
        [Path(sys.executable).with_name("strokewise"), *arguments], stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.Error, OSError, TypeError):
            for each in (process, *process.children()):
                status = Path(f"/proc/{each.pid}/status").read_text()
                peaks[each.pid] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
        time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, sum(peaks.values())
