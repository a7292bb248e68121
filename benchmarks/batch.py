"""`strokewise batch`: its throughput, how it grows with the files, and what Dask costs."""

import io
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import strokewise
from benchmarks import measure
from benchmarks.cluster import cluster


def fill(folder, images, count):
    """JPEG files, a thousand to a folder."""
    files = [io.BytesIO() for _ in images]
    for image, file in zip(images, files, strict=True):
        Image.fromarray(image).save(file, "JPEG", quality=90)
    for n in range(count):
        (path := Path(folder, f"{n // 1000}", f"{n}.jpg")).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[n % len(files)].getvalue())
    return [file.getvalue() for file in files]


def wall(work):
    return measure.timed(work, 1, time.perf_counter)[1]


def fresh_run(scratch, **settings):
    shutil.rmtree(f"{scratch}/out", ignore_errors=True)
    return wall(partial(strokewise.run_batch, f"{scratch}/in", f"{scratch}/out", **settings))


def throughput_rows():
    images = [measure.read(path) for path in measure.image_paths("kodak256")]
    engine = strokewise.Engine(threads=2)
    for effort, count in (("fast", 9600), ("normal", 2400)):
        with tempfile.TemporaryDirectory() as scratch, cluster() as (address, *_):
            files = fill(f"{scratch}/in", images, count) * (count // len(images))
            decode = partial(map, lambda data: np.asarray(Image.open(io.BytesIO(data))), files)
            arrays = list(decode())
            fit = partial(engine.fit_many, arrays, effort=effort)
            runs = [
                (
                    wall(lambda fit=fit: all(fit()))
                    + wall(lambda d=decode: sum(map(len, d()))) / 2,
                    fresh_run(scratch, threads=2, effort=effort),
                    fresh_run(scratch, scheduler=address, effort=effort),
                )
                for _ in range(3)
            ]
        ideal, local, dask = count / np.median(runs, axis=0)
        yield (
            effort,
            f"{ideal:.0f}",
            f"{local:.0f} ({local / ideal:.0%})",
            f"{dask:.0f} ({dask / local:.0%})",
        )


def throughput():
    measure.print_table(
        "kodak256 as JPEG to SVG, 100 triangles, two cores: images a second, start-up included",
        ["Effort", "`fit_many` and decoding", "`batch`", "Two Dask workers, against `batch`"],
        throughput_rows(),
    )


def growth_rows():
    images = [measure.read(path)[:32, :32] for path in measure.image_paths("imagenet64")]
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            fill(f"{scratch}/in", images, count)
            flags = "batch", f"{scratch}/in", "-o", f"{scratch}/out", "-n", "10", "--effort", "fast"
            seconds, peak = measure.run_tree(*flags)
            again = measure.run_command(*flags)[0]
        yield f"{count:,}", f"{1000 * seconds / count:.2f}", f"{peak:.0f}", f"{again:.1f}"


def growth():
    measure.print_table(
        "32-pixel JPEGs, 10 `fast` triangles, two cores",
        ["Files", "ms a file", "Peak MB, all processes", "Seconds to resume when done"],
        growth_rows(),
    )


def scheduler():
    images, count = [measure.read(path) for path in measure.image_paths("imagenet64")], 2000
    with tempfile.TemporaryDirectory() as scratch, cluster() as (address, started, _):
        fill(f"{scratch}/in", [image[:4, :4] for image in images], count)
        process = psutil.Process(started.pid)
        # With this many commands allowed, each file is a task of its own.
        settings = {"scheduler": address, "count": 3200, "effort": "oneshot"}
        fresh_run(scratch, **settings)
        before = sum(process.cpu_times()[:2]), time.process_time()
        fresh_run(scratch, **settings)
        costs = np.subtract((sum(process.cpu_times()[:2]), time.process_time()), before)
    measure.print_table(
        "CPU ms for each task",
        ["Scheduler", "Client"],
        [[f"{1000 * c / count:.2f}" for c in costs]],
    )


if __name__ == "__main__":
    measure.run_parts(__doc__, {"throughput": throughput, "growth": growth, "scheduler": scheduler})
