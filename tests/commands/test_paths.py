"""The `path` basis, as a command like any other."""

import json

import numpy as np
import pytest
from PIL import Image

import strokewise
from helpers import ROOT, resvg, rmse
from strokewise import Command, Drawing, DrawingError, Drawings

STORED = ROOT / "tests" / "stored" / "drawing-3.json"
SQUARE = (0, 2, 2, 1, 9, 2, 1, 9, 9, 1, 2, 9)


def one_path(params, blend="over"):
    return Drawing.from_commands([Command("path", params, (9, 9, 9), 1)], 64, 48, (255,) * 3, blend)


def tangle(rng):
    params = []
    for _ in range(rng.integers(1, 4)):
        for code in (0, *rng.integers(1, 4, rng.integers(2, 7))):
            params += [code, *rng.uniform(-10, 74, 2 * max(code, 1)).round(2)]
    return params


def test_a_stored_drawing_has_its_hole_and_its_gradient():
    drawing = strokewise.load(STORED)
    picture = drawing.render()
    assert [picture.getpixel((x, 16)) for x in (4, 12, 27, 35, 43)] == [
        (200, 40, 30),
        (240, 236, 220),
        (20, 60, 200),
        (120, 60, 100),
        (220, 60, 0),
    ]
    saved, stored = json.loads(drawing.to_json()), json.loads(STORED.read_text())
    assert (saved["version"], saved["commands"]) == (3, stored["commands"])
    assert json.loads(drawing[2:].to_json())["version"] == 1


@pytest.mark.parametrize("seed", range(12))
def test_contours_that_cross_draw_as_in_resvg(seed):
    drawing = one_path(tangle(np.random.default_rng(seed)))
    # At its own size, resvg's four samples a row would be most of the difference.
    large = drawing.to_svg().replace('width="64" height="48"', 'width="512" height="384"', 1)
    difference = abs(np.asarray(resvg(large).convert("RGB").reduce(8), int) - drawing.render())
    assert difference.max() <= 12 and difference.mean() < 0.3


def test_an_overlap_is_painted_once():
    assert one_path(SQUARE * 2).render().tobytes() == one_path(SQUARE).render().tobytes()


@pytest.mark.parametrize("ends", [(0, 0, 9, 9), (5, 5, 5, 5), (9, 0, 3, 1)])
def test_a_gradient_is_clipped_as_in_its_svg(ends):
    drawing = one_path((*SQUARE, 4, *ends, 255, -255, 90))
    assert abs(np.asarray(resvg(drawing.to_svg()).convert("RGB"), int) - drawing.render()).max() < 3


def test_a_refit_finds_the_colours_under_a_gradient():
    drawing = strokewise.load(STORED)
    tinted = [each._replace(color=(30, 90, 220), alpha=0.8) for each in drawing]
    start = Drawing.from_commands(tinted, 48, 32, drawing.background)
    (found,) = strokewise.Engine().refit([start], [drawing.render()], colors=True)
    assert found.error < 1 and [each.params for each in found] == [each.params for each in drawing]


def test_contributions_add_up_and_an_animation_ends_on_the_drawing(tmp_path):
    drawing = strokewise.load(STORED)
    picture = drawing.render()
    blank = drawing[:0].error_against(picture)
    assert drawing.contributions(picture).sum() == pytest.approx(blank, abs=0.3)
    drawing.save_animation(tmp_path / "a.webp", scale=1)
    with Image.open(tmp_path / "a.webp") as animation:
        animation.seek(animation.n_frames - 1)
        assert rmse(animation.convert("RGB"), picture) < rmse(drawing[:1].render(), picture) / 3


def test_arrays_pad_paths_and_take_them_back():
    drawing = strokewise.load(STORED)
    params = np.zeros((1, 3, 30))
    for row, command in zip(params[0], drawing, strict=True):
        row[: len(command.params)] = command.params
    drawings = Drawings.from_arrays(
        params,
        [[each.color for each in drawing]],
        [[each.alpha for each in drawing]],
        kinds=[[0, 0, 1]],
        kind_names=["path", "circle"],
        sizes=[(48, 32)],
        backgrounds=[drawing.background],
    )
    assert drawings[0] == drawing
    assert np.array_equal(drawings.params, params[..., :26])
    assert np.array_equal(drawings.render()[0], drawing.render())


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ((), "starts with a move"),
        ((1, 2, 3), "start with a move"),
        ((0, 1, 1, 3, 2, 2), "within a step"),
        ((0, 1, 1, 1.5, 2, 2), "code from 0 to 4"),
        ((0, 1, 1, 4, 0, 0, 1, 1, 0, 0, 0, 1, 2, 2), "last step"),
        ((*SQUARE, 4, 0, 0, 1, 1, 0, 0, 256), "-255 to 255"),
        ((0, 1, float("nan")), "number"),
        ((0,) * 1_000_002, "at most 1,000,000"),
    ],
)
def test_bad_steps_are_named(params, cause):
    with pytest.raises(DrawingError, match=rf"commands\[0\]: params.*{cause}"):
        one_path(params)


def test_the_add_blend_takes_only_flat_paths():
    assert one_path(SQUARE, "add").render().getpixel((5, 5)) == (136, 136, 136)
    with pytest.raises(DrawingError, match="only with blend 'over'"):
        one_path((*SQUARE, 4, 0, 0, 1, 1, 0, 0, 0), "add")
