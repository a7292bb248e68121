import numpy as np
import pytest
from PIL import Image
from scipy.optimize import minimize

import oracle
import strokewise
from helpers import BASES, rmse
from strokewise import Command, Drawing
from strokewise.bases.descriptor import BUILT_IN
from strokewise.kernels import kernels

ENGINE = strokewise.Engine()


@pytest.fixture(scope="module")
def image(photo):
    return np.asarray(Image.fromarray(photo).resize((48, 36), Image.Resampling.LANCZOS))


def masks_of(drawing):
    size = drawing.width, drawing.height
    numbers = (BUILT_IN[command.basis].number for command in drawing)
    return [
        kernels.coverage(n, [c.params], *size)[0] for n, c in zip(numbers, drawing, strict=True)
    ]


def changed(drawing, commands):
    size = drawing.width, drawing.height
    return Drawing.from_commands(commands, *size, drawing.background, drawing.blend)


def with_alphas(drawing, alpha):
    return changed(drawing, [command._replace(alpha=alpha) for command in drawing])


def unclipped_error(drawing, image):
    canvas = np.full(image.shape, drawing.background, float)
    for mask, command in zip(masks_of(drawing), drawing, strict=True):
        canvas = oracle.paint(canvas, mask, command.color, command.alpha, drawing.blend)
    return rmse(canvas, image)


@pytest.mark.parametrize("basis", BASES)
def test_add_fits_with_every_basis(basis, image):
    drawing = strokewise.fit(image, count=60, bases=basis, blend="add", passes=6)
    assert len(drawing) == 60
    assert drawing.error == pytest.approx(rmse(oracle.render(drawing), image), rel=0.01)
    assert drawing.error < 0.5 * rmse(image, drawing.background)
    assert {max(abs(level - 128) for level in command.color) for command in drawing} == {127}
    with pytest.raises(strokewise.OptionError, match="SVG cannot express"):
        drawing.to_svg()


def test_raw_commands_are_usable_and_improve_with_passes_and_a_refit(image):
    options = {"count": 200, "bases": ["rectangle", "ellipse"], "blend": "add", "effort": "raw"}
    one, ten = (strokewise.fit(image, passes=passes, **options) for passes in (1, 10))
    assert sum(command.basis == "ellipse" for command in ten) == pytest.approx(100, abs=10)
    assert ENGINE.refit([ten], [image])[0].error < ten.error < one.error < 0.8 * image.std()


@pytest.mark.parametrize("colors", [False, True])
@pytest.mark.parametrize("start", [0, 3])
def test_add_reaches_the_dense_solution(colors, start, image):
    drawing = strokewise.fit(image, count=120, bases=BASES, blend="add", effort="raw")
    goal = image.reshape(-1, 3) - np.array(drawing.background, float)
    matrix = np.reshape(masks_of(drawing), (len(drawing), -1)).T
    if not colors:
        hues = np.array([command.color for command in drawing]) - 128
        matrix, goal = (matrix[:, None] * hues.T).reshape(-1, len(drawing)), goal.ravel()
    best = rmse(matrix @ np.linalg.lstsq(matrix, goal)[0], goal)

    (refitted,) = ENGINE.refit([with_alphas(drawing, start)], [image], colors=colors)
    assert unclipped_error(refitted, image) == pytest.approx(best, rel=5e-4)
    assert [command[: 2 if colors else 3] for command in refitted] == [
        command[: 2 if colors else 3] for command in drawing
    ]


def test_over_reaches_what_a_bounded_optimiser_does(image):
    drawing = with_alphas(strokewise.fit(image, count=20, effort="oneshot"), 0.3)
    masks = masks_of(drawing)

    def error(alphas):
        canvas = np.full(image.shape, drawing.background, float)
        for mask, command, alpha in zip(masks, drawing, alphas, strict=True):
            canvas = oracle.paint(canvas, mask, command.color, alpha)
        return rmse(canvas, image)

    best = minimize(error, [0.3] * 20, bounds=[(0, 1)] * 20).fun
    (alphas,), (both,) = (ENGINE.refit([drawing], [image], colors=c) for c in (False, True))
    assert alphas.error == pytest.approx(best, rel=2e-3)
    assert both.error <= alphas.error
    assert all(0 <= command.alpha <= 1 for command in (*alphas, *both))


@pytest.mark.parametrize("colors", [False, True])
def test_over_never_raises_the_error(colors, photos):
    drawings = [strokewise.fit(photo, count=40, size="full") for photo in photos]
    for _ in range(3):
        refitted = ENGINE.refit(drawings, photos, colors=colors)
        for new, old, photo in zip(refitted, drawings, photos, strict=True):
            assert new.error == new.error_against(photo) <= old.error
        drawings = refitted


@pytest.mark.parametrize("blend", ["over", "add"])
def test_a_loaded_drawing_of_a_small_copy_refits_at_full_size(blend, image, photo):
    small = strokewise.load(strokewise.fit(image, count=150, blend=blend).to_json().encode())
    (refitted,) = ENGINE.refit([small], [photo], colors=True)
    assert (refitted.width, refitted.work_size) == (48, (164, 123))
    assert refitted.error < 0.99 * small.error_against(photo)


@pytest.mark.parametrize("colors", [False, True])
@pytest.mark.parametrize("blend", ["over", "add"])
def test_duplicate_empty_and_hidden_shapes_do_no_harm(blend, colors, image):
    drawing = strokewise.fit(image, count=30, blend=blend, effort="oneshot")
    awkward = [
        Command("circle", (20, 20, 3), (255, 0, 0), 1),
        Command("rectangle", (0, 0, 48, 36), drawing.background, 1),
        *(command for command in drawing for _ in range(3)),
        Command("triangle", (1, 1, 5, 5, 9, 9), (0, 0, 0), 0.5),
        Command("circle", (-50, -50, 3), (0, 0, 0), 0.5),
        Command("circle", (9, 9, 5), (128, 128, 128), 0),
    ]
    clean, messy = ENGINE.refit([drawing, changed(drawing, awkward)], [image] * 2, colors=colors)
    assert len(messy) == len(awkward)
    assert messy.error < 1.005 * clean.error
    assert max(abs(command.alpha) for command in messy) < 5
    assert len(ENGINE.refit([messy], [image], sparsity=0.01)[0]) <= len(awkward) - 2


@pytest.mark.parametrize("blend", ["over", "add"])
def test_an_empty_drawing_stays_empty(blend, image):
    empty = Drawing.from_commands([], 48, 36, (1, 2, 3), blend)
    assert ENGINE.refit([empty], [image], sparsity=1, colors=True) == [empty]


@pytest.mark.parametrize("blend", ["over", "add"])
def test_sparsity_drops_the_least_useful_commands(blend, photo):
    options = {"count": 300, "effort": "oneshot", "blend": blend, "size": "full"}
    whole, some, few = (strokewise.fit(photo, sparsity=s, **options) for s in (0, 1, 4))
    assert len(whole) > len(some) > len(few) > 0
    assert {command.params for command in few} < {command.params for command in whole}
    (cut,) = ENGINE.refit([whole[: len(some)]], [photo], colors=True)
    assert whole.error < some.error < cut.error
    faint = strokewise.fit(photo // 4 + 96, sparsity=1, **options)
    assert len(faint) == pytest.approx(len(some), rel=0.15)


def test_results_do_not_depend_on_threads(photos):
    drawings = list(ENGINE.fit_many(photos, blend="add", effort="raw"))
    one, three = (strokewise.Engine(threads=n).refit(drawings, iter(photos)) for n in (1, 3))
    assert one == three != drawings


def test_mismatched_arguments_are_refused(drawing, photo):
    for arguments in [(drawing, photo), ([drawing], photo), ([drawing], []), ([], [photo])]:
        with pytest.raises(strokewise.OptionError, match="refit"):
            ENGINE.refit(*arguments)
    with pytest.raises(strokewise.ImageError, match="another shape"):
        ENGINE.refit([drawing], [photo[:60]])
