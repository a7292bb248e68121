"""`plot`, as resvg and vpype read its SVG."""

import json
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import vpype
from PIL import Image

import strokewise
from benchmarks.printing import CMYK, in_mupdf, plotted, tone_error
from helpers import ROOT, cut_out, resvg, rmse, run_command
from strokewise import Command, Drawing, DrawingError, OptionError, plot

MM = 96 / 25.4  # In vpype's pixels.
SMALL = {"page": "a6", "margin": 8}


def in_vpype(drawing, tmp_path):
    drawing.save(tmp_path / "plot.svg")
    return vpype.read_multilayer_svg(str(tmp_path / "plot.svg"), 0.1, crop=False)


@pytest.fixture(scope="module")
def colored(photo):
    return plot(photo, pens=CMYK, **SMALL)


def test_one_black_pen_meets_the_targets(photo, tmp_path):
    drawing = plot(photo)
    document = in_vpype(drawing, tmp_path)
    (layer,) = document.layers.values()
    assert np.divide(document.page_size, MM) == pytest.approx((297, 210), abs=0.01)
    assert layer.property("vp_pen_width") / MM == pytest.approx(0.4, abs=1e-4)
    assert len(layer) == len(drawing) <= 8000
    assert layer.pen_up_length()[0] < layer.length() / 4
    assert tone_error(drawing, photo, 6) <= 8
    x0, y0, x1, y1 = np.divide(document.bounds(), MM)
    assert min(x0, y0, 297 - x1, 210 - y1) >= 10 + 0.2 and y1 - y0 > 189


def test_each_pen_is_a_named_layer_of_strokes_from_the_lightest(colored, photo, tmp_path):
    layers = in_vpype(colored, tmp_path).layers
    names = [layers[number].property("vp_name") for number in (1, 2, 3, 4)]
    assert names == ["1 yellow", "2 cyan", "3 magenta", "4 black"]
    root = ET.fromstring(colored.to_svg())
    assert {element.tag.partition("}")[2] for element in root.iter()} == {"svg", "g", "path"}
    assert {(g.get("fill"), g.get("stroke-width")) for g in root} == {("none", ".4")}
    assert tone_error(colored, photo) <= 12


def test_an_unused_pen_keeps_its_layer():
    drawing = plot(np.full((20, 30), 128, np.uint8), pens=CMYK, **SMALL)
    assert [len(layer) > 0 for layer in ET.fromstring(drawing.to_svg())] == [False] * 3 + [True]


@pytest.mark.parametrize("pens", [CMYK, ["sienna", "steelblue"]])
def test_inks_multiply_alike_in_the_render_the_svg_and_the_pdf(pens, photo):
    drawing = plot(photo, pens=pens, nib=1, page="164x123", margin=0)
    ours = drawing.render(8)
    assert rmse(plotted(drawing, 8).reduce(8), ours.reduce(8)) < 3
    pdf = Image.frombytes("RGBa", ours.size, in_mupdf(drawing.to_pdf(), ours.size).tobytes())
    paper = Image.alpha_composite(Image.new("RGBA", ours.size, "white"), pdf.convert("RGBA"))
    assert rmse(paper.convert("RGB").reduce(8), ours.reduce(8)) < 3
    assert drawing.error == pytest.approx(drawing.error_against(photo))
    blank = drawing[:0].error_against(photo)
    assert drawing.contributions(photo).sum() == pytest.approx(blank - drawing.error, abs=0.3)


def test_lines_follow_contours():
    y, x = np.mgrid[-1:1:200j, -1:1:200j]
    drawing = plot(np.float32(0.55 + 0.3 * np.sin(14 * np.hypot(x, y))), **SMALL)
    points = [np.array(each.params[:-1]).view(complex) - (100 + 100j) for each in drawing]
    steps = np.concatenate([np.diff(line) / np.exp(1j * np.angle(line[1:])) for line in points])
    assert abs(steps.real).sum() < 0.3 * abs(steps.imag).sum()


@pytest.mark.parametrize("limit", [{"count": 200}, {"max_length": 4}, {"count": 1}])
def test_a_limit_gives_a_lighter_sketch_of_the_whole(limit, photo, tmp_path):
    document = in_vpype(drawing := plot(photo, **SMALL, **limit), tmp_path)
    used = len(drawing) if "count" in limit else document.length() / MM / 1000
    assert 0.65 * max(limit.values()) < used <= max(limit.values())
    if len(drawing) > 1:
        assert np.asarray(drawing.render().convert("L").resize((3, 3), Image.BOX)).max() < 252


def test_it_repeats_and_is_stored_with_its_page(colored, photo):
    assert strokewise.Engine(threads=1).plot(photo, pens=CMYK, **SMALL) == colored
    loaded = strokewise.load(colored.to_json().encode())
    assert loaded == colored and loaded.to_svg() == colored.to_svg()
    assert 'width="148mm"' in colored[:5].to_svg()


def test_a_stored_plot_opens():
    drawing = strokewise.load(ROOT / "tests" / "stored" / "drawing-3-plot.json")
    assert drawing.render().getpixel((20, 10)) == (0, 255, 0)
    assert '<path d="M20 30 80 30"/>' in drawing.to_svg()
    assert json.loads(drawing[:0].to_json())["version"] == 3


@pytest.mark.parametrize("seed", range(6))
def test_any_line_is_drawn_as_in_resvg(seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(1, 6, (rng.integers(2, 9), 2)) * 10 + (seed % 2) * rng.random(2)
    lines = [(*points.ravel(), 7), (9, 50, 9, 50, 6), (5, 5, 30, 6, 55, 9, 30, 6, 3)]
    commands = [Command("pen", line, (250, 120, 40), 0.9) for line in lines]
    drawing = Drawing.from_commands(commands, 60, 60, (150, 220, 250))
    large = drawing.to_svg().replace('width="60" height="60"', 'width="480" height="480"', 1)
    theirs, ours = resvg(large).convert("RGB").reduce(8), drawing.render(8).reduce(8)
    assert abs(np.asarray(theirs, int) - ours).max() < 8


def test_white_and_empty_parts_get_no_ink(photo):
    assert len(blank := plot(np.full((9, 9), 255, np.uint8))) == 0 and "<g" in blank.to_svg()
    assert np.asarray(plot(cut_out(photo), **SMALL).render())[:12, :12].min() == 255
    assert len(plot(np.zeros((1, 1), np.uint8), **SMALL)) > 0


def test_the_command_prints_the_length_and_the_count(photo_path, tmp_path):
    flags = "--page", "100 x 80", "--nib", 0.7, "--pens", "navy, rgb(200, 0, 0)", "--margin", 5
    result = run_command("plot", photo_path, *flags, "-o", "a.svg", "-o", "a.pdf", cwd=tmp_path)
    drawing = plot(photo_path, page=(100, 80), nib=0.7, pens=["navy", (200, 0, 0)], margin=5)
    assert (tmp_path / "a.svg").read_text() == drawing.to_svg()
    count, ink = re.match(r"([\d,]+) lines, ([\d.]+) m of ink", result.stderr.decode()).groups()
    assert count == f"{len(drawing):,}"
    assert float(ink) == pytest.approx(in_vpype(drawing, tmp_path).length() / MM / 1000, abs=0.06)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"page": "a9"}, "page must be"),
        ({"page": None}, "page must be"),
        ({"margin": 105}, "leave no room"),
        ({"nib": 0}, "nib must be"),
        ({"nib": 20, "page": "30x30"}, "too narrow"),
        ({"nib": 0.03, "page": "a0"}, "too fine"),
        ({"pens": []}, "1 to 16 colours"),
        ({"pens": 3}, "list of colours"),
        ({"pens": "blak"}, "CSS colour"),
        ({"pens": "black,white"}, "darker than white"),
        ({"bases": "stroke"}, "unknown option"),
    ],
)
def test_bad_options_are_named(options, cause, photo):
    with pytest.raises(OptionError, match=cause):
        plot(photo, **options)


def test_what_a_plot_cannot_do_is_named(colored, photo):
    with pytest.raises(OptionError, match="has its own page"):
        colored.to_svg(page="a3")
    with pytest.raises(OptionError, match="cannot be refitted"):
        strokewise.Engine().refit([colored], [photo])
    with pytest.raises(OptionError, match="start is a plot"):
        strokewise.fit(photo, start=colored, count=9999)
    with pytest.raises(DrawingError, match="needs a background"):
        Drawing.from_commands(colored[:1], 9, 9)
    with pytest.raises(DrawingError, match="two points or more"):
        Drawing.from_commands([Command("pen", (1, 2, 3, 4), (0, 0, 0), 1)], 9, 9, (9, 9, 9))
