"""PDF as PyMuPDF draws it, pages, and Geometrize's JSON as it is imported."""

import io
import json
import xml.etree.ElementTree as ET

import numpy as np
import pymupdf
import pytest
import resvg_py
from PIL import Image

import strokewise
from benchmarks.printing import imported, in_mupdf, pdf_difference
from helpers import BASES, ROOT, cut_out, resvg, rmse, run_command
from strokewise import Command, Drawing, OptionError
from strokewise.custom.names import SHIPPED_OWN
from strokewise.formats.geometrize import TYPES

POINTS = 72 / 25.4


@pytest.fixture(scope="module")
def image(photo):
    return np.asarray(Image.fromarray(photo).resize((492, 369)))


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("basis", [*BASES, *SHIPPED_OWN, "path"])
def test_a_pdf_of_every_basis_is_vectors_that_look_like_the_render(basis, transparent, image):
    drawing = strokewise.fit(
        cut_out(image) if transparent else image, bases=basis, count=60, effort="fast"
    )
    assert rmse(pdf_difference(drawing), 0) < 3
    document = pymupdf.open(stream=drawing.to_pdf())
    assert (
        not document.is_repaired
        and not document[0].get_images()
        and not pymupdf.TOOLS.mupdf_warnings()
    )
    assert (in_mupdf(drawing.to_pdf(), drawing.size)[2, 2, 3] == 255) != transparent


def test_a_pdf_has_holes_gradients_dots_and_no_hairline():
    stored = strokewise.load(ROOT / "tests" / "stored" / "drawing-3.json")
    extra = [Command("line", p, (0, 0, 0), 1) for p in ((9, 5, 9, 5, 4), (0, 0, 48, 32, 0))]
    drawing = Drawing.from_commands([*stored, *extra], 48, 32, stored.background)
    assert rmse(pdf_difference(drawing, 10), 0) < 2


def on_page(drawing, kind, **page):
    """RGBA, with two pixels for each millimetre."""
    if kind == "svg":
        png = resvg_py.svg_to_bytes(svg_string=drawing.to_svg(**page), dpi=50.8)
        return np.asarray(Image.open(io.BytesIO(bytes(png))))
    pdf = drawing.to_pdf(**page)
    box = pymupdf.open(stream=pdf)[0].rect
    return in_mupdf(pdf, (round(2 * box.width / POINTS), round(2 * box.height / POINTS)))


@pytest.mark.parametrize("kind", ["svg", "pdf"])
@pytest.mark.parametrize(
    ("page", "sheet", "inked"),
    [
        ({"page": "A4", "margin": 15}, (297, 210), (28.5, 15, 268.5, 195)),
        ({"page": "200x300", "margin": 10, "bleed": 3}, (206, 306), (13, 85.5, 193, 220.5)),
        ({"page": (200, 150), "bleed": 3}, (206, 156), (0, 0, 206, 156)),
        ({"page": "300x150", "bleed": 3}, (306, 156), (53, 0, 253, 156)),
    ],
)
def test_the_picture_is_centred_within_the_margins_or_fills_the_bleed(
    kind, page, sheet, inked, drawing
):
    pixels = on_page(drawing, kind, **page)
    assert pixels.shape[1::-1] == (2 * sheet[0], 2 * sheet[1])
    box = Image.fromarray(pixels[..., 3] > 128).getbbox()
    assert box == pytest.approx(2 * np.array(inked), abs=1)
    width = 2 * (inked[2] - inked[0] - 6 * (inked[0] == 0))
    left, top = int(sheet[0] - width / 2), int(sheet[1] - width * 3 / 8)
    ours = np.asarray(drawing.render(width / 164))
    assert rmse(pixels[top : top + len(ours), left : left + ours.shape[1], :3], ours) < 3


def test_pages_turn_and_have_a_trim_box(drawing, tmp_path):
    upright = Drawing.from_commands([], 10, 20, (0, 0, 0))
    assert ET.fromstring(upright.to_svg(page="letter")).get("width") == "215.9mm"
    drawing.save(tmp_path / "a.pdf", page="a2", margin=10, bleed=3)
    (page,) = pymupdf.open(tmp_path / "a.pdf")
    assert np.divide(page.mediabox, POINTS) == pytest.approx((0, 0, 600, 426), abs=0.01)
    assert np.divide(page.trimbox, POINTS) == pytest.approx((3, 3, 597, 423), abs=0.01)
    assert pymupdf.open(stream=drawing.to_pdf())[0].rect.width == 164 * 0.75


@pytest.mark.parametrize("basis", TYPES)
def test_geometrize_gets_whole_numbers_that_draw_the_same(basis, photo):
    drawing = strokewise.fit(photo, bases=basis, effort="fast")
    shapes = json.loads(drawing.to_geometrize())["shapes"]
    assert shapes[0] == {
        "type": 1,
        "data": [0, 0, 3936, 2952],
        "color": [*drawing.background, 255],
        "score": 0,
    }
    assert {type(number) for shape in shapes for number in shape["data"]} == {int}
    replayed = imported(drawing.to_geometrize())
    assert replayed.error_against(photo) < drawing.error + 0.2
    # No scale makes up for whole degrees.
    assert rmse(replayed.render(1 / 24), drawing.render()) < (2.5 if "rotated" in basis else 1)


def test_a_livery_of_a_transparent_logo_keeps_its_error():
    logo = resvg(strokewise.load(ROOT / "tests" / "stored" / "drawing-3.json").to_svg()).resize(
        (480, 320)
    )
    logo = cut_out(np.asarray(logo.convert("RGB")))
    drawing = strokewise.fit(logo, bases="rotated-ellipse", count=3000)
    replayed = imported(drawing.to_geometrize())
    assert replayed.background is None and replayed.error_against(logo) < drawing.error + 1


def test_the_command_and_a_batch_write_them(photo_path, tmp_path):
    drawing, page = strokewise.fit(photo_path, count=9), ("--page", "a5", "--bleed", 2)
    run_command(
        "fit",
        photo_path,
        "-n",
        9,
        *page,
        "-o",
        "photo.png.pdf",
        "-o",
        "photo.png.geometrize.json",
        cwd=tmp_path,
    )
    run_command(
        "batch",
        photo_path,
        "-n",
        9,
        *page,
        "--format",
        "pdf,geometrize.json",
        "-o",
        "out",
        cwd=tmp_path,
    )
    for folder in (tmp_path, tmp_path / "out"):
        assert (folder / "photo.png.pdf").read_bytes() == drawing.to_pdf(page="a5", bleed=2)
        assert (folder / "photo.png.geometrize.json").read_text() == drawing.to_geometrize()


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("a.pdf", {"page": "a11"}, "page must be"),
        ("a.pdf", {"page": "0x100"}, "page must be"),
        ("a.pdf", {"page": "12"}, "page must be"),
        ("a.svg", {"page": "a6", "margin": 60}, "leave no room"),
        ("a.svg", {"page": "a6", "bleed": -1}, "bleed must be"),
        ("a.pdf", {"margin": 5}, "need a page"),
        ("a.png", {"page": "a4"}, "page is for PDF and SVG"),
    ],
)
def test_bad_pages_are_named(name, settings, cause, drawing, tmp_path):
    with pytest.raises(OptionError, match=cause):
        drawing.save(tmp_path / name, **settings)
    assert not list(tmp_path.iterdir())


def test_what_a_format_cannot_hold_is_refused_by_name(photo, tmp_path):
    with pytest.raises(OptionError, match="no basis 'stroke'"):
        strokewise.fit(photo, bases="stroke", count=3).to_geometrize()
    with pytest.raises(OptionError, match="no basis 'brush'"):
        strokewise.run_batch([], tmp_path, "svg,geometrize.json", style="oil")
    added = strokewise.fit(photo, blend="add", count=3)
    for write, name in (added.to_pdf, "PDF"), (added.to_geometrize, "Geometrize"):
        with pytest.raises(OptionError, match=f"{name} cannot express blend 'add'"):
            write()
