"""The GPU beside the CPU, timing whole calls. `make gpu` runs it."""

import time
from functools import partial

import numpy as np
from PIL import Image
from skimage import data

import strokewise
from benchmarks import measure, stages
from strokewise.backends import cuda
from strokewise.backends.choice import why_unusable
from strokewise.custom.names import choose


def photos(size):
    """From scikit-image, so that it needs no data."""
    samples = (data.astronaut, data.coffee, data.chelsea, data.rocket)
    return [np.asarray(Image.fromarray(sample()).resize(size)) for sample in samples]


def cases():
    """A name, the work for an engine, and how many images it has."""
    small, (medium, *_), (poster, *_) = photos((256, 171)), photos((768, 512)), photos((5472, 3648))
    yield (
        "`fit_many`, 256 pixels, 100 triangles, `fast`",
        lambda e: list(e.fit_many(small * 1024, effort="fast")),
        4096,
    )
    yield (
        "768 by 512, 1,000 strokes, `fast`",
        lambda e: [e.fit(medium, count=1000, bases="stroke", effort="fast")],
        1,
    )
    for blend in ("add", "over"):
        many = strokewise.Engine("cpu").fit(poster, count=100_000, effort="oneshot", blend=blend)
        yield (
            f"Refit of 100,000 alphas at 20 megapixels, `{blend}`",
            lambda e, many=many: e.refit([many], [poster]),
            1,
        )


def rows():
    for name, work, count in cases():
        results = []
        for device in ("cpu", "cuda"):
            run = partial(work, strokewise.Engine(device))
            first = run()
            drawings, seconds = measure.timed(run, 3, time.perf_counter)
            assert drawings == first, "the results changed from run to run"
            results.append((seconds / count, np.mean([drawing.error for drawing in drawings])))
        (cpu, cpu_error), (gpu, gpu_error) = results
        shares = stages.shares(partial(work, strokewise.Engine("cuda", threads=1)))
        yield (
            name,
            f"{1000 * cpu:.3g}",
            f"{1000 * gpu:.3g}",
            f"{gpu_error / cpu_error - 1:+.1%}",
            f"{shares['controller']:.0%}",
            f"{shares['passes'] + shares['refit'] + shares['render']:.0%}",
        )


def parity():
    """Errors alone, so it also means something on the tests' host launcher."""
    images = [measure.read(path) for path in measure.image_paths("kodak256")]

    def row(effort, basis, blend):
        cpu, gpu = (
            np.mean(
                [
                    d.error
                    for d in strokewise.Engine(device).fit_many(
                        images, effort=effort, bases=basis, blend=blend
                    )
                ]
            )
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
    from strokewise.backends.cuda.backend import controller_on, stream_of

    provider = controller_on(0, choose("triangle").controller).provider
    measure.print_table(
        f"{stream_of(0).name} ({cuda.survey()[0]} found), controllers by {provider}",
        ["Work", "CPU ms an image", "GPU ms", "Error against CPU", "Controller", "Kernels"],
        rows(),
    )


if __name__ == "__main__":
    if why := why_unusable(0):
        print(f"skipped: {why}")
    else:
        measure.run_parts(__doc__, {"timing": timing, "parity": parity})
