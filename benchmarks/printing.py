"""Plots, PDF and liveries, each as another program draws it."""

import io
import json
import time

import numpy as np
import pymupdf
import resvg_py
from PIL import Image
from scipy.ndimage import gaussian_filter

import strokewise
from benchmarks import measure
from strokewise.commands.pens import distances
from strokewise.support.timing import timed

ENGINE = strokewise.Engine(threads=1)
CMYK = ["cyan", "magenta", "yellow", "black"]
GEOMETRIZE_TYPES = {
    1: "rectangle",
    2: "rotated-rectangle",
    4: "triangle",
    8: "ellipse",
    16: "rotated-ellipse",
    32: "circle",
}


def plotted(drawing, per_mm):
    """The picture's part of the page, on white, drawn by resvg."""
    page = drawing.plot.page
    png = resvg_py.svg_to_bytes(svg_string=drawing.to_svg(), dpi=25.4 * per_mm, background="white")
    x, y, _ = page.placement(drawing.size)
    box = [round(per_mm * mm) for mm in (x, y, page.width - x, page.height - y)]
    return Image.open(io.BytesIO(bytes(png))).convert("RGB").crop(box)


def tone_error(drawing, image, per_mm=10):
    """After a blur of 1 mm. With one pen it is of the luma."""
    picture, mode = plotted(drawing, per_mm), "L" if len(drawing.plot.pens) == 1 else "RGB"
    wanted = Image.fromarray(image).resize(picture.size, Image.Resampling.BICUBIC)
    residual = np.asarray(picture.convert(mode), np.float32) - wanted.convert(mode)
    return measure.rmse(gaussian_filter(residual, per_mm, axes=(0, 1)), 0)


def plot_row(images, pens):
    figures = []
    for image in images:
        start = time.process_time()
        (drawing := ENGINE.plot(image, pens=pens)).to_svg()
        seconds = time.process_time() - start
        down, up = (each.sum() for each in distances(drawing.geometry))
        errors = (tone_error(drawing, image, per_mm) for per_mm in (10, 4))
        figures.append((*errors, len(drawing), 100 * up / down, seconds))
    pairs = zip(np.mean(figures, 0), np.max(figures, 0), (1, 1, 0, 0, 2), strict=True)
    return ", ".join(pens), *(f"{mean:,.{n}f} ({most:,.{n}f})" for mean, most, n in pairs)


def plots():
    images = list(map(measure.read, measure.image_paths("kodak")))
    measure.print_table(
        "kodak on A4, with a nib of 0.4 mm: the mean, and the worst",
        ["Pens", "Tone error", "At 4 pixels a mm", "Lines", "Travel, % of the ink", "CPU s"],
        (plot_row(images, pens) for pens in (["black"], CMYK)),
    )


def in_mupdf(pdf, size):
    """Premultiplied RGBA."""
    (page,) = pymupdf.open(stream=pdf)
    matrix = pymupdf.Matrix(size[0] / page.rect.width, size[1] / page.rect.height)
    pixmap = page.get_pixmap(matrix=matrix, alpha=True)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.h, pixmap.w, 4)[
        : size[1], : size[0]
    ]


def pdf_difference(drawing, scale=1):
    ours = drawing.render(scale).convert("RGBA").convert("RGBa")
    return (in_mupdf(drawing.to_pdf(), ours.size) - np.asarray(ours, float))[..., :3]


def pdf_row(image, name, **options):
    drawing = ENGINE.fit(image, **options)
    pdf, seconds = timed(drawing.to_pdf, 1)
    difference = pdf_difference(drawing)
    levels = f"{abs(difference).mean():.2f}", f"{measure.rmse(difference, 0):.2f}"
    return name, f"{len(drawing):,}", f"{seconds:.2f}", f"{len(pdf) / 1e6:.1f}", *levels


def pdfs():
    photo, large = measure.image_paths("kodak")[0], measure.image_paths("large")[0]
    many = {"count": 100_000, "effort": "oneshot"}
    cases = [
        (large, name, {"bases": name, **many})
        for name in ("triangle", "stroke", "rotated-ellipse", "brush")
    ]
    cases += [
        (photo, name, {"style": name}) for name in ("low-poly", "oil", "crayon", "watercolor")
    ]
    measure.print_table(
        "PDF, drawn by PyMuPDF at the input's size",
        ["Drawing", "Commands", "CPU s", "MB", "Levels from our render", "RMSE"],
        (pdf_row(image, name, **options) for image, name, options in cases),
    )


def imported(text):
    """As forza-painter reads it, and for the other shapes as Geometrize does."""
    canvas, *shapes = json.loads(text)["shapes"]
    commands = []
    for shape in shapes:
        name, data = GEOMETRIZE_TYPES[shape["type"]], np.rint(shape["data"])
        if name in ("ellipse", "rotated-ellipse", "circle"):
            data[2:4] = np.maximum(data[2:4], 1)
        if name == "ellipse":
            data = np.r_[data[:2] - data[2:], data[:2] + data[2:]]
        if name == "rotated-rectangle":
            data = np.r_[(data[:2] + data[2:4]) / 2, (data[2:4] - data[:2]) / 2, data[4]]
        *color, alpha = shape["color"]
        commands.append(strokewise.Command(name, data.tolist(), color, alpha / 255))
    background = canvas["color"][:3] if canvas["color"][3] else None
    return strokewise.Drawing.from_commands(commands, *canvas["data"][2:], background)


def liveries():
    errors = []
    for path in measure.image_paths("transparent"):
        drawing = ENGINE.fit(path, bases="rotated-ellipse", count=3000)
        errors.append(
            [each.error_against(path) for each in (drawing, imported(drawing.to_geometrize()))]
        )
    own, replayed = np.transpose(errors)
    measure.print_table(
        "transparent, 3,000 rotated ellipses",
        ["Our error", "As it is imported", "The largest rise"],
        [[f"{value:.2f}" for value in (own.mean(), replayed.mean(), max(replayed - own))]],
    )


if __name__ == "__main__":
    measure.run_parts(__doc__, {"plots": plots, "pdf": pdfs, "liveries": liveries})
