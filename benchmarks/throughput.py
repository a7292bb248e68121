"""How `fit_many` scales with threads, and what the command costs from a cold start."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import strokewise
from benchmarks import measure

# A child starts with its parent's peak memory, so a small process has to launch the command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def images_a_second(images, threads, effort):
    engine = strokewise.Engine(threads=threads)
    _, seconds = measure.timed(
        lambda: list(engine.fit_many(images, effort=effort)), clock=time.perf_counter
    )
    return len(images) / seconds


def scaling_rows():
    kodak = [measure.read(path) for path in measure.image_paths("kodak256")]
    for effort, copies in (("oneshot", 24), ("fast", 20), ("normal", 6)):
        one, two = (images_a_second(kodak * copies, threads, effort) for threads in (1, 2))
        yield [effort, f"{one:.0f}", f"{two:.0f}", f"{two / one:.2f}"]


def run_command(*arguments):
    """Wall seconds and peak megabytes of a new `strokewise` process."""
    command = [Path(sys.executable).with_name("strokewise"), *arguments]
    output = subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *command])
    seconds, peak = map(float, output.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def cold_start_rows():
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("kodak", "large"):
            paths = measure.image_paths(folder)
            runs = np.array(
                [run_command("fit", path, "-o", f"{scratch}/out.svg") for path in paths]
            )
            seconds, peak = runs.T
            yield [folder, f"{np.median(seconds):.2f}", f"{seconds.max():.2f}", f"{peak.max():.0f}"]


def main():
    measure.print_table(
        "fit_many on kodak256, 100 triangles, images a second",
        ["Effort", "One thread", "Two threads", "Ratio"],
        scaling_rows(),
    )
    measure.print_table(
        "`strokewise fit PHOTO -o out.svg`, in a new process",
        ["Photos", "Median seconds", "Slowest", "Peak MB"],
        cold_start_rows(),
    )


if __name__ == "__main__":
    main()
