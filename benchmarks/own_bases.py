"""Users' bases: the time to train one, what that wins, and the cost of a slow black box."""

import subprocess
import sys
import time
from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

import strokewise
from benchmarks import controllers, measure

FOLDER = measure.OUT / "bases"
ENGINE = strokewise.Engine(threads=1)
ARROW = """<svg xmlns="http://www.w3.org/2000/svg">
<path fill-rule="evenodd" d="M0 14H52V0L90 24 52 48V34H0L9 24ZM60 20H68V28H60Z"/></svg>"""


def brush():
    """A soft dab with bristle marks, which fades along its length."""
    y, x = np.mgrid[-1:1:80j, -1:1:200j]
    bristles = np.random.default_rng(1).uniform(0.55, 1, (80, 1))
    alpha = np.clip(2.5 * (1 - x**4 - y**2), 0, 1) * bristles * (0.8 - 0.2 * x)
    return Image.fromarray(np.uint8(255 - 255 * alpha))


def footprint():
    image = Image.new("L", (150, 220), 255)
    for box in [(25, 70, 125, 215), (5, 30, 45, 75), (50, 0, 95, 55), (102, 22, 142, 70)]:
        ImageDraw.Draw(image).ellipse(box, 0)
    return image.filter(ImageFilter.GaussianBlur(1))


def slow_pen(params, width, height):
    """A black box that takes a millisecond."""
    time.sleep(0.001)
    image = Image.new("L", (width, height))
    x = np.linspace(0.1, 0.9, 40)
    y = 0.5 + params["swing"] * np.sin(2 * np.pi * params["waves"] * x)
    points = list(zip(x * width, y * height, strict=True))
    ImageDraw.Draw(image).line(points, 255, round(params["nib"] * width), "curve")
    return image


PEN_PARAMS = {"swing": (0, 0.3), "waves": (0.3, 2), "nib": (0.05, 0.2)}
pen = strokewise.Basis(slow_pen, PEN_PARAMS)


def trained(name):
    """A bundle trained on one thread with default settings, and the seconds that it took."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    source = "benchmarks.own_bases:pen" if name == "pen" else FOLDER / name
    if name == "arrow.svg":
        source.write_text(ARROW)
    elif name != "pen":
        {"brush.png": brush, "footprint.png": footprint}[name]().save(source)
    bundle, record = FOLDER / f"{name}.bundle", FOLDER / f"{name}.seconds"
    if not record.exists():
        command = [
            sys.executable,
            "-m",
            "strokewise_trainer",
            source,
            "-o",
            bundle,
            "--threads",
            "1",
        ]
        train = partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
        record.write_text(str(measure.timed(train, 1, time.perf_counter)[1]))
    return bundle, float(record.read_text())


def kodak():
    return [measure.read(path) for path in measure.image_paths("kodak256")]


def file_rows():
    images, tuning = kodak(), controllers.tuning_images()[::2]

    def seconds(basis, effort):
        return measure.fit_all(partial(ENGINE.fit, bases=basis, effort=effort), images)[1]

    for name in ("brush.png", "arrow.svg", "footprint.png"):
        bundle, training_seconds = trained(name)
        ratios = (
            seconds(bundle, e) / seconds("triangle", e) for e in ("oneshot", "fast", "normal")
        )
        yield [
            name,
            f"{training_seconds / 60:.1f}",
            ", ".join(f"{ratio:.1f}" for ratio in ratios),
            *controllers.time_to_equal_error(str(bundle), tuning, images),
        ]


def files():
    measure.print_table(
        "kodak256, 100 commands, one thread",
        [
            "Basis",
            "Minutes to train",
            "Time against triangles: `oneshot`, `fast`, `normal`",
            "Unpolished RMSE",
            "Tuned sampler's time to reach it, as a multiple",
        ],
        file_rows(),
    )


def black_box_rows():
    images, bundle = kodak(), trained("pen")[0]
    exact = strokewise.Basis.from_figures("pen", [pen.figure(i) for i in range(len(pen))])

    def fit(image, how):
        calls = []

        def counted(*arguments):
            calls.append(1)
            return slow_pen(*arguments)

        basis = strokewise.Basis(counted, PEN_PARAMS, bundle=bundle if how == "Trained" else None)
        drawing = ENGINE.fit(image, bases=exact if how == "Exact" else basis)
        return drawing.error_against(image), len(calls) / len(drawing)

    names = {
        "Exact": "Every real mask, drawn beforehand",
        "Trained": "Its generator",
        "Untrained": "Real masks, untrained",
    }
    results = {how: np.array([fit(image, how) for image in images]) for how in names}
    for how, result in results.items():
        error = result[:, 0].mean()
        calls = "" if how == "Exact" else f"{result[:, 1].max():.2f}"
        yield [
            names[how],
            f"{error:.2f}",
            f"{error / results['Exact'][:, 0].mean() - 1:+.1%}",
            calls,
        ]


def black_box():
    measure.print_table(
        "A pen that takes 1 ms a call: kodak256, 100 commands, `normal`",
        ["Scored on", "RMSE", "Against exact", "Calls a command, at most"],
        black_box_rows(),
    )


if __name__ == "__main__":
    measure.run_parts(__doc__, {"files": files, "black-box": black_box})
