"""`trace` beside vtracer, paths on photos, and stamps as outlines."""

import io
import subprocess
import sys
import time
from functools import partial

import numpy as np
import resvg_py
import svgelements
import vtracer
from PIL import Image

import strokewise
from benchmarks import measure
from strokewise.support.timing import timed

ENGINE = strokewise.Engine(threads=1)
TRUTH_SIDE, ART_SIDE, INPUT_SIDE = 1024, 960, 256


def drawn(svg, side):
    """On white, with that long side."""
    png = resvg_py.svg_to_bytes(svg_string=svg, width=side, height=side, background="white")
    return Image.open(io.BytesIO(bytes(png))).convert("RGB")


def truth_of(path):
    art, truth = drawn(path.read_text(), ART_SIDE), Image.new("RGB", (TRUTH_SIDE,) * 2, "white")
    truth.paste(art, tuple((TRUTH_SIDE - side) // 2 for side in art.size))
    return truth


def input_of(truth, file_format):
    data = io.BytesIO()
    truth.reduce(TRUTH_SIDE // INPUT_SIDE).save(data, file_format, quality=75)
    return data.getvalue()


def segments_of(svg):
    """Lines and curves, the background's too. An ellipse is four."""
    shapes = svgelements.SVG.parse(io.StringIO(svg)).elements()
    return sum(
        not isinstance(segment, svgelements.Move)
        and not (isinstance(segment, svgelements.Close) and segment.start == segment.end)
        for shape in shapes
        if isinstance(shape, svgelements.Shape)
        for segment in shape.segments()
    )


TRACERS = {
    "vtracer": lambda data, file_format: vtracer.convert_raw_image_to_svg(data, file_format),
    "strokewise": lambda data, _: ENGINE.trace(data).to_svg(),
}


def traced_rows(folder):
    paths = sorted((measure.DATA / "vectors" / folder).glob("*.svg"))
    if not paths:
        sys.exit(f"no drawings in {measure.DATA / 'vectors'}; set STROKEWISE_DATA")
    truths = list(map(truth_of, paths))
    (measure.OUT / "traced").mkdir(parents=True, exist_ok=True)
    for file_format in ("png", "jpeg"):
        for name, trace in TRACERS.items():
            figures = []
            for path, truth in zip(paths, truths, strict=True):
                svg, seconds = timed(partial(trace, input_of(truth, file_format), file_format), 3)
                picture = drawn(svg, TRUTH_SIDE)
                picture.save(measure.OUT / "traced" / f"{name}-{file_format}-{path.stem}.png")
                figures.append((measure.rmse(picture, truth), segments_of(svg), 1000 * seconds))
            error, segments, mean = np.mean(figures, axis=0)
            times = f"{mean:.1f}", f"{np.max(figures, axis=0)[2]:.1f}"
            yield file_format.upper(), name, f"{error:.2f}", f"{segments:.1f}", *times


def logos(folder="test"):
    measure.print_table(
        f"vectors/{folder}, from a file's bytes to SVG",
        ["Input", "Tool", "Error", "Segments", "Mean ms", "Most ms"],
        traced_rows(folder),
    )
    print(f"\npictures: {measure.OUT / 'traced'}")


def photo_row(images, count, effort):
    figures = []
    for image in images:
        start = time.process_time()
        drawing = ENGINE.fit(image, bases="path", points=10, count=count, effort=effort)
        seconds = time.process_time() - start
        figures.append((20 * np.log10(255 / measure.svg_error(drawing, image)), seconds))
    decibels, seconds = np.transpose(figures)
    return effort, count, f"{decibels.mean():.2f}", f"{seconds.mean():.2f}", f"{seconds.max():.2f}"


def photos():
    images = list(map(measure.read, measure.image_paths("kodak")))
    measure.print_table(
        "kodak, paths of 10 points, each SVG drawn by resvg",
        ["Effort", "Paths", "PSNR", "Mean s", "Most s"],
        (photo_row(images, n, effort) for effort in ("normal", "best") for n in (256, 512, 1024)),
    )


def stamp_row(drawing, outlines):
    start = time.perf_counter()
    svg = drawing.to_svg(outlines=outlines)
    saved = time.perf_counter()
    pdf = subprocess.check_output(["rsvg-convert", "-f", "pdf"], input=svg.encode())
    seconds = f"{saved - start:.2f}", f"{time.perf_counter() - saved:.2f}"
    error = measure.rmse(measure.resvg(svg).convert("RGB"), drawing.render())
    return outlines, *seconds, f"{len(pdf) / 1e6:.2f}", f"{error:.2f}"


def stamps():
    y, x = np.mgrid[-1:1:48j, -1:1:160j]
    bristles = np.random.default_rng(0).uniform(0.5, 1, (12, 1)).repeat(4, axis=0)
    brush = measure.OUT / "bristles.png"
    brush.parent.mkdir(parents=True, exist_ok=True)
    mask = bristles * np.clip(4 - 4 * np.hypot(x, y), 0, 1)
    Image.fromarray(np.uint8(255 - 255 * mask)).save(brush)
    drawing = ENGINE.fit(measure.image_paths("kodak")[0], bases=brush, count=1000)
    measure.print_table(
        "1,000 commands of a bristly brush",
        ["`outlines`", "SVG, s", "librsvg's PDF, s", "PDF, MB", "resvg against our render"],
        (stamp_row(drawing, outlines) for outlines in (False, True)),
    )


if __name__ == "__main__":
    measure.run_parts(__doc__, {"logos": logos, "photos": photos, "stamps": stamps})
