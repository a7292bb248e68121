import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import oracle
from helpers import BASES
from strokewise import Command, Drawing
from strokewise.bases.descriptor import BUILT_IN
from strokewise.fitting.passes import fit_start
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.options import fit_settings

WIDTH, HEIGHT = 29, 21
# Of the squared error on a shape's outline. The oracle knows how a triangle's edges are taken.
OUTLINE_SLACK = {"triangle": 0, "rectangle": 0.025, "stroke": 0.025, "quad": 0.14}
# A background and six fitted commands of each basis. The slacks are for these.
CANVASES = json.loads(Path(__file__).with_name("canvases.json").read_text())


def random_shapes(basis, count, width=WIDTH, height=HEIGHT):
    rng = np.random.default_rng(basis.number)
    return np.array([oracle.random_params(basis.kinds, rng, width, height) for _ in range(count)])


def new_batch(target, **options):
    batch = kernels.Batch()
    start = fit_start(Target(target, target.shape[1::-1]), fit_settings(options))
    batch.add(target, start._replace(spacing=10))
    return batch


def place_random(batch, basis, count):
    batch.pick_windows([count], 1, 8)
    batch.propose_random(basis.number, kernels.Sampler(0.7, 0.2, 1.1, 0.2), 64, 4)
    batch.place([count], 2, 0.3)


def canvas_of(batch, width, height):
    (indices, _, offsets, numbers), paints, _, _, background, _ = batch.result(
        0, [basis.native for basis in BUILT_IN.values()]
    )
    canvas = np.full((height, width, 3), background)
    for number, values, color, alpha in zip(
        indices, np.split(numbers, offsets[1:-1]), *paints, strict=True
    ):
        mask = kernels.coverage(number, [values], width, height)[0]
        canvas = oracle.paint(canvas, mask, color, alpha)
    return canvas


@pytest.mark.parametrize("name", BASES)
def test_coverage_agrees_with_the_oracle(name):
    basis = BUILT_IN[name]
    shapes = random_shapes(basis, 80)
    masks = kernels.coverage(basis.number, shapes, WIDTH, HEIGHT)
    assert 30 < sum(mask.any() for mask in masks) < len(masks)
    for params, mask in zip(shapes, masks, strict=True):
        expected = oracle.coverage(name, params, WIDTH, HEIGHT)
        # A stroke's sides are approximated, as well as sampled.
        assert abs(mask - expected).max() < (0.1 if len(params) == 7 else 0.05), params
        assert abs(mask - expected).mean() < 0.003, params


@pytest.mark.parametrize("name", BASES)
def test_scores_agree_with_the_oracle(name, photo):
    basis, target = BUILT_IN[name], np.ascontiguousarray(photo[10:74:2, 40:114:2])
    height, width, _ = target.shape
    background, rows = CANVASES[name]
    start = Drawing.from_commands([Command(name, *row) for row in rows], width, height, background)
    batch, canvas = new_batch(target, start=start), np.full((height, width, 3), background)
    for _, params, color, alpha in start:
        mask = kernels.coverage(basis.number, [params], width, height)[0]
        canvas = oracle.paint(canvas, mask, color, alpha)
    assert canvas.std(axis=(0, 1)).min() > 5
    shapes = random_shapes(basis, 60, width, height)
    misses = []
    for params, (gain, *color, alpha) in zip(
        shapes, batch.score(0, basis.number, shapes), strict=True
    ):
        mask = oracle.coverage(name, params, width, height)
        if mask.sum() < 0.02:
            assert gain == 0, params
            continue
        # The table takes an edge as upright within each row, so it errs along the outline.
        on_outline = ((target - canvas) ** 2).sum(-1)[(mask > 0) & (mask < 1)].sum()
        slack = OUTLINE_SLACK.get(name, 0.08) * on_outline + 20
        if name == "triangle":
            mask = oracle.upright_coverage(params, width, height)
        best = oracle.best_gain(target, canvas, mask) if mask.sum() > 0.05 else 0
        assert gain == pytest.approx(best, rel=0.005, abs=slack), params
        if gain > 0:
            reached = oracle.gain(target, canvas, mask, color, alpha)
            assert reached == pytest.approx(gain, rel=0.001, abs=slack), params
        misses.append((abs(gain - best), best))
    missed, gained = np.sum(misses, axis=0)
    assert missed < {"triangle": 0.0005, "quad": 0.035}.get(name, 0.02) * gained


def test_scores_of_whole_pixel_rectangles_are_exact(photo):
    basis, batch = BUILT_IN["rectangle"], new_batch(photo)
    place_random(batch, BUILT_IN["triangle"], 20)
    canvas = canvas_of(batch, 164, 123)
    boxes = np.sort(np.random.default_rng(0).integers(0, 123, (30, 2, 2)), axis=1).reshape(-1, 4)
    scores = batch.score(0, basis.number, boxes)
    for (x0, y0, x1, y1), (gain, *color, alpha) in zip(boxes, scores, strict=True):
        mask = np.zeros((123, 164))
        mask[y0:y1, x0:x1] = 1
        assert gain == pytest.approx(oracle.gain(photo, canvas, mask, color, alpha), 1e-3, 30)


@pytest.mark.parametrize("name", BASES)
@pytest.mark.parametrize("trials", [0, 4])
def test_a_sweep_lowers_the_error(name, trials, photo):
    batch = new_batch(photo)
    place_random(batch, BUILT_IN[name], 40)
    errors = []
    for _ in range(4):
        errors.append(((canvas_of(batch, 164, 123) - photo) ** 2).mean())
        batch.sweep(trials, 0.1, 0)
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.99 * errors[0]


@given(st.sampled_from(BASES), st.lists(st.floats(width=32), min_size=8, max_size=8))
def test_any_numbers_give_coverage_in_range(name, values):
    basis = BUILT_IN[name]
    sane = random_shapes(basis, 4)
    shapes = np.vstack([[values[: len(basis.kinds)]], sane])
    masks = kernels.coverage(basis.number, shapes, WIDTH, HEIGHT)
    assert ((masks >= 0) & (masks <= 1)).all()
    assert np.array_equal(masks[1:], kernels.coverage(basis.number, sane, WIDTH, HEIGHT))


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 30), st.integers(1, 30))
def test_shrinking_averages_areas(width, height, out_width, out_height):
    image = np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)
    fine = image.repeat(out_height, 0).repeat(out_width, 1)
    expected = fine.reshape(out_height, height, out_width, width, 3).mean((1, 3))
    assert abs(kernels.shrink(image, out_width, out_height) - expected).max() < 0.501


def test_squared_error_does_not_overflow():
    white = np.asarray(Image.new("RGB", (700, 700), "white"))
    black = np.asarray(Image.new("RGBA", (700, 700), "black"))
    assert kernels.squared_error(black, white, False) == white.size * 255**2


def test_arrays_of_the_wrong_shape_are_refused(photo):
    batch = new_batch(photo)
    batch.pick_windows([4], 1, 4)
    with pytest.raises(ValueError, match="proposals has the wrong shape"):
        batch.propose(0, np.zeros((3, 16, 6)))
    with pytest.raises(ValueError, match="no basis"):
        kernels.coverage(99, np.zeros((1, 6)), 4, 4)
    with pytest.raises(ValueError, match="target has the wrong shape"):
        new_batch(photo[..., :2])
