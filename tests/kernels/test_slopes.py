"""The gradient kernel against finite differences of its own error, and that against a render."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from strokewise import Command, Drawing
from strokewise.kernels import kernels

WIDTH, HEIGHT = 56, 72  # Three bands.
# The first has a hole, the second runs anticlockwise, and the third leaves the picture.
CONTOURS = [
    [
        [[6.2, 5.3], [47.6, 8.1], [55.1, 30.2, 44.3, 52.7], [30.5, 66.2, 12.4, 60.9, 4.7, 41.3]],
        [[18.3, 20.4], [20.6, 41.2], [37.8, 25.7]],
    ],
    [[[25.4, 14.6], [3.3, 40.8, 24.2, 67.5], [50.7, 58.4], [58.2, 40.1, 30.3, 44.4, 41.6, 18.2]]],
    [[[-6.5, 28.3], [33.7, 33.1], [14.2, 77.6]]],
]
PAINTS = [((200, 40, 30), 0.9), ((60, 90, 200), 0.6), ((40, 180, 90), 0.5)]
GRADIENT = (4, 20.2, 25.3, 44.1, 55.4, 120, -40, -150)


def scene(transparent, weighted):
    commands = []
    for contours, paint in zip(CONTOURS, PAINTS, strict=True):
        steps = [(len(p) // 2 * bool(n), *p) for each in contours for n, p in enumerate(each)]
        commands.append(Command("path", sum(steps, ()) + GRADIENT * (len(commands) == 1), *paint))
    drawing = Drawing.from_commands(commands, WIDTH, HEIGHT, None if transparent else (99, 120, 70))
    noise = gaussian_filter(np.random.default_rng(0).normal(0, 500, (HEIGHT, WIDTH, 5)), (4, 4, 0))
    target = np.uint8((noise + 128).clip(1, 255))
    if transparent:
        target[..., :3] = target[..., :3] * (target[..., 3:4] / 255)
    else:
        target[..., 3] = 255
    return drawing, target[..., : 5 if weighted else 3 + transparent].copy()


def measured(drawing, target, parts=1):
    descent = kernels.Descent(drawing.native, np.zeros(len(drawing), bool), target, 0.1)
    for part in range(parts):
        descent.measure(part, parts)
    return descent.find_slopes(), *descent.slopes()


def difference(drawing, target, table, column, place, step):
    def error(change):
        values = getattr(getattr(drawing, table), column).astype(float)
        values[place] += change
        changed = {table: getattr(drawing, table)._replace(**{column: values})}
        return measured(replace(drawing, **changed), target)[0]

    return (error(step) - error(-step)) / (2 * step)


def points_in_order(drawing):
    """The places of their x in `numbers`. A contour's first comes last."""
    places, first = [], []
    for place, kind in enumerate(drawing.geometry.kinds().tobytes().decode()):
        if kind == "k":
            code = drawing.geometry.numbers[place]
        elif kind == "x" and code == 0:
            places, first = places + first, [place]
        elif kind == "x" and code < 4:
            places.append(place)
    return places + first


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("transparent", [False, True])
def test_slopes_match_finite_differences(transparent, weighted):
    drawing, target = scene(transparent, weighted)
    _, points, paints = measured(drawing, target)

    def of_number(place, step=0.01):
        return difference(drawing, target, "geometry", "numbers", place, step)

    wanted = [[of_number(x), of_number(x + 1)] for x in points_in_order(drawing)]
    assert abs(np.array(wanted)).max() > 0.3
    assert points == pytest.approx(np.array(wanted), abs=0.02 * float(abs(points).max()))
    for row, slopes in enumerate(paints):
        colors = [difference(drawing, target, "paints", "colors", (row, c), 2) for c in range(3)]
        alpha = difference(drawing, target, "paints", "alphas", row, 0.01)
        assert slopes[:4] == pytest.approx([*(255 * np.array(colors)), alpha], rel=0.01, abs=0.02)
    first = drawing.geometry.offsets[2] - 7
    shade = [of_number(first + n, 0.05) for n in range(4)]
    shade += [255 * of_number(first + n, 2) for n in range(4, 7)]
    assert paints[1, 4:] == pytest.approx(shade, rel=0.02, abs=0.003)


def test_its_error_is_that_of_the_render_whatever_the_parts():
    drawing, target = scene(False, False)
    error, *slopes = measured(drawing, target)
    assert 255 * np.sqrt(2 * error / target.size) == pytest.approx(
        drawing.error_against(target), rel=0.003
    )
    assert all(map(np.array_equal, slopes, measured(drawing, target, 3)[1:]))
