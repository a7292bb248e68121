"""Every kind of SVG, in the programs that people open them with."""

import io
import shutil
import subprocess
import urllib.parse

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

import strokewise
from benchmarks.browser import open_page
from helpers import BASES, cut_out, resvg, rmse
from strokewise.custom.names import SHIPPED_OWN

WIDTH, HEIGHT, MARGIN = 328, 246, 60


def in_resvg(paths):
    return [resvg(path.read_text()) for path in paths]


def in_librsvg(paths):
    return [Image.open(io.BytesIO(subprocess.check_output(["rsvg-convert", p]))) for p in paths]


def in_inkscape(paths):
    subprocess.run(["inkscape", "--export-type=png", *paths], check=True, capture_output=True)
    return [Image.open(path.with_suffix(".png")) for path in paths]


def in_chromium(paths):
    with open_page() as page:
        shots = []
        for path in paths:
            uri = "data:image/svg+xml," + urllib.parse.quote(path.read_text())
            page.set_content(f'<body style="margin:0"><img src="{uri}">')
            box = page.locator("img").bounding_box()
            shots.append(page.screenshot(clip=box, omit_background=True))
    return [Image.open(io.BytesIO(shot)) for shot in shots]


def in_cairosvg(paths):
    try:
        import cairosvg
    except OSError:
        pytest.skip("the Cairo library is not installed")
    return [Image.open(io.BytesIO(cairosvg.svg2png(path.read_bytes()))) for path in paths]


def needing(program, renderer):
    absent = pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")
    return pytest.param(renderer, marks=absent)


RENDERERS = [
    in_resvg,
    needing("rsvg-convert", in_librsvg),
    needing("inkscape", in_inkscape),
    needing("chromium", in_chromium),
    in_cairosvg,
]


@pytest.fixture(scope="module")
def kinds(photo, tmp_path_factory):
    """Drawings by name, each with its blur."""
    image = np.asarray(Image.fromarray(photo).resize((WIDTH, HEIGHT)))
    stamp = tmp_path_factory.mktemp("stamp") / "stamp.png"
    Image.radial_gradient("L").resize((90, 40)).point(lambda level: 2 * level).save(stamp)

    def fit(source=image, **options):
        return strokewise.fit(source, effort="fast", **{"count": 60, **options})

    found = {name: (fit(bases=name), 0) for name in (*BASES, *SHIPPED_OWN)}
    return found | {
        "stamp": (fit(bases=stamp), 0),
        "paths": (fit(bases="path"), 0),
        "budget of paths": (fit(max_bytes=2500, bases="path"), 0),
        "traced": (strokewise.trace(image), 0),
        "traced and transparent": (strokewise.trace(cut_out(image), detail=0.5), 0),
        "packed": (strokewise.unpack(strokewise.pack(image, effort="fast"), (WIDTH, HEIGHT)), 0),
        "mixed": (fit(bases=["stroke", "glyph", "triangle"]), 0),
        "plotter": (fit(bases="crayon", palette="black", alpha=1, background="white"), 0),
        "transparent": (fit(cut_out(image)), 0),
        "budget": (fit(max_bytes=1500), 0),
        "budget of strokes": (fit(max_bytes=1500, bases="stroke"), 0),
        "budget of glyphs": (fit(max_bytes=4000, bases="glyph"), 0),
        "transparent budget": (fit(cut_out(image), max_bytes=1500), 0),
        "blur": (fit(), 8),
        "blur of a budget": (fit(max_bytes=1500), "3%"),
        "blur of the dark": (fit(image // 8), 8),
    }


def wanted(drawing, blur):
    picture = np.asarray(drawing.render().convert("RGBA").convert("RGBa"), float)
    if not blur:
        return picture
    sigma = 0.03 * WIDTH if blur == "3%" else blur
    spread = gaussian_filter(picture, (sigma, sigma, 0), mode="constant")
    return 255 * spread / spread[..., 3:]


@pytest.mark.parametrize("renderer", RENDERERS)
def test_each_kind_is_drawn_as_we_draw_it_and_stays_inside(renderer, kinds, tmp_path):
    if renderer is in_cairosvg:  # It has no masks of images, and no blur.
        kinds = {name: kind for name, kind in kinds.items() if not kind[1]}
        del kinds["stamp"], kinds["wash"]
    paths = []
    for number, (drawing, blur) in enumerate(kinds.values()):
        svg = drawing.to_svg(blur)
        # A taller box, as a page or an <img> of another shape is.
        boxed = svg.replace(' preserveAspectRatio="none"', "").replace(
            f'height="{HEIGHT}"', f'height="{HEIGHT + 2 * MARGIN}"', 1
        )
        for name, text in (("own", svg), ("boxed", boxed)):
            paths.append(tmp_path / f"{name}{number}.svg")
            paths[-1].write_text(text)
    pictures = [picture.convert("RGBA").convert("RGBa") for picture in renderer(paths)]
    problems = {}
    for (name, kind), own, boxed in zip(kinds.items(), pictures[::2], pictures[1::2], strict=True):
        difference = abs(np.asarray(own, float) - wanted(*kind))
        frame = np.concatenate([difference[[0, -1]].ravel(), difference[:, [0, -1]].ravel()])
        # Some renderers blur in what overhangs the edge, and others cut it off first.
        most = 1 if name == "blur of the dark" else 2
        if difference.mean() > most or frame.mean() > (8 if kind[1] else 3):
            problems[name] = difference.mean(), frame.mean()
        alpha = np.asarray(boxed)[..., 3]
        if alpha[: MARGIN - 1].any() or alpha[1 - MARGIN :].any():
            problems[name + ", outside"] = True
        if rmse(ImageOps.crop(boxed, (0, MARGIN)), own) > 3:
            problems[name + ", in a box"] = True
    assert not problems


@pytest.mark.parametrize("renderer", RENDERERS[:-1])
def test_a_blur_leaves_no_frame_and_no_bands(renderer, tmp_path):
    cover = strokewise.Command("rectangle", (0, 0, 200, 100), (6, 6, 6), 1)
    lighter = strokewise.Command("rectangle", (100, 0, 200, 100), (30, 30, 30), 1)
    drawing = strokewise.Drawing.from_commands([cover, lighter], 200, 100, (255, 255, 255))
    drawing.save(tmp_path / "dark.svg", blur=8)
    picture = np.asarray(renderer([tmp_path / "dark.svg"])[0].convert("RGBA"), int)
    assert picture[..., 3].min() == 255 and picture[..., :3].max() <= 34
    assert len(set(picture[50, 70:130, 0])) > 20


def test_ids_differ_between_svgs_that_would_clash(drawing):
    other = strokewise.Drawing.from_commands(drawing, 99, 50, drawing.background)
    svgs = [each.to_svg(blur) for each in (drawing, other) for blur in (0, 3, 4)]
    assert len({svg.partition(' id="')[2].partition('"')[0] for svg in svgs}) == 6


def test_a_percentage_is_of_the_long_side(drawing):
    assert drawing.to_svg("2.5%") == drawing.to_svg(0.025 * 164)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_data_uri_works_in_srcset_and_css(kinds):
    with open_page() as page:
        for name in ("blur of a budget", "rotated-ellipse", "stamp"):
            drawing, blur = kinds[name]
            uri = drawing.to_data_uri(blur)
            assert not set(uri) & set(' "<>#\n')
            page.set_content(
                f'<body style="margin:0"><img style="display:block" srcset="{uri} 1x"><div></div>'
                f'<style>div {{ width: {WIDTH}px; height: {HEIGHT}px; background: url("{uri}") }}'
                "</style>"
            )
            for element in ("img", "div"):
                shot = Image.open(io.BytesIO(page.locator(element).screenshot()))
                assert rmse(shot.convert("RGBA"), wanted(drawing, blur)) < 4


@pytest.mark.parametrize("renderer", RENDERERS)
@pytest.mark.parametrize("alpha", [None, 0.5])
def test_stamps_as_outlines_look_the_same_with_no_bitmap(renderer, alpha, photo, tmp_path):
    soft = np.asarray(Image.radial_gradient("L").resize((90, 40)))
    Image.fromarray(np.where(np.arange(40)[:, None] % 10 < 2, 255, soft).astype(np.uint8)).save(
        stamp := tmp_path / "stamp.png"
    )
    image = Image.fromarray(photo).resize((WIDTH, HEIGHT))
    drawing = strokewise.fit(image, bases=stamp, count=40, alpha=alpha, effort="fast")
    drawing.save(path := tmp_path / "outlines.svg", outlines=True)
    assert "<image" in drawing.to_svg() and "<image" not in path.read_text()
    (picture,) = renderer([path])
    # Its edges are sharp where the mask's are blurred, and antialiasing adds up in its layers.
    assert rmse(picture.convert("RGB"), drawing.render()) < 5
