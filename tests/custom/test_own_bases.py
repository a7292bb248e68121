import json
import pickle
import shutil
import sys
import xml.etree.ElementTree as ElementTree

import numba
import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont

import strokewise
from helpers import ROOT, resvg, rmse, run_command
from strokewise import Basis, Command, Drawing, Wave
from strokewise.bases.descriptor import Descriptor
from strokewise.custom.names import SHIPPED_OWN
from strokewise.fitting.large import fit as large_fit
from strokewise.networks import bundle
from strokewise.signals.plot import plot_svg
from strokewise_trainer import pipeline
from strokewise_trainer.functions.own import WaveTask
from strokewise_trainer.own.task import OwnTask

QUICK = {"generator_steps": 250, "controller_steps": 120, "parsimony": 0.0, "seed": 0}
FRAME = """<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink">
<script>alert(1)</script><image xlink:href="secret.png" width="900" height="900"/>
<g transform="translate(5 5) scale(2)" onclick="alert(2)">
<path fill-rule="evenodd" d="M0 0H40V20H0ZM5 5H15V15H5Z"/><rect x="30" width="10" height="20"/></g>
</svg>"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases")
    mask = Image.new("L", (90, 60))
    ImageDraw.Draw(mask).pieslice((5, 5, 85, 55), 30, 300, 255)
    Image.merge("LA", (Image.new("L", mask.size, 200), mask)).save(folder / "alpha.png")
    mask.point(lambda level: 255 - level).save(folder / "dark.PNG")
    (folder / "frame.svg").write_text(FRAME)
    (folder / "font.ttf").write_bytes(ImageFont.load_default(10).font_bytes)
    return folder


def bar(params, width, height):
    mask = np.zeros((height, width))
    half = int(params["thickness"] * height / 2)
    mask[height // 2 - half : height // 2 + half] = 1
    if params["gap"]:
        mask[:, 2 * width // 5 : 3 * width // 5] = 0
    return mask


BAR_PARAMS = {"thickness": (0.1, 0.9), "gap": [0, 1]}


def alone(basis, size=200, degrees=0):
    command = Command("it", (100, 100, size, degrees, 0), (255, 255, 255), 1)
    return Drawing.from_commands(
        [command], 200, 200, (0, 0, 0), bases=[Descriptor("it", variants=(basis.variant(0),))]
    )


def difference(drawing):
    return np.abs(
        np.asarray(resvg(drawing.to_svg()).convert("RGB"), float) - drawing.render()
    ).mean()


def test_a_stamp_is_its_alpha_or_else_its_darkness(files):
    alpha, dark = (Basis.from_file(files / name) for name in ("alpha.png", "dark.PNG"))
    assert alpha.variant(0) == dark.variant(0)
    assert alpha.variant(0).mask.shape[0] == 51
    for degrees in (0, 130):
        assert difference(alone(alpha, 150, degrees)) < 1


def test_an_svg_gives_its_geometry_with_holes_and_nothing_else(files):
    drawing = alone(Basis.from_file(files / "frame.svg"))
    expected = np.zeros((200, 200))
    expected[50:150] = 255
    expected[75:125, 25:75] = 0
    assert rmse(drawing.render().convert("L"), expected) < 1
    assert difference(drawing) < 0.1
    assert not any(word in drawing.to_svg() + drawing.to_json() for word in ("alert", "secret"))


def test_a_tangled_svg_is_united_or_is_refused_at_a_limit(photo, tmp_path):
    path = tmp_path / "scribble.svg"
    drawing = strokewise.fit(photo, count=100, bases="crayon", background="none", effort="fast")
    drawing.save(path)
    assert len(Basis.from_file(path).variant(0).outline) > 10_000
    grid = " ".join(f"M0 {5 * n}H1000M{5 * n} 0V1000" for n in range(200))
    dots = " ".join(f"M{n} 0h.5v1z" for n in range(4000))
    for data, message in ((grid, "cross over 30,000 times"), (dots, "over 10,000 segments")):
        stroke = "red" if data is grid else "none"
        path.write_text(f'<svg><path stroke="{stroke}" d="{data}"/></svg>')
        with pytest.raises(strokewise.BasisError, match=message):
            Basis.from_file(path)


def test_glyphs_stay_upright_and_markup_stays_text(files, photo):
    basis = Basis.from_file(files / "font.ttf", "<& L", rotate=False)
    basis.name = '"><script>'
    drawing = strokewise.fit(photo, bases=basis, effort="fast")
    assert {json.loads(figure.label) for figure in drawing.bases[0].variants} == {"<", "&", "L"}
    assert {command.params[3] for command in drawing} == {0}
    assert strokewise.load(drawing.to_json().encode())[0].basis == '"><script>'
    tags = [node.tag.rpartition("}")[2] for node in ElementTree.fromstring(drawing.to_svg()).iter()]
    assert {tag: tags.count(tag) for tag in tags} == {
        "svg": 1,
        "defs": 1,
        "clipPath": 1,
        "g": 1,
        "path": 4,
        "rect": 1,
        "use": 100,
    }
    letter = np.asarray(alone(Basis.from_file(files / "font.ttf", "L")).render())
    assert letter[180:].mean() > 3 * letter[:20].mean()


@pytest.mark.parametrize("basis", SHIPPED_OWN)
def test_the_shipped_figures_fit_and_resvg_draws_them_as_we_do(basis, photo):
    # At the smaller size, wax's grain is finer than resvg's four samples a row.
    size = (984, 738) if basis == "wax" else (656, 492)
    drawing = strokewise.fit(Image.fromarray(photo).resize(size), bases=basis)
    assert len(drawing) == 100
    assert drawing.error < 0.6 * photo.std()
    assert difference(drawing) < 1


@pytest.mark.parametrize("blend", ["over", "add"])
@pytest.mark.parametrize("effort", ["oneshot", "fast", "normal", "best"])
def test_own_and_built_in_bases_mix_and_need_no_files_afterwards(
    effort, blend, files, photo, tmp_path
):
    folder = shutil.copytree(files, tmp_path / "copy")
    mix = [folder / "alpha.png", folder / "frame.svg", Basis(bar, BAR_PARAMS), "circle"]
    drawing = strokewise.fit(photo, count=50, bases=mix, effort=effort, blend=blend, size="full")
    shutil.rmtree(folder)
    assert len({command.basis for command in drawing}) >= 3
    for copy in (strokewise.load(drawing.to_json().encode()), pickle.loads(pickle.dumps(drawing))):
        assert copy == drawing
        assert rmse(copy.render(), photo) == pytest.approx(drawing.error)
    faint = [command._replace(alpha=command.alpha / 2) for command in drawing]
    faint = Drawing.from_commands(faint, 164, 123, drawing.background, blend, drawing.bases)
    assert strokewise.Engine().refit([faint], [photo])[0].error < 1.01 * drawing.error


def test_own_bases_work_in_tiles_and_on_any_threads(files, photo, monkeypatch):
    options = {"count": 400, "bases": [files / "alpha.png", "glyph"], "effort": "fast"}
    whole = strokewise.fit(photo, **options)
    monkeypatch.setattr("strokewise.fitting.settings.WHOLE_PIXELS", 6000)
    monkeypatch.setattr(large_fit, "SMALLEST_SIDE", 60)
    one, three = (strokewise.Engine(threads=n).fit(photo, **options) for n in (1, 3))
    assert one == three != whole
    assert one.error < 1.15 * whole.error


def test_a_function_with_an_outline_is_saved_as_that(photo):
    def outline(params):
        top = 0.5 - params["thickness"] / 2
        return f"M0 {top}H1v{params['thickness']}H0z"

    basis = Basis(bar, {"thickness": (0.1, 0.9), "gap": [0]}, outline=outline)
    drawing = strokewise.fit(photo, bases=basis, effort="fast")
    assert "<image" not in drawing.to_svg()
    assert difference(drawing) < 1


def test_a_compiled_function_is_called_by_the_kernels(photo, monkeypatch):
    basis = Basis(numba.njit(bar), BAR_PARAMS)
    calls, draw = [], Basis.draw
    monkeypatch.setattr(Basis, "draw", lambda *arguments: calls.append(1) or draw(*arguments))
    drawing = strokewise.fit(photo, count=10, bases=basis)
    assert len(calls) <= 1 + len(drawing.bases[0].variants)

    def error(basis):  # One fit of so few commands differs by 8% between seeds.
        return sum(strokewise.fit(photo, count=10, bases=basis, seed=n).error for n in range(6))

    assert error(basis) < 1.05 * error(Basis(bar, BAR_PARAMS))


def test_a_compiled_function_that_raises_is_named(photo):
    @numba.njit
    def brittle(params, width, height):
        if params["n"] == 2:
            raise ValueError("snapped")
        return np.ones((height, width))

    with pytest.raises(
        strokewise.BasisError, match=r"""'brittle' failed for \{"n": 2\}: snapped"""
    ):
        strokewise.fit(photo, bases=Basis(brittle, {"n": range(7)}))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda w, h: 1 / 0, "ZeroDivisionError"),
        (lambda w, h: np.full((h, w), np.nan), "NaN"),
        (lambda w, h: np.ones((h, w, 3)), "shape"),
        (lambda w, h: np.zeros((h, w)), "nothing but zeros"),
        (lambda w, h: np.full((h, w), 255.0), "not 0 to 1"),
        (lambda w, h: None, "shape"),
    ],
)
def test_a_failing_function_is_named_with_its_parameters(result, message, photo):
    basis = Basis(lambda _, w, h: result(w, h), {"nib": ["flat"]}, name="pen")
    with pytest.raises(
        strokewise.BasisError, match=rf"""'pen' failed for \{{"nib": "flat"\}}.*{message}"""
    ):
        strokewise.fit(photo, bases=basis)


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.ttf"])
@pytest.mark.parametrize("data", [b"", b"junk", b'<svg xmlns="http://www.w3.org/2000/svg"/>'])
def test_a_bad_file_is_refused(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(strokewise.BasisError, match=name):
        Basis.from_file(tmp_path / name)


@pytest.mark.parametrize(
    "variant", [{"outline": 'M0 0"/><script>'}, {"outline": "M0 0L1"}, {"mask": "AAAA"}, {}, 3]
)
def test_a_damaged_table_of_bases_is_refused(variant, drawing):
    document = json.loads(drawing.to_json()) | {"bases": {"x": {"variants": [variant]}}}
    with pytest.raises(strokewise.DrawingError, match="'x' is damaged"):
        strokewise.load(json.dumps(document).encode())


def test_a_stored_drawing_with_own_bases_opens():
    drawing = strokewise.load(ROOT / "tests" / "stored" / "drawing-1-bases.json")
    assert [figure.png is None for marks in drawing.bases for figure in marks.variants] == [
        False,
        True,
    ]
    assert difference(drawing) < 1


def test_a_trained_black_box_is_called_only_for_chosen_commands(photo, tmp_path):
    torch.manual_seed(0)
    task = OwnTask(Basis(bar, BAR_PARAMS), None, seed=0)
    report = pipeline.train_bundle(task, tmp_path, QUICK, torch.device("cpu"))
    assert report["generator_rmse"] < 0.08

    calls = []
    counted = Basis(lambda *a: calls.append(a[0]) or bar(*a), BAR_PARAMS, bundle=tmp_path)
    drawing = strokewise.fit(photo, count=20, bases=counted)
    assert calls == [json.loads(figure.label) for figure in drawing.bases[0].variants]
    assert drawing.error < 1.1 * strokewise.fit(photo, count=20, bases=Basis(bar, BAR_PARAMS)).error
    with pytest.raises(strokewise.BundleError, match="holds no code"):
        strokewise.fit(photo, bases=tmp_path)
    with pytest.raises(strokewise.BundleError, match="not trained for"):
        strokewise.fit(photo, bases=Basis(bar, BAR_PARAMS | {"gap": [0]}, bundle=tmp_path))


def test_a_bundle_imports_nothing_that_it_names(photo, tmp_path):
    folder = shutil.copytree(bundle.SHIPPED / "blob", tmp_path / "b")
    description = json.loads((folder / "bundle.json").read_text()) | {"basis": "this:s"}
    (folder / "bundle.json").write_text(json.dumps(description))
    drawing = strokewise.load(strokewise.fit(photo, count=3, bases=folder).to_json().encode())
    assert drawing[0].basis == "this:s"
    assert "this" not in sys.modules


def test_the_commands_train_a_stamp_and_fit_with_it_and_with_code(files, photo_path, tmp_path):
    flags = ["--generator-steps", 20, "--controller-steps", 5]
    trained = run_command(
        files / "alpha.png", "-o", "b", *flags, module="strokewise_trainer", cwd=tmp_path
    )
    assert (trained.returncode, trained.stderr) == (0, b"")
    (tmp_path / "mine.py").write_text("def block(params, w, h):\n    return [[1.0] * w] * h\n")
    fitted = run_command("fit", photo_path, "-b", "b,mine:block", "--format", "json", cwd=tmp_path)
    assert json.loads(fitted.stdout)["bases"].keys() == {"alpha", "block"}


def decay(params, length):
    return np.exp(-params["rate"] * np.arange(length) / length)


@pytest.mark.parametrize("periodic", [True, False])
def test_a_users_wave_is_found_in_a_signal(periodic):
    u = (np.arange(600) - 130) / 91.5
    signal = 3 * np.exp(-5 * (u % 1)) * (periodic | ((u >= 0) & (u < 1))) + np.sin(
        np.arange(600) / 30
    )
    wave = Wave(decay, {"rate": [2, 5, 12]}, periodic=periodic, name="<d>")
    engine = strokewise.Engine()
    (fit,), (without,) = (
        engine.fit_functions(signal, count=2, bases=b, effort="best")
        for b in (["sine", wave], ["sine", "bump"])
    )
    assert fit.error < 0.4 * without.error
    assert fit.error == pytest.approx(rmse(fit.evaluate(), signal), rel=1e-3)
    assert strokewise.load_function(fit.to_json().encode()) == fit
    assert "<d>#" in "".join(ElementTree.fromstring(plot_svg(signal, fit)).itertext())
    assert {term.basis for term in without} <= {"sine", "bump"}


def test_a_trained_wave_is_called_only_for_chosen_terms(tmp_path):
    torch.manual_seed(0)
    params = {"rate": (1, 12)}
    report = pipeline.train_bundle(
        WaveTask(Wave(decay, params)), tmp_path, QUICK, torch.device("cpu")
    )
    assert report["generator_rmse"] < 0.03
    calls = []
    wave = Wave(lambda *a: calls.append(1) or decay(*a), params, bundle=tmp_path)
    signal = np.exp(-4 * (np.arange(500) / 61 % 1))
    (fit,) = strokewise.Engine().fit_functions(signal, count=2, bases=wave)
    assert len(calls) == len(fit.bases) <= 2
    assert fit.error < 0.3 * signal.std()
    with pytest.raises(strokewise.BasisError, match="NaN"):
        strokewise.Engine().fit_functions(signal, bases=Wave(lambda _, n: np.full(n, np.nan)))
