"""`extent`, facets, the options that styles are made of, and `weights="faces"`."""

import re
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from skimage import data

import strokewise
from helpers import BASES, ROOT, cut_out, resvg, rmse, run_command
from strokewise import Drawing, OptionError, fit
from strokewise.custom.names import SHIPPED_OWN
from strokewise.fitting.styles import STYLES
from strokewise.images import faces
from strokewise.kernels import kernels


def lengths(drawing):
    """Of each command, drawn alone and large, as a share of the long side."""
    found = []
    for row in range(len(drawing)):
        one = drawing[row : row + 1]
        x0, y0, x1, y1 = kernels.bounds(one.geometry.native)[0].tolist()
        (command,) = replace(one, geometry=one.geometry.moved(1 - x0, 1 - y0))
        size = int(x1 - x0) + 3, int(y1 - y0) + 3
        alone = Drawing.from_commands([command._replace(alpha=1)], *size, bases=drawing.bases)
        points = np.argwhere(np.asarray(alone.render(scale := 300 / max(size)))[..., 3] > 3)
        found.append(pdist(points[ConvexHull(points, qhull_options="QJ").vertices]).max() / scale)
    return np.array(found) / max(drawing.size)


def assert_within(drawing, least, most):
    found = lengths(drawing)  # The measure itself is good to about 2%.
    assert 0.97 * least <= found.min() and found.max() <= 1.02 * most


@pytest.mark.parametrize("basis", [*BASES, *SHIPPED_OWN, "path"])
def test_every_basis_keeps_to_an_extent(basis, photo):
    drawing = fit(photo, bases=basis, count=25, extent=(0.15, 0.25))
    assert len(drawing) == 25
    assert_within(drawing, 0.15, 0.25)
    free = lengths(fit(photo, bases=basis, count=25))
    assert free.max() > 0.3


@pytest.mark.parametrize(
    "options",
    [
        {"effort": "oneshot"},
        {"effort": "best", "count": 20},
        {"effort": "raw", "blend": "add"},
        {"max_bytes": 1500, "effort": "fast"},
        {"bases": "facet", "count": 200},
        {"size": "full", "effort": "fast"},
    ],
)
def test_an_extent_holds_in_every_kind_of_fit(options, photo):
    image = Image.fromarray(photo).resize((1000, 750)) if "size" in options else photo
    assert_within(fit(image, **{"count": 40, "extent": (0.1, 0.3), **options}), 0.1, 0.3)


def test_an_extent_is_searched_within_and_not_cut_to(photo):
    loose = fit(photo, count=60, extent=(0.01, 1.5))
    assert loose.error < 1.05 * fit(photo, count=60).error
    assert len(fit(photo, count=30, extent=(0.2, 0.2), bases="circle")) == 30


def test_facets_tile_the_image_with_no_seam(photo):
    drawing = fit(photo, bases="facet", count=150, background="#0f0")  # So that it needs them all.
    assert 140 <= len(drawing) <= 150 and {(c.basis, c.alpha) for c in drawing} == {("triangle", 1)}
    bare = Drawing.from_commands(drawing, *drawing.size)
    assert (np.asarray(resvg(bare.to_svg()))[..., 3] < 200).mean() < 0.001
    a, b, c = np.array([each.params for each in drawing]).view(complex).T
    assert 1 < abs(((b - a).conj() * (c - a)).imag).sum() / 2 / (164 * 123) < 1.25
    assert (
        drawing.error < fit(photo, bases="facet", count=150, effort="oneshot", alpha=1).error < 35
    )


def test_facets_combine_with_other_options(photo):
    def facets(image=photo, **options):
        return fit(image, **{"bases": "facet", "count": 200, "alpha": 1, **options})

    assert len({c.color for c in facets(palette=5)}) <= 5
    assert (np.asarray(facets(cut_out(photo)).render())[[3, -4], [3, -4], 3] == 0).all()
    assert len(facets(max_bytes=3000, count=None, effort="fast").to_svg()) <= 3000
    assert facets(target_error=30, count=None).error <= 30
    assert_within(reached := facets(target_error=35, count=None, extent=(0.02, 0.3)), 0.02, 0.3)
    assert reached.error <= 35
    assert 1000 < len(fit(photo, style="low-poly", max_bytes=2000, effort="fast").to_svg()) <= 2000
    assert_within(facets(photo[:72, :96], extent=(0.02, 0.2), count=140), 0.02, 0.2)
    assert facets(np.full((30, 50, 3), 77, np.uint8)).error == 0
    assert facets(photo[:1, :1]).error == 0 and len(facets(count=1)) <= 1


def test_variation_changes_only_colours(photo):
    plain, varied = (fit(photo, count=80, variation=levels, size=99) for levels in (0, 20))
    assert np.array_equal(plain.geometry.numbers, varied.geometry.numbers)
    changes = abs(plain.paints.colors.astype(int) - varied.paints.colors)
    assert changes.mean() > 4 and changes.max() <= 29
    assert varied.error == pytest.approx(varied.error_against(photo))


def test_lighten_and_vignette_leave_paper_and_an_honest_error(photo):
    drawing = fit(photo, lighten=1, vignette=0.15)
    picture = np.asarray(drawing.render())
    assert picture[30:-30, 30:-30].mean() > photo[30:-30, 30:-30].mean() + 40
    assert picture[[0, -1]].mean() > 240
    assert drawing.error == pytest.approx(drawing.error_against(photo))
    assert strokewise.Engine().fit_batch(photo[None], lighten=1, vignette=0.15)[0] == drawing


@pytest.mark.parametrize("style", STYLES)
def test_a_style_is_the_options_that_the_docs_list(style, photo):
    quick = {"count": 150, "effort": "fast"}
    drawing = fit(photo, style=style, **quick)
    assert len(drawing) > 130 and drawing == fit(photo, **STYLES[style] | quick)
    page = (ROOT / "docs" / "styles.md").read_text()
    listed = re.search(rf"^\| `{style}` \| `(.*)` \|$", page, re.MULTILINE)[1]
    assert eval(f"dict({listed})") == STYLES[style]


def test_a_style_gives_way_to_goals_starts_and_palettes(photo):
    assert 0 < len(fit(photo, style="oil", max_bytes=9000, effort="oneshot").to_svg()) <= 9000
    start = fit(photo, count=5)
    assert fit(photo, style="crayon", start=start, count=20).background == start.background
    drawing = fit(photo, style="oil", count=50, palette=["red", "navy"])
    assert {c.color for c in drawing} == {(255, 0, 0), (0, 0, 128)}


def test_a_users_folder_wins_over_a_later_name(photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.radial_gradient("L").save("brush", "PNG")
    assert fit(photo, bases="brush", count=3).bases[0].variants[0].png


@pytest.fixture(scope="module")
def portrait():
    return data.astronaut()[:384]


@pytest.mark.parametrize("degrees", [0, 25])
def test_a_face_gets_more_of_the_commands(degrees, portrait):
    image = np.asarray(Image.fromarray(portrait).rotate(degrees, center=(225, 120)))
    face = np.s_[85:160, 190:260]
    plain, weighted = (fit(image, count=200, weights=w).render() for w in (None, "faces"))
    assert rmse(np.asarray(weighted)[face], image[face]) < 0.6 * rmse(
        np.asarray(plain)[face], image[face]
    )


def test_an_image_with_no_face_is_fitted_plainly(portrait):
    images = np.array([data.coffee()[:384, :512], portrait])
    plain, with_face = strokewise.Engine().fit_batch(images, count=30, weights="faces")
    assert plain == fit(images[0], count=30)
    assert with_face == fit(portrait, count=30, weights="faces") != fit(portrait, count=30)


def test_a_file_called_faces_wins_and_a_missing_extra_is_named(photo, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    monkeypatch.setattr(faces, "_loaded", threading.local())
    with pytest.raises(OptionError, match=r'pip install "\.\[faces\]"'):
        fit(photo, weights="faces")
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo[..., 0]).save("faces", "PNG")
    assert fit(photo, weights="faces", count=9) == fit(photo, weights="./faces", count=9)


def test_the_command_and_a_batch_take_them(photo_path, tmp_path):
    flags = "--style", "low-poly", "--extent", "0.05,0.5", "-n", 90, "--weights", "faces"
    wanted = fit(photo_path, style="low-poly", extent=(0.05, 0.5), count=90, weights="faces")
    assert run_command("fit", photo_path, *flags).stdout.decode() == wanted.to_svg()
    assert run_command("batch", photo_path, "-o", tmp_path / "out", *flags).returncode == 0
    assert (tmp_path / "out" / "photo.png.svg").read_text() == wanted.to_svg()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(
            ({"extent": bad}, "extent must be two shares")
            for bad in (0.2, (0.3, 0.1), (0, 0), "ab", (-1, 1), (5, 40))
        ),
        ({"style": "cubist"}, "style must be one of"),
        ({"bases": ["facet", "circle"]}, "no other basis"),
        ({"bases": "facet", "extent": (0, 0.05)}, "need a count of"),
        ({"bases": "pen"}, "unknown basis"),
        ({"style": "crayon", "target_error": 9}, "no target_error"),
    ],
)
def test_bad_options_are_named(options, cause, photo):
    with pytest.raises(OptionError, match=cause):
        fit(photo, **options)
