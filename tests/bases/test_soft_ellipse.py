"""The basis that packed pictures are made of, in every format."""

import json

import numpy as np
import pytest

import strokewise
from benchmarks.printing import pdf_difference
from helpers import ROOT, resvg, rmse
from strokewise import Command, Drawing, DrawingError, Drawings, OptionError

STORED = ROOT / "tests" / "stored" / "drawing-4.json"


def coverage(*params, scale=1):
    drawing = Drawing.from_commands(
        [Command("soft-ellipse", params, (255,) * 3, 1)], 700, 90, (0,) * 3
    )
    return np.asarray(drawing.render(scale))[..., 0] / 255


@pytest.mark.parametrize("softness", [0.3, 0.75, 1])
def test_coverage_follows_the_formula(softness):
    y, x = np.mgrid[:90, :700] + 0.5
    place = (x - 500 + 1j * (y - 40)) * np.exp(-1j * np.radians(25))
    t = np.clip((1 - np.hypot(place.real / 120, place.imag / 30)) / softness, 0, 1)
    assert abs(coverage(500, 40, 120, 30, 25, softness) - t * t * (3 - 2 * t)).max() < 0.004


@pytest.mark.parametrize("params", [(50, 40, 30, 20, 10, 0), (50.3, 40.6, 30, 1.5, 70, 0.3)])
def test_a_hard_or_thin_one_is_antialiased(params):
    small, large = coverage(*params), coverage(*params, scale=8).reshape(90, 8, 700, 8).mean((1, 3))
    assert small.sum() == pytest.approx(large.sum(), rel=0.04) and abs(small - large).max() < 0.3


def test_a_version_4_drawing_opens_and_saves_in_every_format(tmp_path):
    drawing = strokewise.load(STORED)
    assert drawing[0] == ("soft-ellipse", (40, 30, 50, 22, 20, 0.75), (200, 60, 20), 1)
    assert json.loads(drawing.to_json())["version"] == 4
    assert rmse(resvg(drawing.to_svg()).convert("RGB"), drawing.render()) < 1.5
    assert rmse(pdf_difference(drawing, 4), 0) < 2
    for suffix in ("json", "svg", "uri", "pdf", "txt", "html", "png", "jpg", "webp", "gif"):
        drawing.save(tmp_path / f"a.{suffix}")
    assert strokewise.load(tmp_path / "a.json") == drawing
    with pytest.raises(OptionError, match="only an image can be packed"):
        drawing.save(tmp_path / "a.packed")


def test_a_packed_picture_is_a_drawing_like_any_other(photo):
    drawing = strokewise.unpack(strokewise.pack(photo, effort="fast"), (164, 123))
    error = drawing.error_against(photo)
    assert rmse(resvg(drawing.to_svg()).convert("RGB"), drawing.render()) < 2
    assert rmse(pdf_difference(drawing, 3), 0) < 3
    assert drawing[:0].error_against(photo) - drawing.contributions(photo).sum() == pytest.approx(
        error, abs=0.1
    )
    assert strokewise.Engine().refit([drawing], [photo], colors=True)[0].error < error
    more = strokewise.fit(photo, start=drawing, count=len(drawing) + 30)
    assert more[: len(drawing)] == drawing[:] and more.error < 0.9 * error


def test_its_softness_is_a_share():
    with pytest.raises(DrawingError, match=r"params.* 0 to 1"):
        coverage(1, 1, 1, 1, 0, 1.5)
    arrays = {
        "colors": [[[0, 0, 0]]],
        "alphas": [[1]],
        "sizes": (9, 9),
        "kind_names": ["soft-ellipse"],
    }
    assert Drawings.from_arrays(params=[[[4, 4, 3, 2, 0, 1]]], **arrays).render()[0, 4, 4, 3] > 150
    with pytest.raises(DrawingError, match=r"params.* 0 to 1"):
        Drawings.from_arrays(params=[[[4, 4, 3, 2, 0, -1]]], **arrays)


def test_fit_says_what_draws_it(photo):
    with pytest.raises(OptionError, match="drawn by pack"):
        strokewise.fit(photo, bases="soft-ellipse")
