import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from scipy.spatial import KDTree

import oracle
import strokewise
from strokewise import Command, Drawing

AWKWARD = {
    "zero length": (20, 20, 20, 20, 20, 20),
    "there and back": (6, 8, 60, 50, 6, 8),
    "back along itself": (5, 20.3, 60, 20.3, 15, 20.3),
    "hairpin": (5, 18, 65, 20, 5, 22),
    "control on an end": (5, 5, 5, 5, 33, 30),
    "nearly level": (3, 20.2, 20, 20.9, 37, 20.4),
    "tight turn": (8, 34, 20, -20, 30, 34),
}


@pytest.mark.parametrize("width", [0.4, 3, 11])
@pytest.mark.parametrize("points", AWKWARD.values(), ids=AWKWARD)
def test_a_stroke_is_covered_once_wherever_it_overlaps_itself(points, width):
    params = (*points, width)
    drawing = Drawing.from_commands([Command("stroke", params, (0, 0, 0), 0.5)], 40, 40, (200,) * 3)
    ours = np.asarray(drawing.render(), float)[..., 0]
    assert ours.min() >= 100
    assert abs(ours - (200 - 100 * oracle.coverage("stroke", params, 40, 40))).max() < 7


@pytest.mark.parametrize("width", [3, 40, 400, 1e8])
@pytest.mark.parametrize("points", AWKWARD.values(), ids=AWKWARD)
def test_a_large_stroke_is_covered_once_too(points, width):
    params = (*(6 * value for value in points), width)
    commands = [Command("stroke", params, (0, 0, 0), 0.5)]
    ours = np.asarray(Drawing.from_commands(commands, 400, 300, (200,) * 3).render(), float)[..., 0]
    t = np.linspace(0, 1, 3000)[:, None]
    start, control, end = np.reshape(params[:6], (3, 2))
    curve = KDTree((1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end)
    y, x = np.mgrid[:300:3, :400:3]
    depth = width / 2 - curve.query(np.dstack([x, y]) + 0.5)[0]
    assert ours.min() == 100 and (ours[y, x][depth > 0.9] == 100).all()
    assert (ours[y, x][depth < -0.9] == 200).all()


def test_strokes_are_quadratic_paths_with_round_caps():
    command = Command("crayon", (1, 2, 3.5, -4, 5, 6, 0.75), (255, 0, 0), 0.5)
    svg = ElementTree.fromstring(Drawing.from_commands([command], 9, 9).to_svg())
    assert (svg.get("fill"), svg.get("stroke-linecap")) == ("none", "round")
    assert svg[-1][0].attrib == {
        "d": "M1 2Q3.5-4 5 6",
        "stroke-width": ".75",
        "stroke": "#f00",
        "stroke-opacity": ".5",
    }


def test_a_strokes_width_is_fitted_and_a_crayons_comes_from_its_level(photo):
    strokes, crayon = (
        [command.params[6] for command in strokewise.fit(photo, count=300, bases=basis)]
        for basis in ("stroke", "crayon")
    )
    assert len(set(strokes)) > 100
    assert len(set(crayon)) <= 4
    assert max(crayon) < 3.5 < 10 < max(strokes)
