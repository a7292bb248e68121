"""Strokes at full size, thousands of triangles, and 100,000 commands on a 20-megapixel photo."""

import tempfile
import time
from functools import partial

import numpy as np
from PIL import Image

import strokewise
from benchmarks import measure
from strokewise.fitting.large.fit import tile_phases
from strokewise.fitting.settings import WHOLE_COMMANDS
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support.pixels import scaled

COUNT, FEW, CROP = 100_000, 1_000, 1024
BORDER_PIXELS = 16


def strokes():
    images = [measure.read(path) for path in measure.image_paths("kodak")]

    def row(basis):
        fit = partial(strokewise.Engine(threads=2).fit, count=FEW, bases=basis, effort="fast")
        fit(images[0])
        runs = [measure.timed(partial(fit, image), clock=time.perf_counter) for image in images]
        errors = [measure.svg_error(run[0], im) for run, im in zip(runs, images, strict=True)]
        return [basis, f"{np.mean(errors):.2f}", f"{np.mean([run[1] for run in runs]):.3f}"]

    measure.print_table(
        "kodak, 1,000 `fast` commands, two threads",
        ["Basis", "RMSE at full size", "Seconds"],
        map(row, ("triangle", "stroke", "crayon")),
    )


def many():
    images = [measure.read(path) for path in measure.image_paths("kodak")]

    def row(effort, count):
        fit = partial(strokewise.Engine(threads=1).fit, count=count, effort=effort)
        drawings, seconds = measure.timed(lambda: list(map(fit, images)), repeats=1)
        decibels = np.mean([20 * np.log10(255 / drawing.error) for drawing in drawings])
        return [effort, f"{count:,}", f"{decibels:.2f}", f"{seconds / len(images):.2f}"]

    runs = [(e, n) for e in ("fast", "normal") for n in (WHOLE_COMMANDS, WHOLE_COMMANDS + 1)]
    measure.print_table(
        "kodak, triangles, one thread",
        ["Effort", "Commands", "PSNR", "CPU seconds"],
        (row(*run) for run in [*runs, ("normal", 8000), ("best", 8000)]),
    )


def largest_photo():
    return max(measure.image_paths("large"), key=lambda path: np.prod(Image.open(path).size))


def squared_errors(drawing, photo):
    return np.square(np.asarray(drawing.render()) - photo.astype(np.float32)).mean(axis=2)


def crop_excess(drawing, photo, errors, fit):
    """On the middle of the photo: our error over that of the crop fitted alone."""
    x, y = (drawing.width - CROP) // 2, (drawing.height - CROP) // 2
    centres = kernels.bounds(drawing.geometry.native).reshape(-1, 2, 2).mean(axis=1) - (x, y)
    count = int(((centres >= 0) & (centres < CROP)).all(axis=1).sum())
    window = np.s_[y : y + CROP, x : x + CROP]
    return np.sqrt(errors[window].mean()) / fit(photo[window], count=count).error - 1


def border_excess(photo, errors, fit):
    """The error near the tiles' borders over that elsewhere: as it is, and net of the content.

    The content's part is the same ratio in a second fit, of a crop whose borders lie elsewhere.
    """
    near = np.zeros(errors.shape, bool)
    tiles = [t for group in tile_phases(Target(photo, errors.shape[::-1]), COUNT) for t in group]
    for x0, y0, _, _ in (tile.core for tile in tiles):
        near[:, max(x0 - BORDER_PIXELS, 0) : x0 + BORDER_PIXELS * (x0 > 0)] = True
        near[max(y0 - BORDER_PIXELS, 0) : y0 + BORDER_PIXELS * (y0 > 0)] = True
    cut = tiles[0].core[2] // 2
    inner = np.s_[cut:-cut, cut:-cut]
    count = round(COUNT * photo[inner].size / photo.size)
    control = squared_errors(fit(photo[inner], count=count), photo[inner])

    def ratio(values, mask):
        return np.sqrt(values[mask].mean() / values[~mask].mean())

    net = ratio(errors[inner], near[inner]) / ratio(control, near[inner])
    return ratio(errors, near) - 1, net - 1


def poster_row(basis, effort, path):
    options = {"bases": basis, "effort": effort, "size": "full"}
    one, two = (partial(strokewise.Engine(threads=n).fit, **options) for n in (1, 2))
    photo = measure.read(path)
    small = kernels.shrink(photo, *scaled(photo.shape[1::-1], 0.1))
    _, small_seconds = measure.fit_all(partial(one, count=FEW), [small], repeats=5)
    start = time.perf_counter()
    drawing, cpu_seconds = measure.timed(partial(one, photo, count=COUNT), 1)
    one_seconds = time.perf_counter() - start
    again, two_seconds = measure.timed(partial(two, photo, count=COUNT), 1, time.perf_counter)
    assert again == drawing
    errors = squared_errors(drawing, photo)
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["-n", str(COUNT), "-b", basis, "--effort", effort, "--size", "full"]
        _, peak = measure.run_command("fit", path, *flags, "-o", f"{scratch}/out.svg")
    return [
        f"{basis}, `{effort}`",
        f"{drawing.error:.2f}",
        f"{two_seconds:.1f}",
        f"{one_seconds / two_seconds:.2f}",
        f"{cpu_seconds / len(drawing) / (small_seconds / FEW):.2f}",
        f"{peak:.0f}",
        f"{crop_excess(drawing, photo, errors, two):+.1%}",
        "{:+.1%}, {:+.1%}".format(*border_excess(photo, errors, two)),
    ]


def poster():
    path = largest_photo()
    measure.print_table(
        f"{COUNT:,} commands on {path.name}, at full size",
        [
            "Fit",
            "RMSE",
            "Seconds on two threads",
            "Two threads against one",
            "CPU time a command, against 1,000 at 0.2 MP",
            "Peak MB",
            "Crop, against it alone",
            "Near borders: raw, net",
        ],
        (poster_row(*run, path) for run in (("stroke", "fast"), ("triangle", "normal"))),
    )


def animation():
    with tempfile.TemporaryDirectory() as scratch:
        saved = f"{scratch}/drawing.json"
        strokewise.fit(largest_photo(), count=60_000, bases="crayon", effort="fast").save(saved)
        runs = {
            name: measure.run_command("render", saved, "--animation", f"{scratch}/out.{name}")
            for name in ("gif", "webp")
        }
    measure.print_table(
        "`strokewise render --animation` of 60,000 crayon strokes",
        ["Format", "Seconds", "Peak MB"],
        ([name, f"{seconds:.1f}", f"{peak:.0f}"] for name, (seconds, peak) in runs.items()),
    )


if __name__ == "__main__":
    measure.run_parts(
        __doc__, {"strokes": strokes, "many": many, "poster": poster, "animation": animation}
    )
