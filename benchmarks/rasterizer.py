"""`Drawing.render` beside Blend2D, on the same drawing at 2048x2048 and on one thread."""

from functools import partial

import blend2d
import numpy as np

from benchmarks import measure
from strokewise import Command, Drawing
from strokewise.backends import render
from strokewise.support.threads import Pool

SIDE = 2048
# Each shape's size in pixels, and how many there are.
SIZES = {"small": (16, 40_000), "medium": (63, 10_000), "large": (500, 1_000)}
# Blend2D's Python binding has no curves, so it is given outlines that stray at most this far.
FLATNESS = 0.1


def random_drawing(basis, size, count):
    rng = np.random.default_rng(0)
    centres = rng.uniform(0, SIDE, (count, 1, 2))
    if basis == "triangle":
        turns = rng.uniform(0, 2 * np.pi, (count, 1)) + np.arange(3) * 2.1 + rng.random((count, 3))
        params = centres + 0.6 * size * np.stack([np.cos(turns), np.sin(turns)], -1)
    elif basis == "ellipse":
        params = centres + rng.uniform(0.3, 0.6, (count, 1, 2)) * size * np.array([[-1], [1]])
    else:
        local = size * (np.array([-0.5, 0, 0.5]) + [0, 1j, 0] * rng.uniform(-0.4, 0.4, (count, 1)))
        points = local * np.exp(2j * np.pi * rng.random((count, 1)))
        points = (centres + np.stack([points.real, points.imag], -1)).reshape(count, -1)
        params = np.hstack([points, rng.uniform(0.1, 0.25, (count, 1)) * size])
    commands = (
        Command(basis, row, rng.integers(256, size=3), rng.integers(60, 230) / 255)
        for row in params.reshape(count, -1).round(2)
    )
    return Drawing.from_commands(commands, SIDE, SIDE, (255, 255, 255))


def arc(radius, turn):
    return np.linspace(0, turn, 1 + int(np.ceil(turn * np.sqrt(radius / (8 * FLATNESS)))))


def outline(basis, params):
    """The shape's corners, as complex numbers."""
    points = np.array(params[:6:2]) + 1j * np.array(params[1:6:2])
    if basis == "triangle":
        return points
    if basis == "ellipse":
        radii = (points[1] - points[0]) / 2
        angles = arc(max(radii.real, radii.imag), 2 * np.pi)[1:]
        return points.mean() + radii.real * np.cos(angles) + 1j * radii.imag * np.sin(angles)
    start, control, end = points
    bend, radius = start - 2 * control + end, params[6] / 2
    t = np.linspace(0, 1, 2 + int(np.sqrt(abs(bend) / (3 * FLATNESS))))
    curve, velocity = start + 2 * t * (control - start) + t * t * bend, control - start + t * bend
    offset, cap = 1j * radius * velocity / abs(velocity), np.exp(-1j * arc(radius, np.pi)[1:-1])
    sides = [
        curve + offset,
        end + offset[-1] * cap,
        (curve - offset)[::-1],
        start - offset[0] * cap,
    ]
    return np.concatenate(sides)


def blend2d_calls(drawing):
    """The paths are built beforehand, and are not part of Blend2D's time."""
    calls = []
    for basis, params, color, alpha in drawing:
        path = blend2d.Path()
        for index, point in enumerate(outline(basis, params)):
            (path.line_to if index else path.move_to)(point.real, point.imag)
        path.close()
        calls.append((*color, round(255 * alpha), path))
    return calls


def blend2d_render(calls, side=SIDE):
    image = blend2d.Image(side, side)
    context = blend2d.Context(image)
    context.set_fill_style_rgba(255, 255, 255, 255)
    context.fill_all()
    for red, green, blue, alpha, path in calls:
        context.set_fill_style_rgba(red, green, blue, alpha)
        context.fill_path(path)
    context.end()
    return image


def rows():
    for basis in ("triangle", "ellipse", "stroke"):
        for name, (size, count) in SIZES.items():
            drawing = random_drawing(basis, size, count)
            calls = blend2d_calls(drawing)
            ours, seconds = measure.timed(partial(render.picture, drawing, 1, Pool(1)), 7)
            theirs, their_seconds = measure.timed(partial(blend2d_render, calls), 7)
            empty = [(*call[:4], blend2d.Path()) for call in calls]
            _, loop_seconds = measure.timed(partial(blend2d_render, empty, 1), 7)
            reference = np.asarray(measure.resvg(drawing.to_svg()).convert("RGB"), float)
            yield [
                f"{count:,} {name} {basis}s",
                f"{1000 * seconds:.0f}",
                f"{1000 * their_seconds:.0f}",
                f"{loop_seconds / their_seconds:.0%}",
                f"{their_seconds / seconds:.2f}",
                f"{abs(np.asarray(ours) - reference).mean():.2f}",
                f"{abs(theirs.asarray()[..., 2::-1] - reference).mean():.2f}",
            ]


if __name__ == "__main__":
    measure.print_table(
        f"Translucent shapes at {SIDE}x{SIDE}, one thread",
        [
            "Drawing",
            "Our ms",
            "Blend2D's",
            "Its Python loop",
            "Times as fast",
            "Our levels from resvg",
            "Blend2D's",
        ],
        rows(),
    )
