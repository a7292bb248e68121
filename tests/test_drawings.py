"""Arrays in and arrays out."""

import pickle

import numpy as np
import pytest
from PIL import Image

import strokewise
from helpers import cut_out, nearly_flat_pair
from strokewise import DrawingError, Drawings, ImageError, OptionError
from strokewise.backends import cpu

ENGINE = strokewise.Engine(threads=2)
QUICK = {"count": 12, "effort": "fast"}
FIELDS = "params", "colors", "alphas", "kinds", "kind_names", "counts"


@pytest.fixture(scope="module")
def stack(photo):
    flat = np.full((40, 50, 3), 99, np.uint8)
    return np.stack([*(photo[15 * n :, 20 * n :][:40, :50] for n in range(5)), flat])


@pytest.fixture(scope="module")
def mixed(stack):
    """Every other one is transparent."""
    opaque = np.full((40, 50), 255, np.uint8)
    return np.stack([cut_out(x) if n % 2 else np.dstack([x, opaque]) for n, x in enumerate(stack)])


@pytest.fixture(scope="module")
def drawings(mixed):
    return ENGINE.fit_batch(mixed, bases=["stroke", "circle", "hatch"], **QUICK)


def as_json(drawings):
    return [drawing.to_json() for drawing in drawings]


def rebuilt(drawings, **changes):
    names = (*FIELDS, "sizes", "backgrounds", "blend", "bases")
    return Drawings.from_arrays(**{name: getattr(drawings, name) for name in names} | changes)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"effort": "normal", "bases": ["rotated-ellipse", "line"], "size": 30},
        {"blend": "add", "background": "white"},
        {"blend": "add", "background": "black", "effort": "raw"},
        {"sparsity": 1, "weights": np.tri(40, 50) + 0.2},
        {"palette": 3, "alpha": 0.5},
        {"bases": ["glyph", "triangle"]},
        {"target_error": 40},
        {"count": 600, "effort": "oneshot"},
    ],
    ids=lambda options: "-".join(options),
)
def test_each_drawing_is_what_fit_gives(options, stack, mixed, monkeypatch):
    monkeypatch.setattr(cpu, "STACK_COMMANDS", 48)
    for images in (stack, mixed):
        wanted = [ENGINE.fit(image, **QUICK | options) for image in images]
        assert as_json(ENGINE.fit_batch(images, **QUICK | options)) == as_json(wanted)


def test_every_form_of_the_images_gives_the_same(stack, tmp_path):
    import torch

    wanted, planar = as_json(ENGINE.fit_batch(stack, **QUICK)), stack.transpose(0, 3, 1, 2).copy()
    paths = [tmp_path / f"{n}.png" for n in range(len(stack))]
    for image, path in zip(stack, paths, strict=True):
        Image.fromarray(image).save(path)
    for images in (list(stack), iter(stack), stack / 255, torch.from_numpy(stack), paths):
        assert as_json(found := ENGINE.fit_batch(images, **QUICK)) == wanted
        assert found.names == (list(map(str, paths)) if images is paths else None)
    for images in (
        planar,
        list(planar),
        torch.from_numpy(planar) / 255,
        list(torch.tensor(planar)),
    ):
        assert as_json(ENGINE.fit_batch(images, channels_first=True, **QUICK)) == wanted
    grey = stack[..., 0]
    assert list(ENGINE.fit_batch(grey, **QUICK)) == list(ENGINE.fit_many(grey, **QUICK))


def test_the_arrays_hold_the_commands_padded_with_zeros(stack):
    found = ENGINE.fit_batch(stack, bases=["stroke", "circle"], **QUICK)
    assert found.kind_names == ("stroke", "circle") and found.counts.tolist() == [12] * 5 + [0]
    assert found.params.shape == (6, 12, 7) and found.sizes.tolist() == [[50, 40]] * 6
    for n, drawing in enumerate(found):
        assert (found.errors[n], *found.backgrounds[n]) == (drawing.error, *drawing.background, 255)
        for k, (basis, params, color, alpha) in enumerate(drawing):
            assert found.params[n, k].tolist() == [*params, 0, 0, 0, 0][:7]
            assert found.kind_names[found.kinds[n, k]] == basis
            assert (*found.colors[n, k], found.alphas[n, k]) == (*color, alpha)
    assert not any(getattr(found, name)[5].any() for name in FIELDS[:4])


def test_changing_an_array_changes_no_drawing(stack):
    found = ENGINE.fit_batch(stack[:2], **QUICK)
    before = as_json(found)
    for name in (*FIELDS[:4], "counts", "errors", "sizes", "backgrounds"):
        getattr(found, name)[...] = 0
    assert as_json(found) == before


def test_it_is_a_sequence(drawings):
    each = list(drawings)
    assert drawings[-1] == each[5] and list(drawings[::-2]) == each[::-2]
    assert list(drawings[[4, 0]]) == [each[4], each[0]] and len(drawings[[]]) == 0
    assert list(drawings[drawings.backgrounds[:, 3] == 0]) == each[1::2]
    assert pickle.loads(pickle.dumps(drawings)) == drawings != drawings[::-1]
    with pytest.raises(IndexError):
        drawings[6]


def test_a_render_is_that_of_each_drawing(drawings):
    for some, size, scale, mode in (
        (drawings, None, 1, "RGBA"),
        (drawings[::2], (100, 80), 2, "RGB"),
    ):
        wanted = [np.asarray(drawing.render(scale).convert(mode)) for drawing in some]
        assert np.array_equal(some.render(size), wanted)
        assert np.array_equal(rebuilt(some).render(size), wanted)


def test_mixed_sizes_need_a_size(photos):
    found = ENGINE.fit_batch(photos, **QUICK)
    assert found.render(32).shape == (3, 32, 32, 3)
    for size in (None, 0, (1, 2, 3), "big"):
        with pytest.raises(OptionError, match="size"):
            found.render(size)


@pytest.mark.parametrize("images", [[], np.zeros((0, 8, 8, 3), np.uint8)])
def test_no_images_give_no_drawings(images):
    found = ENGINE.fit_batch(images, bases=["triangle", "hatch"])
    assert found.params.shape == (0, 0, 6) and len(found.render(4)) == len(found) == 0


@pytest.mark.parametrize("blend", ["over", "add"])
@pytest.mark.parametrize(
    "settings", [{}, {"colors": True, "sparsity": 1}, {"weights": np.tri(40, 50)}]
)
def test_a_refit_is_that_of_each_drawing(blend, settings, stack, mixed):
    rough = ENGINE.fit_batch(stack, blend=blend, size=15, **QUICK)
    for images in (stack, mixed, list(map(Image.fromarray, stack))):
        found = ENGINE.refit(rough, images, **settings)
        assert isinstance(found, Drawings) and found != rough
        assert as_json(found) == as_json(ENGINE.refit(list(rough), images, **settings))
    with pytest.raises(OptionError, match="one image for each"):
        ENGINE.refit(rough, stack[:2])


def test_a_bad_image_is_named_by_its_place(stack):
    floats = stack / 255
    floats[4, 0, 0] = np.nan
    for images, words in (
        (floats, r"images\[4\].*NaN"),
        ([stack[0], b"junk"], r"images\[1\].*damaged"),
        (stack.transpose(0, 3, 1, 2), "channels_first=True"),
        (stack.astype(int), r"images\[0\].*uint8"),
    ):
        with pytest.raises(ImageError, match=words):
            ENGINE.fit_batch(images, **QUICK)
    for one in (stack[0], "photo.png"):
        with pytest.raises(OptionError, match="use fit"):
            ENGINE.fit_batch(one)


@pytest.mark.parametrize("form", [np.asarray, lambda stack: list(map(Image.fromarray, stack))])
def test_progress_rises_to_one_and_can_cancel(form, stack):
    told, images = [], form(np.concatenate([stack] * 4))
    ENGINE.fit_batch(images, progress=told.append)
    assert told == sorted(told) and told[-1] == 1 and len(set(told)) > 2
    with pytest.raises(strokewise.Cancelled):
        ENGINE.fit_batch(images, progress=lambda _: False)
    with pytest.raises(strokewise.TimedOut, match=r"images\[0\]"):
        ENGINE.fit_batch(images, timeout=1e-6)


def test_from_arrays_gives_the_same_drawings(stack):
    found = ENGINE.fit_batch(stack, bases=["stroke", "circle"], **QUICK)
    assert rebuilt(found) == found and np.isnan(rebuilt(found).errors).all()
    (drawing,) = Drawings.from_arrays(
        [[[5, 6, 2]]], [[[1, 2, 3]]], [[0.5]], None, "circle", sizes=(9, 8), backgrounds=(7, 7, 7)
    )
    assert drawing == strokewise.Drawing.from_commands(
        [("circle", (5, 6, 2), (1, 2, 3), 0.5)], 9, 8, (7, 7, 7)
    )


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("params", lambda a: a * np.nan, r"drawing 0, command \d+: params"),
        ("params", lambda a: -a, "params must be a number from 0"),
        ("params", lambda a: a[..., :4], "has 7 params, not 4"),
        ("colors", lambda a: a / 255, "colors must be a whole number"),
        ("alphas", lambda a: a + (np.arange(6) == 2)[:, None] * 2, "drawing 2, command 0: alphas"),
        ("alphas", lambda a: a[:2], "must have the shape"),
        ("kinds", lambda a: a + 3, "kinds"),
        ("kinds", lambda a: None, "kinds must say"),
        ("kind_names", lambda a: ["stroke", "circle", "squiggle"], "squiggle"),
        ("kind_names", lambda a: ["circle"] * 3, "give kind_names"),
        ("bases", lambda a: "hatch", "names in kind_names"),
        ("counts", lambda a: a + 1, "counts"),
        ("sizes", lambda a: a * 0, "sizes"),
        ("backgrounds", lambda a: a // 2, "alpha must be"),
    ],
)
def test_from_arrays_names_what_is_wrong(name, change, words, drawings):
    with pytest.raises(DrawingError, match=words):
        rebuilt(drawings, **{name: change(getattr(drawings, name))})


def test_a_nearly_flat_image_does_not_depend_on_its_batch():
    images = nearly_flat_pair()
    options = {"count": 6, "effort": "oneshot", "size": "full"}
    alone = [ENGINE.fit(image, **options) for image in images]
    assert list(strokewise.Engine(threads=1).fit_batch(images, **options)) == alone


def test_own_bases_may_be_undrawn_or_have_a_built_in_name(stack, tmp_path):
    Image.radial_gradient("L").resize((40, 12)).point(lambda v: 255 * (v < 150)).save(
        tmp_path / "line.png"
    )
    for some, bases in ((stack[5:], ["hatch", "quad"]), (stack, [tmp_path / "line.png", "line"])):
        found = ENGINE.fit_batch(some, bases=bases, count=2, effort="fast")
        wanted = [np.asarray(drawing.render()) for drawing in found]
        assert np.array_equal(found.render(), wanted) and np.array_equal(
            rebuilt(found).render(), wanted
        )
