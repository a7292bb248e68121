"""`target_error` and `max_bytes`."""

import gzip
import itertools
import re
from functools import partial

import numpy as np
import pytest
from PIL import Image

import strokewise
from helpers import BASES, resvg, rmse, run_command
from strokewise import Drawing, fit
from strokewise.fitting import attempts as attempts_module
from strokewise.fitting.efforts import EFFORTS


@pytest.mark.parametrize("goal", [40, 22])
@pytest.mark.parametrize("blend", ["over", "add"])
def test_it_stops_as_soon_as_the_error_is_reached(goal, blend, photo):
    shares = []
    drawing = fit(photo, count=5000, target_error=goal, blend=blend, progress=shares.append)
    assert drawing.error == drawing.error_against(photo) <= goal < drawing[:-1].error_against(photo)
    assert fit(photo, count=int(0.7 * len(drawing)), blend=blend).error_against(photo) > goal
    assert shares == sorted(shares) and shares[-1] == 1


def test_with_no_count_the_goal_decides(photo, caplog):
    drawing = fit(photo, target_error=10)
    assert len(drawing) > 200 and drawing.error_against(photo) <= 10 and not caplog.text
    assert 29_000 < len(fit(photo, max_bytes=30_000, effort="fast").to_svg()) <= 30_000
    assert len(fit(photo, target_error=10, max_bytes=10**6)) == len(drawing)
    assert len(fit(photo, target_error=200)) == 0


@pytest.mark.parametrize("bound", [{"count": 40}, {"max_bytes": 900}, {"size": 20}])
def test_a_goal_that_is_out_of_reach_gives_a_drawing_and_a_warning(bound, photo, caplog):
    drawing = fit(photo, target_error=3, effort="fast", **bound)
    assert len(drawing) == bound.get("count", len(drawing)) > 10
    (record,) = caplog.records
    assert (record.name, record.levelname) == ("strokewise", "WARNING")
    assert f"{drawing.error_against(photo):.2f}" in record.message


def test_the_command_writes_what_it_reached_and_fails(photo_path, tmp_path):
    flags = "fit", photo_path, "--target-error", 3, "-n", 40, "-o", tmp_path / "d.json"
    result = run_command(*flags, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith("strokewise: the target error of 3 was not reached")
    assert len(strokewise.load(tmp_path / "d.json")) == 40


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("scale", [1, 12])
def test_the_svg_fills_its_budget(basis, scale, photo):
    image = Image.fromarray(photo).resize((164 * scale + 1, 123 * scale))
    drawing = fit(image, bases=basis, max_bytes=1500, effort="fast")
    svg = strokewise.load(drawing.to_json().encode()).to_svg()
    assert svg == drawing.to_svg() and 1350 < len(svg.encode()) <= 1500
    assert rmse(resvg(svg).convert("RGB"), drawing.render()) < 4


def test_stopping_at_an_error_keeps_within_the_budget(photo):
    for budget in range(330, 400, 10):
        options = {"max_bytes": budget, "effort": "fast", "size": "full"}
        goal = fit(photo, **options)[:2].error_against(photo) + 0.05
        drawing = fit(photo, target_error=goal, **options)
        assert len(drawing.to_svg()) <= budget and drawing.error <= goal


def test_a_budget_buys_more_than_full_precision_does(photo):
    small = fit(photo, max_bytes=1500)
    count = max(
        n for n in range(12, 30) if len(fit(photo, count=n, effort="fast").to_svg()) <= 1500
    )
    assert small.error < 0.92 * fit(photo, count=count).error


@pytest.mark.parametrize(
    "sent_as",
    [
        partial(Drawing.to_svg, blur=8),
        partial(Drawing.to_data_uri, blur="3%"),
        lambda drawing: gzip.compress(drawing.to_svg().encode()),
    ],
)
def test_a_budget_counts_what_is_sent(sent_as, photo):
    assert 730 < len(sent_as(fit(photo, max_bytes=800, sent_as=sent_as, effort="fast"))) <= 800


@pytest.mark.parametrize("name", ["svg", "uri"])
def test_the_command_counts_what_it_writes(name, photo_path):
    flags = "--max-bytes", 900, "--effort", "fast", "--blur", "3.7%", "--format", name
    assert 830 < len(run_command("fit", photo_path, *flags).stdout) <= 900


@pytest.mark.parametrize("bases", ["triangle", "blob", ["glyph", "stroke"]])
def test_too_small_a_budget_names_the_least_that_works(bases, photo):
    within = partial(fit, photo, bases=bases, sent_as=partial(Drawing.to_svg, blur=8))
    with pytest.raises(strokewise.OptionError, match="the least that works") as refusal:
        within(max_bytes=300)
    least = int(re.search(r"[\d,]+$", str(refusal.value))[0].replace(",", ""))
    drawing = within(max_bytes=least)
    assert len(drawing) > 0 and len(drawing.to_svg(8)) <= least
    with pytest.raises(strokewise.OptionError, match=f"is {least:,}"):
        within(max_bytes=least - 1)


def test_under_a_budget_more_bases_are_never_worse(photo):
    names = "triangle", "blob", "rotated-ellipse"
    errors = {
        frozenset(chosen): fit(photo, bases=chosen, max_bytes=4000, effort="fast").error
        for size in (1, 2, 3)
        for chosen in itertools.combinations(names, size)
    }
    assert all(errors[more] <= errors[fewer] for fewer in errors for more in errors if fewer < more)


@pytest.mark.parametrize("budget", [400, 600, 900])
def test_under_a_budget_more_effort_is_never_worse(budget, photos):
    for photo in photos:
        errors = [fit(photo, max_bytes=budget, effort=effort).error for effort in EFFORTS]
        assert errors == sorted(errors, reverse=True)


def test_a_budget_keeps_faint_alpha():
    image = np.zeros((60, 90, 4), np.uint8)
    image[15:45, 20:70, 3] = 12
    assert fit(image, max_bytes=900).render().getpixel((45, 30))[3] == pytest.approx(12, abs=2)


def test_one_colour_is_exact_in_any_budget_that_holds_it():
    image = np.full((300, 300, 3), (246, 246, 240), np.uint8)
    for budget in (200, 2000):
        drawing = fit(image, max_bytes=budget)
        assert (len(drawing), drawing.error) == (0, 0)


def test_a_goal_is_not_given_up_because_commands_were_dropped(photo):
    assert fit(photo, target_error=15, sparsity=10, effort="fast").error <= 15


def test_a_search_carries_on_from_its_last_attempt(photo, monkeypatch):
    place, attempts = attempts_module.place_commands, []

    def spy(targets, context):
        (placed,) = place(targets, context)
        attempts.append((context.settings.carried, placed))
        return [placed]

    monkeypatch.setattr(attempts_module, "place_commands", spy)
    drawing = fit(photo, target_error=15)
    assert attempts[0][0] is None
    assert any(attempts[-1][0] is placed for _, placed in attempts[:-1])
    assert drawing.error <= 15 < fit(photo, count=round(0.97 * len(drawing))).error
