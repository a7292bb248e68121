import base64
import io
import shutil

import numpy as np
import pytest
from PIL import Image

import strokewise
from benchmarks.browser import open_page
from helpers import BASES, ROOT, cut_out
from strokewise import Command, Drawing

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with open_page() as page:
        yield page


@pytest.fixture
def show(browser, tmp_path):
    def load(html):
        (tmp_path / "page.html").write_text(html)
        browser.goto((tmp_path / "page.html").as_uri())
        browser.wait_for_selector("#shown:not(:empty)")
        return browser

    return load


def settled(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page


def differs(page, wanted):
    data = settled(page).evaluate("document.getElementById('picture').toDataURL()")
    shown = Image.open(io.BytesIO(base64.b64decode(data.partition(",")[2])))
    if isinstance(wanted, Drawing):
        wanted = wanted.render(shown.width / wanted.width)
    wanted = wanted.convert("RGBA").resize(shown.size)
    return abs(np.asarray(shown.convert("RGBa"), float) - wanted.convert("RGBa")).mean()


def test_it_draws_soft_ellipses_as_we_do(show):
    drawing = strokewise.load(ROOT / "tests" / "stored" / "drawing-4.json")
    assert differs(show(drawing.to_html()), drawing) < 1


@pytest.mark.parametrize("kind", ["over", "add", "transparent"])
def test_it_draws_every_basis_as_we_do(kind, show, photo):
    image, blend = (
        cut_out(photo) if kind == "transparent" else photo,
        kind.replace("transparent", "over"),
    )
    drawing = Drawing.from_commands(
        [], 164, 123, None if kind == "transparent" else (99, 99, 99), blend
    )
    for basis in [*BASES, "glyph", strokewise.Basis(lambda _, w, h: np.tri(h, w) * 0.9)]:
        drawing = strokewise.fit(
            image, bases=basis, blend=blend, start=drawing, count=len(drawing) + 14, effort="fast"
        )
    page = show(drawing.to_html())
    assert differs(page, drawing) < 1
    page.locator("#scrub").fill("120")
    assert differs(page, drawing[:120]) < 1
    for key in ["Home", "ArrowRight", "x", "End"]:
        page.keyboard.press(key)
    assert differs(page, drawing[1:]) < min(1, differs(page, drawing))


@pytest.mark.parametrize("name", ["drawing-3.json", "drawing-3-plot.json"])
def test_it_draws_holes_gradients_and_inks(name, show):
    drawing = strokewise.load(ROOT / "tests" / "stored" / name)
    assert differs(show(drawing.to_html()), drawing) < 0.5


def test_the_keyboard_scrubs_selects_and_switches(show, drawing, photo):
    page = show(drawing.to_html(photo, include_original=True))
    for key in ["Home", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowDown", "x"]:
        page.keyboard.press(key)
    without = Drawing.from_commands([drawing[0], drawing[2]], 164, 123, drawing.background)
    assert differs(page, without) < 0.5 < differs(page, drawing[:3])
    assert page.inner_text("#heading") == "Command 2, switched off"
    removed = float(page.inner_text("#removed").split()[0])
    assert removed == pytest.approx(drawing.contributions(photo)[1], rel=0.01)
    for key in ["r", "End", "v"]:
        page.keyboard.press(key)
    assert differs(page, Image.fromarray(photo)) < 3
    page.keyboard.press("v")
    residual = Image.fromarray(np.uint8((128.0 + photo - drawing.render()).clip(0, 255)))
    assert differs(page, residual) < 5
    page.keyboard.press("Space")
    page.wait_for_selector("#shown:text-is('2 of 30')")


def test_pointing_finds_the_top_command(show):
    commands = [
        Command("circle", (50, 50, 45), (255, 0, 0), 1),
        Command("stroke", (20, 50, 50, 50, 80, 50, 8), (0, 0, 255), 1),
    ]
    page = show(Drawing.from_commands(commands, 100, 100).to_html())
    box = page.locator("#overlay").bounding_box()
    for y, basis in ((0.5, "stroke"), (0.3, "circle"), (0.02, "")):
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + y * box["height"])
        assert settled(page).inner_text("#basis") == basis


def test_users_text_stays_text_and_the_original_stays_out(show, photo):
    text = "</script><img src=x id=planted>$title \u00e9"
    basis = strokewise.Basis(lambda _, w, h: np.ones((h, w)), {"word": [text]}, name=text)
    html = strokewise.fit(photo, count=2, bases=basis).to_html(photo, title=text)
    page = show(html)
    page.keyboard.press("ArrowDown")
    assert settled(page).inner_text("#basis") == page.title() == page.inner_text("h1") == text
    assert page.locator("#planted, #views").count() == 0 and "image/jpeg" not in html
