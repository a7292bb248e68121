"""Makes every picture in the README and docs, from scikit-image's public-domain photos."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

import strokewise
from benchmarks.browser import open_page
from benchmarks.clips import made_clip
from strokewise.bases.descriptor import BUILT_IN
from strokewise.custom.names import choose
from strokewise.fitting.passes import fit_start
from strokewise.fitting.styles import STYLES
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.networks import bundle
from strokewise.options import fit_settings
from strokewise.signals.plot import plot_svg
from strokewise_trainer.shapes.black_box import CELLS, BlackBox

FOLDER = Path(__file__).parent / "images"
PANEL = (480, 360)


def save_grid(name, panels, across):
    width, height = (side + 6 for side in PANEL)
    sheet = Image.new("RGB", (across * width - 6, len(panels) // across * height - 6), "white")
    for index, panel in enumerate(panels):
        sheet.paste(panel, (index % across * width, index // across * height))
    sheet.save(FOLDER / name, quality=88)


def framed(pixels, times=1):
    size = times * PANEL[0], times * PANEL[1]
    return ImageOps.fit(Image.fromarray(pixels), size, centering=(0.5, 0))


def drawn(pixels, **options):
    return strokewise.fit(framed(pixels), **options).render() if options else framed(pixels)


def gallery():
    face = data.astronaut()
    panels = [drawn(face), drawn(face, count=200), drawn(face, count=200, weights="faces")]
    save_grid("headline.jpg", panels, 3)
    photos = [framed(photo, 2) for photo in (face[:300, 40:440], data.rocket(), data.coffee())]
    drawings = [strokewise.fit(photo, style=style) for style in STYLES for photo in photos]
    panels = [photo.reduce(2) for photo in photos] + [each.render().reduce(2) for each in drawings]
    save_grid("gallery.jpg", panels, 3)
    details = [each.render(3).crop((940, 600, 1900, 1320)).reduce(2) for each in drawings[::3]]
    save_grid("details.jpg", details, 2)
    drawings[5].stages(photos[2]).save(FOLDER / "stages.jpg", quality=85)


def plots():
    photo = framed(data.astronaut()[:300, 40:440], 2)
    choices = {}, {"max_length": 20}, {"pens": ["cyan", "magenta", "yellow", "black"]}
    drawings = [strokewise.plot(photo, **options) for options in choices]
    save_grid("plots.jpg", [each.render(2).reduce(4) for each in drawings], 3)


def tracing():
    horse = ImageOps.pad(Image.fromarray(data.horse()).convert("L"), (640, 640), color=255)
    word = Image.new("RGB", (160, 160), "#fc3")
    pen = ImageDraw.Draw(word)
    pen.text((80, 45), "Ag", "#235", ImageFont.load_default(72), "mm")
    pen.text((80, 120), "s&8", "#c22", ImageFont.load_default(60), "mm")
    figure = Figure((12, 3.1), layout="constrained")
    images = word, horse.reduce(4).convert("RGB")
    for (left, right), image in zip(figure.subplots(1, 4).reshape(2, 2), images, strict=True):
        drawing = strokewise.trace(image)
        show(left, image, "160 pixels", interpolation="nearest")
        show(right, drawing.render(4), "traced", extent=(0, 160, 160, 0))
        steps = np.flatnonzero(drawing.geometry.kinds() == ord("k"))[1:]
        right.plot(*(drawing.geometry.numbers[steps - back] for back in (2, 1)), "c.", ms=3)
    figure.savefig(FOLDER / "tracing.png", dpi=100)


def show(axes, picture, title="", **settings):
    axes.imshow(picture, **settings)
    axes.set(title=title, xticks=[], yticks=[])


def generator():
    box = BlackBox(BUILT_IN["triangle"])
    params = box.sample(200, np.random.default_rng(0))
    params = params[box.draw(params).sum(1).argsort()[-60::8]]
    network = bundle.Network(choose("triangle").controller.bundle, bundle.GENERATOR)
    figure = Figure((9, 2.5), layout="constrained")
    rows = {"black box": box.draw(params).numpy(), "generator": network(params.numpy())[0]}
    for row, (name, patches) in zip(figure.subplots(2, len(params)), rows.items(), strict=True):
        for axes, patch in zip(row, patches, strict=True):
            show(axes, patch[: CELLS**2].reshape(CELLS, CELLS), cmap="gray_r", vmin=0, vmax=1)
        row[0].set_ylabel(name)
    figure.savefig(FOLDER / "generator.png", dpi=90)


def controller():
    photo, batch = kernels.shrink(data.astronaut(), 96, 96), kernels.Batch()
    batch.add(photo, fit_start(Target(photo, (96, 96)), fit_settings({})))
    batch.pick_windows([5], 1, 5)
    windows = batch.features()
    figure = Figure((9, 2), layout="constrained")
    proposals, _ = choose("triangle").controller(windows)
    for axes, window, params in zip(figure.subplots(1, 5), windows, proposals, strict=True):
        show(axes, window[0], cmap="gray", extent=(-1, 1, 1, -1))
        for corners in params:
            axes.fill(corners[::2], corners[1::2], fill=False, color="tab:orange", linewidth=0.7)
        axes.set(xlim=(-1, 1), ylim=(1, -1))
    figure.savefig(FOLDER / "controller.png", dpi=90)


def passes():
    photo = kernels.shrink(data.astronaut(), 64, 64)
    options = {"bases": ["rectangle", "ellipse"], "blend": "add", "effort": "raw"}
    drawing = strokewise.fit(photo, count=500, passes=10, **options)
    stages = {f"pass {n}": drawing[: 50 * n] for n in (1, 3, 10)}
    (stages["refitted"],) = strokewise.Engine().refit([drawing], [photo], colors=True)
    figure = Figure((9, 2.1), layout="constrained")
    first, *others = figure.subplots(1, 5)
    show(first, photo, "target")
    for axes, (name, stage) in zip(others, stages.items(), strict=True):
        show(axes, stage.render(3), f"{name}: {stage.error_against(photo):.1f}")
    figure.savefig(FOLDER / "passes.png", dpi=90)


def function():
    days = np.arange("2021-01-01", "2025-01-01", dtype="datetime64[D]")
    t = np.arange(3 * 365)
    sales = 200 + 0.15 * t - 0.1 * np.maximum(t - 700, 0) + 30 * np.sin(2 * np.pi * t / 365.25)
    sales += 8 * np.sin(2 * np.pi * t / 7) + np.random.default_rng(4).normal(0, 5, len(t))
    sales[400:450] = np.nan
    (terms,) = strokewise.Engine().fit_functions(sales, days[: len(t)])
    (FOLDER / "function.svg").write_text(plot_svg(sales, terms, days))


def packed():
    panels = []
    for photo in map(framed, (data.astronaut(), data.coffee())):
        sizes = (strokewise.pack(photo, max_bytes=most) for most in (21, 100, 200, 500))
        panels += [photo, *(strokewise.unpack(each, PANEL).render() for each in sizes)]
    save_grid("packed.jpg", panels, 5)


def video():
    photos = [Image.fromarray(each()) for each in (data.coffee, data.astronaut)]
    frames = list(
        itertools.islice(made_clip(photos, (400, 266), 0.002, figures=1, speed=0.006), 36)
    )
    steady = strokewise.Engine().fit_frames(frames, count=300)
    first, *rest = (
        Image.fromarray(np.hstack([strokewise.fit(frame, count=300).render(), drawing.render()]))
        for frame, drawing in zip(frames, steady, strict=True)
    )
    first.save(FOLDER / "video.webp", append_images=rest, duration=60, loop=0, quality=35)


def inspector():
    photo = data.coffee()
    with open_page() as page:
        page.set_content(strokewise.fit(photo, count=200).to_html(photo, True, "coffee.png"))
        page.wait_for_selector("#shown:not(:empty)")
        page.mouse.move(420, 210)
        page.wait_for_selector("#basis:not(:empty)")
        page.screenshot(
            path=FOLDER / "inspector.jpg",
            quality=80,
            clip={"x": 0, "y": 0, "width": 1200, "height": 680},
        )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for make in (
        gallery,
        plots,
        tracing,
        packed,
        video,
        generator,
        controller,
        passes,
        function,
        inspector,
    ):
        make()
