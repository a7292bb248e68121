"""How `fit_many` scales with threads, and what the command costs from a cold start."""

import tempfile
import time

import numpy as np

import strokewise
from benchmarks import measure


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


def cold_start_rows():
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("kodak", "large"):
            paths = measure.image_paths(folder)
            runs = np.array(
                [measure.run_command("fit", path, "-o", f"{scratch}/out.svg") for path in paths]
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
