"""The GPU beside the CPU, timing whole calls. `make gpu` runs it."""

import tempfile
import time
from collections import defaultdict, deque
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image
from skimage import data

import strokewise
from benchmarks import batch, measure
from strokewise.backends import cuda
from strokewise.backends.choice import why_unusable
from strokewise.backends.cuda.backend import controller_on, stream_of
from strokewise.backends.cuda.controller import GpuController
from strokewise.custom.names import choose


def photos(size):
    """From scikit-image, so that it needs no data."""
    samples = (data.astronaut, data.coffee, data.chelsea, data.rocket)
    return [np.asarray(Image.fromarray(sample()).resize(size)) for sample in samples]


def cases():
    """A name, the work for an engine, and how many images it has."""
    small, (medium, *_), (poster, *_) = photos((256, 171)), photos((768, 512)), photos((5472, 3648))
    stack = np.stack(small * 2048)
    for effort in ("fast", "normal"):
        yield (
            f"`fit_batch`, 256 pixels, 100 triangles, `{effort}`",
            lambda e, effort=effort: e.fit_batch(stack, effort=effort),
            len(stack),
        )
    yield (
        "768 by 512, 1,000 strokes, `fast`",
        lambda e: e.fit_batch([medium], count=1000, bases="stroke", effort="fast"),
        1,
    )
    for blend in ("add", "over"):
        many = strokewise.Engine("cpu").fit_batch(
            [poster], count=100_000, effort="oneshot", blend=blend
        )
        yield (
            f"Refit of 100,000 alphas at 20 megapixels, `{blend}`",
            lambda e, many=many: e.refit(many, [poster]),
            1,
        )


def without_controllers(work):
    """Its seconds when the controllers' outputs are ready on the GPU, from an earlier run."""
    run, turns = GpuController.__call__, defaultdict(deque)

    def recording(self, features, count, pool):
        turns[count].append(run(self, features, count, pool))
        return turns[count][-1]

    with mock.patch.object(GpuController, "__call__", recording):
        wanted = work()
    with mock.patch.object(GpuController, "__call__", lambda _, __, n, ___: turns[n].popleft()):
        drawings, seconds = measure.timed(work, 1, time.perf_counter)
    assert np.array_equal(drawings.params, wanted.params), "the outputs were replayed out of turn"
    return seconds


def rows():
    for name, work, count in cases():
        results = []
        for device in ("cpu", "cuda"):
            run = partial(work, strokewise.Engine(device))
            first = run()
            drawings, seconds = measure.timed(run, 3, time.perf_counter)
            assert np.array_equal(drawings.params, first.params), "the results changed between runs"
            results.append((seconds, drawings.errors.mean()))
        (cpu, cpu_error), (gpu, gpu_error) = results
        # On one thread, batches take their turns in a known order.
        bare = without_controllers(partial(work, strokewise.Engine("cuda", threads=1)))
        times = (f"{1000 * seconds / count:.3g}" for seconds in (cpu, gpu, bare))
        yield name, *times, f"{gpu_error / cpu_error - 1:+.1%}"


def files():
    """`batch` from JPEG to Parquet, beside all the cores doing nothing but decode."""
    count = 100_000
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(mp_context=get_context("spawn")) as pool,
    ):
        batch.fill(f"{scratch}/in", photos((256, 171)), count)
        paths = sorted(Path(scratch, "in").glob("*/*"))
        decoding = measure.timed(
            lambda: sum(pool.map(decoded, paths, chunksize=256)), 3, time.perf_counter
        )[1]
        runs = [
            (device, batch.fresh_run(scratch, formats="parquet", effort="fast", device=device))
            for device in ("cpu", "cuda")
        ]
    measure.print_table(
        "256-pixel JPEG files to Parquet, 100 `fast` triangles",
        ["Device", "Images a second", "Of the rate of decoding"],
        [
            (device, f"{count / seconds:,.0f}", f"{decoding / seconds:.0%}")
            for device, seconds in runs
        ],
    )


def decoded(path):
    return len(measure.read(path))


def parity():
    """Errors alone, so it also means something on the tests' host launcher."""
    images = [measure.read(path) for path in measure.image_paths("kodak256")]

    def row(effort, basis, blend):
        options = {"effort": effort, "bases": basis, "blend": blend}
        cpu, gpu = (
            strokewise.Engine(device).fit_batch(images, **options).errors.mean()
            for device in ("cpu", "cuda")
        )
        return effort, basis, blend, f"{gpu / cpu - 1:+.1%}"

    kinds = ("triangle", "over"), ("stroke", "over"), ("ellipse", "add")
    measure.print_table(
        "kodak256, 100 commands",
        ["Effort", "Basis", "Blend", "Error against the CPU's"],
        (row(effort, *kind) for effort in ("oneshot", "fast", "normal") for kind in kinds),
    )


def timing():
    provider = controller_on(0, choose("triangle").controller).provider
    measure.print_table(
        f"{stream_of(0).name} ({cuda.survey()[0]} found), controllers by {provider}",
        ["Work", "CPU ms an image", "GPU ms", "Without controllers", "Error against CPU"],
        rows(),
    )


if __name__ == "__main__":
    if why := why_unusable(0):
        print(f"skipped: {why}")
    else:
        measure.run_parts(__doc__, {"timing": timing, "files": files, "parity": parity})
