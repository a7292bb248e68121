"""`bases="path"`, with each of the other options."""

import numpy as np
import pytest
from PIL import Image

import strokewise
from helpers import cut_out, resvg, rmse
from strokewise import OptionError


def fit(image, **options):
    return strokewise.fit(image, **{"bases": "path", "count": 30, **options})


def points_of(drawing):
    """The most that a path has. A last curve names the first point again."""
    kinds, numbers = drawing.geometry.kinds(), drawing.geometry.numbers
    each = np.split(np.c_[kinds, numbers], drawing.geometry.offsets[1:-1])
    points = (np.c_[p[p[:, 0] == ord("x"), 1], p[p[:, 0] == ord("y"), 1]] for p in each)
    return max(len(p) - np.array_equal(p[0], p[-1]) for p in points)


def test_paths_beat_their_seeds_and_each_effort_the_one_before(photo):
    drawings = [fit(photo, effort=effort) for effort in ("oneshot", "fast", "normal", "best")]
    errors = [drawing.error for drawing in drawings]
    assert errors == sorted(errors, reverse=True)
    assert errors[2] < 0.9 * fit(photo, bases="quad").error
    for drawing in drawings:
        assert [command.basis for command in drawing] == ["path"] * 30
        assert rmse(resvg(drawing.to_svg()).convert("RGB"), photo) < drawing.error + 0.3
        assert strokewise.load(drawing.to_json().encode()) == drawing


@pytest.mark.parametrize("points", [3, 4, 7, 10, 25])
def test_points_is_the_most(points, photo):
    assert points_of(fit(photo, points=points, effort="fast")) == points


def test_threads_and_batches_change_nothing(photo):
    large = np.asarray(Image.fromarray(photo).resize((500, 375)))
    options = {"bases": "path", "count": 20, "size": "full"}
    alone = strokewise.Engine(threads=1).fit(large, **options)
    assert strokewise.Engine(threads=2).fit(large, **options) == alone
    assert strokewise.Engine().fit_batch([photo, large], **options)[1] == alone


def test_it_keeps_to_a_palette_an_alpha_and_a_background(photo):
    drawing = fit(photo, palette=["navy", "white", "orange"], alpha=0.5, background="red")
    assert {c.color for c in drawing} <= {(0, 0, 128), (255, 255, 255), (255, 165, 0)}
    assert ({c.alpha for c in drawing}, drawing.background) == ({0.5}, (255, 0, 0))
    picked = fit(photo, palette=4)
    assert len({picked.background, *(c.color for c in picked)}) == 4
    assert picked.error < fit(photo, palette=4, bases="quad").error


def test_weights_draw_the_paths_to_them(photo):
    weights = np.full(photo.shape[:2], 0.02)
    weights[face := np.s_[20:70, 50:100]] = 1
    plain, weighted = (np.asarray(fit(photo, weights=w).render())[face] for w in (None, weights))
    assert rmse(weighted, photo[face]) < 0.8 * rmse(plain, photo[face])


def test_transparency_is_kept(photo):
    drawing = fit(image := cut_out(photo))
    assert drawing.background is None
    assert drawing.error < fit(image, bases="quad").error
    assert np.asarray(drawing.render())[image[..., 3] == 0, 3].mean() < 2


def test_it_mixes_with_other_bases_and_continues_a_drawing(photo):
    start = fit(photo, bases=["path", "circle", "glyph"])
    assert {"path"} < {c.basis for c in start} <= {"path", "circle", "glyph"}
    for bases in ("path", "triangle"):
        more = fit(photo, bases=bases, start=start, count=45)
        assert list(more[:30]) == list(start) and len(more) == 45 and more.error < start.error


def test_goals_and_sparsity_work(photo):
    reached = fit(photo, target_error=22, count=None, effort="fast")
    assert 20 < reached.error <= 22
    small = fit(photo, max_bytes=1500, count=None, effort="fast")
    assert 1200 < len(small.to_svg()) <= 1500 and small[0].basis == "path"
    assert 10 < len(fit(photo, sparsity=3)) < 30


def test_flat_and_tiny_images():
    assert len(fit(np.full((40, 40, 3), 9, np.uint8))) == 0
    assert fit(np.uint8([[0, 255]]), count=3).error < 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"points": 2}, "points"),
        ({"points": 101}, "points"),
        ({"points": 5, "bases": "quad"}, "not among the bases"),
        ({"blend": "add"}, "does not work with blend 'add'"),
    ],
)
def test_bad_options_are_named(options, cause, photo):
    with pytest.raises(OptionError, match=cause):
        fit(photo, **options)
