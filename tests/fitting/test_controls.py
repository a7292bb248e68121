import numpy as np
import pytest
from PIL import Image

import strokewise
from helpers import BASES, cut_out, encoded, rmse, run_command
from strokewise import Command, Drawing, fit
from strokewise.fitting.large import fit as large_fit
from strokewise.fitting.large import refit as large_refit

CENTRE = np.s_[31:92, 41:123]
COLORS = [(0, 0, 0), (255, 255, 255), (220, 100, 60), (90, 80, 120)]


@pytest.fixture(scope="module")
def weights():
    weights = np.ones((123, 164))
    weights[CENTRE] = 10
    return weights


@pytest.fixture
def in_tiles(monkeypatch):
    monkeypatch.setattr("strokewise.fitting.settings.WHOLE_PIXELS", 6000)
    monkeypatch.setattr(large_fit, "SMALLEST_SIDE", 60)
    monkeypatch.setattr(large_refit, "WHOLE_PIXELS", 6000)
    monkeypatch.setattr("strokewise.fitting.refit.WHOLE_PIXELS", 6000)


def centre_error(drawing, photo):
    return rmse(np.asarray(drawing.render())[CENTRE], photo[CENTRE])


@pytest.mark.parametrize(
    "options", [{}, {"effort": "oneshot"}, {"blend": "add"}, {"bases": "blob"}]
)
def test_weights_lower_the_error_where_they_are_high(options, photo, weights):
    plain, weighted = (fit(photo, weights=each, **options) for each in (None, weights))
    assert centre_error(weighted, photo) < 0.92 * centre_error(plain, photo)


def test_weights_may_be_any_image_of_the_same_shape(photo, weights):
    grey = Image.fromarray(np.uint8(25 * weights))
    wanted = fit(photo, count=9, weights=weights)
    assert fit(
        photo, count=9, weights=grey.resize((328, 246), Image.Resampling.NEAREST)
    ).error == pytest.approx(wanted.error, 0.05)
    assert fit(photo, count=9, weights=encoded(np.uint16(weights), "PNG")) == wanted
    with pytest.raises(strokewise.ImageError, match="another shape"):
        fit(photo, weights=weights.T)


def test_a_weighted_refit_is_weighted_least_squares(photo):
    weights = np.where(np.arange(164) < 82, 255, 51) * np.ones((123, 1))
    image = np.where(weights[..., None] == 255, 160, 100).repeat(3, 2).astype(np.uint8)
    whole = Command("rectangle", (0, 0, 164, 123), (255, 255, 255), 0.1)
    for blend in ("over", "add"):
        drawing = Drawing.from_commands([whole], 164, 123, (0, 0, 0), blend)
        (refitted,) = strokewise.Engine().refit([drawing], [image], weights=weights)
        assert refitted.render().getpixel((5, 5)) == (150, 150, 150)


@pytest.mark.parametrize("effort", ["oneshot", "fast", "normal", "best"])
@pytest.mark.parametrize("palette", [COLORS, 4])
def test_only_the_palette_is_used(effort, palette, photo):
    drawing = fit(photo, count=25, palette=palette, effort=effort)
    used = {drawing.background, *(command.color for command in drawing)}
    assert len(used) <= 4 and (palette == 4 or used <= set(COLORS))
    assert drawing.error < 1.25 * fit(photo, count=25, effort=effort).error


def test_a_plotter_gets_opaque_strokes_of_one_colour(photo):
    drawing = fit(photo, bases="crayon", palette="black", alpha=1, background="white")
    assert {command[2:] for command in drawing} == {((0, 0, 0), 1)} and len(drawing) > 50
    assert drawing.to_svg().count("stroke=") == 1


@pytest.mark.parametrize("basis", [*BASES, "glyph"])
@pytest.mark.parametrize("tiles", [False, True])
def test_all_the_options_work_together(basis, tiles, photo, weights, request):
    if tiles:
        request.getfixturevalue("in_tiles")
    image = cut_out(photo)
    start = fit(image, count=6, bases=["blob", "glyph"], effort="fast")
    options = {"palette": 3, "alpha": 0.625, "sparsity": 0.1, "max_bytes": 9000, "target_error": 1}
    drawing = fit(
        image, count=60, bases=basis, effort="fast", weights=weights, start=start, **options
    )
    assert list(drawing[:6]) == list(start) and drawing[:6].render() == start.render()
    assert len({command.color for command in drawing[6:]}) <= 3
    assert {command.alpha for command in drawing[6:]} == {0.625}
    assert drawing.background is None and len(drawing.to_svg()) <= 9000
    assert drawing.error == drawing.error_against(image) < start.error_against(image)


@pytest.mark.parametrize("blend", ["over", "add"])
@pytest.mark.parametrize("tiles", [False, True])
def test_a_start_is_continued_and_left_as_it_is(blend, tiles, photo, tmp_path, request):
    start = fit(photo, count=20, blend=blend)
    start.save(tmp_path / "start.json")
    if tiles:
        request.getfixturevalue("in_tiles")
    drawing = fit(photo, count=120, blend=blend, start=tmp_path / "start.json")
    assert drawing[:20] == start and 110 < len(drawing) <= 120
    assert drawing.error < 1.15 * fit(photo, count=120, blend=blend).error


@pytest.mark.parametrize("kind", ["over", "add", "transparent"])
def test_contributions_are_the_falls_in_error(kind, photo):
    image = cut_out(photo) if kind == "transparent" else photo
    drawing = fit(image, count=20, blend=kind.replace("transparent", "over"))
    errors = [drawing[:n].error_against(image) for n in range(21)]
    assert drawing.contributions(image) == pytest.approx(-np.diff(errors), abs=0.1)
    header, first, *_ = rows = drawing.to_table(image).splitlines()
    assert (
        len(rows) == 21
        and header.endswith("error removed")
        and first.split()[:2] == ["1", "triangle"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0.5, "blend": "add"}, "not opacities"),
        ({"palette": 4, "blend": "add"}, "differences from grey"),
        ({"max_bytes": 900, "blend": "add"}, "SVG cannot"),
        ({"background": "none", "blend": "add"}, "no transparency"),
        ({"max_bytes": 50}, "the least that works"),
        ({"alpha": 0}, "alpha must be"),
        ({"palette": []}, "1 to 256"),
        ({"palette": 300}, "palette must be"),
        ({"palette": ["red", "#00000080"]}, "opaque"),
        ({"weights": np.zeros((123, 164))}, "all zero"),
        ({"weights": -np.ones((123, 164))}, "negative"),
        ({"start": Drawing.from_commands([], 164, 123, (0, 0, 0), "add")}, "blend must be"),
        ({"start": Drawing.from_commands([], 164, 123), "background": "red"}, "own background"),
        ({"start": Drawing.from_commands([], 16, 12)}, "start is 16 by 12"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_reason(options, message, photo):
    with pytest.raises(strokewise.StrokewiseError, match=message):
        fit(photo, **options)


def test_a_count_that_the_start_already_has_is_refused(drawing, photo):
    with pytest.raises(strokewise.OptionError, match="count includes them"):
        fit(photo, start=drawing, count=len(drawing))


def test_the_command_has_the_same_options(photo_path, drawing, weights, tmp_path):
    Image.fromarray(np.uint8(25 * weights)).save(tmp_path / "w.png")
    drawing.save(tmp_path / "s.json")
    flags = [
        "--palette",
        "rgba(255,0,0,1), rgb(1 2 3),#fff",
        "--alpha",
        0.5,
        "--weights",
        "w.png",
        "--start",
        "s.json",
    ]
    result = run_command(
        "fit", photo_path, *flags, "--target-error", 1, "--format", "json", cwd=tmp_path
    )
    options = {"palette": ["red", (1, 2, 3), "white"], "alpha": 0.5, "target_error": 1}
    assert strokewise.load(result.stdout) == fit(
        photo_path, weights=tmp_path / "w.png", start=drawing, **options
    )
