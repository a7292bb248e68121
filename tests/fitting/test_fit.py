import io
import itertools
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import strokewise
from helpers import BASES, encoded, rmse, run_command
from strokewise.backends.cpu import ONE_THREAD, CpuBackend
from strokewise.bases.descriptor import BUILT_IN
from strokewise.fitting.efforts import EFFORTS
from strokewise.fitting.proposers import RandomProposer
from strokewise.fitting.settings import Context
from strokewise.fitting.streaming import fit_each
from strokewise.kernels import INSTRUCTION_SETS
from strokewise.networks import bundle
from strokewise.options import fit_settings
from strokewise.support.monitor import Monitor


@pytest.mark.parametrize("basis", BASES)
def test_every_basis_fits_a_photo(basis, photo):
    drawing = strokewise.fit(photo, count=60, bases=basis, effort="fast")
    assert len(drawing) == 60
    assert {command.basis for command in drawing} == {basis}
    assert drawing.error_against(photo) < 0.55 * rmse(photo, photo.mean((0, 1)))


@pytest.mark.parametrize("basis", BASES)
def test_controllers_beat_eight_times_as_many_random_proposals(basis, photos):
    settings = fit_settings({"bases": basis, "effort": "oneshot"})
    context = Context(settings, ONE_THREAD, Monitor())
    contexts = context, context.changed(proposers=(RandomProposer(BUILT_IN[basis], 128),))
    trained, random = (sum(drawing.error for drawing in fit_each(photos, c)) for c in contexts)
    assert trained < random


def test_more_effort_and_more_commands_lower_the_error(photo):
    by_effort = [strokewise.fit(photo, count=30, effort=e).error_against(photo) for e in EFFORTS]
    by_count = [strokewise.fit(photo, count=n).error_against(photo) for n in (1, 2, 10, 300)]
    for errors in (by_effort, by_count):
        assert all(before > after for before, after in itertools.pairwise(errors))


def test_bases_mix(photo):
    mixed = strokewise.fit(photo, bases=["rectangle", "circle"])
    assert {command.basis for command in mixed} == {"rectangle", "circle"}
    assert mixed.error < min(strokewise.fit(photo, bases=b).error for b in ("rectangle", "circle"))


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("size", ["auto", "full", 50])
def test_error_is_that_of_the_saved_commands(effort, size, photo):
    drawing = strokewise.fit(photo, count=12, effort=effort, size=size)
    saved = strokewise.load(drawing.to_json().encode())
    assert drawing.error == pytest.approx(rmse(saved.render(), photo), abs=1e-9)
    assert saved.error_size == (164, 123)


@pytest.mark.parametrize("options", [{}, {"sparsity": 1}, {"blend": "add"}, {"max_bytes": 900}])
@pytest.mark.parametrize("file_format", ["PNG", "JPEG"])
def test_error_counts_the_detail_that_the_work_size_hides(options, file_format):
    page = encoded(np.uint8(255 * (np.random.default_rng(0).random((900, 700)) < 0.9)), file_format)
    drawing = strokewise.fit(page, effort="fast", **options)
    assert max(drawing.work_size) < 200 and drawing.error_size == (700, 900)
    assert drawing.error == drawing.error_against(page) > 70


@pytest.mark.parametrize("file_format", ["PNG", "JPEG"])
def test_a_large_image_is_halved_to_be_measured(file_format, photo):
    data = encoded(Image.fromarray(photo).resize((4001, 3001)), file_format, compress_level=0)
    drawing = strokewise.fit(data, effort="fast")
    assert drawing.error_size == (1001, 751)
    halved = Image.open(io.BytesIO(data)).resize((1001, 751), Image.Resampling.BOX)
    assert drawing.error == pytest.approx(drawing.error_against(halved), rel=0.003)
    assert strokewise.fit(data, count=5, effort="oneshot", size=1200).error_size == (1200, 900)


# The mean error of three photos over four seeds. A change that lowers one should lower it here.
PINNED = {
    "portable": {"oneshot": 16.96, "fast": 15.49, "normal": 13.11, "best": 11.86},
    "avx2": {"oneshot": 16.99, "fast": 15.5, "normal": 12.93, "best": 11.71},
    "avx512": {"oneshot": 16.84, "fast": 15.47, "normal": 13.08, "best": 11.82},
}


MEASURE = """
import json, pickle, sys, strokewise
from strokewise.kernels import INSTRUCTION_SET
efforts, photos = pickle.load(sys.stdin.buffer)
fit = strokewise.Engine().fit_many
errors = {e: [d.error for s in range(4) for d in fit(photos, effort=e, seed=s)] for e in efforts}
print(json.dumps([INSTRUCTION_SET, errors]))
"""


@pytest.mark.parametrize("kernels", INSTRUCTION_SETS)
def test_the_error_of_each_effort_has_not_risen(kernels, photos):
    given, chosen = pickle.dumps((list(EFFORTS), photos)), {"STROKEWISE_KERNELS": kernels}
    command = [sys.executable, "-c", MEASURE]
    used, errors = json.loads(
        subprocess.check_output(command, input=given, env=os.environ | chosen)
    )
    assert used == kernels
    ratios = {effort: np.mean(errors[effort]) / PINNED[kernels][effort] for effort in EFFORTS}
    assert max(ratios.values()) < 1.01, ratios
    assert min(ratios.values()) > 0.99, f"it is better now, so pin that: {ratios}"


def test_a_flat_image_is_not_searched(monkeypatch):
    monkeypatch.setattr(CpuBackend, "proposing", None)
    for options in ({"count": 10_000}, {"effort": "best"}, {"blend": "add"}):
        assert len(strokewise.fit(np.full((900, 2000, 3), (90, 3, 201), np.uint8), **options)) == 0


def test_size_sets_the_long_side_and_never_enlarges(photo):
    assert strokewise.fit(photo, count=5, size=40).work_size == (40, 30)
    assert strokewise.fit(photo, count=5, size=4000).work_size == (164, 123)


def test_coordinates_are_those_of_the_input():
    image = np.full((900, 2400, 3), 255, np.uint8)
    image[200:700, 600:1500] = (200, 30, 30)
    drawing = strokewise.fit(image, count=1, bases="rectangle")
    assert max(drawing.work_size) < 600
    assert drawing[0].params == pytest.approx((600, 200, 1500, 700), abs=8)
    assert drawing.background == pytest.approx((255, 255, 255), abs=2)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 5000), (5000, 1), (9, 700), (720, 1920)])
def test_any_size_and_aspect_ratio(basis, shape):
    ramp = np.add.outer(np.linspace(0, 120, shape[0]), np.linspace(0, 120, shape[1]))
    image = ramp.astype(np.uint8)
    drawing = strokewise.fit(image, count=20, bases=basis, effort="fast")
    assert drawing.render().size == (drawing.width, drawing.height) == shape[::-1]
    assert drawing.error_against(image) <= (0.8 if basis == "crayon" else 0.6) * image.std()


@pytest.mark.parametrize("effort", EFFORTS)
def test_one_colour_needs_no_commands(effort):
    drawing = strokewise.fit(Image.new("RGB", (70, 40), (9, 200, 77)), effort=effort)
    assert (len(drawing), drawing.background, drawing.error) == (0, (9, 200, 77), 0)


def test_a_given_background_is_kept(photo):
    for background in ("navy", "#000080", "rgb(0, 0, 128)", (0, 0, 128)):
        assert strokewise.fit(photo, count=5, background=background).background == (0, 0, 128)


@pytest.mark.parametrize("passes", [1, 3, 500])
def test_any_number_of_passes_places_all_commands(passes, photo):
    assert len(strokewise.fit(photo, count=80, passes=passes, effort="fast")) == 80


def test_the_seed_decides_the_commands(photo):
    first, again, other = (strokewise.fit(photo, count=20, seed=seed) for seed in (7, 7, 8))
    assert first == again != other


@pytest.mark.parametrize("effort", ["oneshot", "normal"])
def test_commands_do_not_depend_on_threads_or_batch(effort, photos):
    options = {"count": 25, "effort": effort, "bases": BASES}
    images = [*photos, np.zeros((5, 5, 3), np.uint8)] * 3
    alone = [strokewise.fit(image, **options) for image in images]
    for threads in (1, 2, 5):
        engine = strokewise.Engine(threads=threads)
        assert list(engine.fit_many(iter(images), **options)) == alone
        assert list(engine.fit_many(images[::-1], **options)) == alone[::-1]


def test_threads_can_share_an_engine(photos):
    engine = strokewise.Engine()
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(engine.fit, photos * 4)) == list(map(engine.fit, photos)) * 4


@pytest.mark.parametrize("kernels", INSTRUCTION_SETS)
@pytest.mark.parametrize("blend", ["over", "add"])
def test_every_build_repeats_itself_and_draws_alike(kernels, blend, photo_path):
    chosen = os.environ | {"STROKEWISE_KERNELS": kernels}
    assert kernels.encode() in run_command("info", env=chosen).stdout
    flags = ["-b", ",".join(BASES), "--blend", blend, "--format"]
    first, again, png = (
        run_command("fit", photo_path, *flags, name, env=chosen).stdout
        for name in ("json", "json", "png")
    )
    assert first == again
    theirs, ours = np.asarray(Image.open(io.BytesIO(png)), int), strokewise.load(first)
    assert abs(theirs - np.asarray(ours.render())).max() <= 1
    assert ours.error_against(photo_path) == pytest.approx(ours.error, rel=1e-3)


def test_one_controller_call_serves_many_images(photo, monkeypatch):
    engine, calls = strokewise.Engine(threads=1), []
    engine.fit(photo)
    run = bundle.Network.__call__
    monkeypatch.setattr(bundle.Network, "__call__", lambda *args: calls.append(1) or run(*args))
    engine.fit(photo)
    alone = len(calls)
    list(engine.fit_many([photo] * 4))
    assert len(calls) == 2 * alone > 0


@pytest.mark.parametrize("threads", [1, 2])
def test_fit_many_is_lazy(threads, photo):
    taken = itertools.count()
    endless = (photo for _ in taken)
    assert len(next(strokewise.Engine(threads=threads).fit_many(endless, count=5))) == 5
    assert next(taken) < 50


@pytest.mark.parametrize("threads", [1, 2])
def test_a_bad_image_raises_in_its_turn(threads, photo):
    results = strokewise.Engine(threads=threads).fit_many([photo] * 3 + [b"junk", photo], count=5)
    assert len(list(itertools.islice(results, 3))) == 3
    with pytest.raises(strokewise.ImageError):
        next(results)


def test_fit_many_survives_a_reused_buffer_and_closed_files(photo, photo_path):
    def frames():
        buffer = np.empty_like(photo)
        for frame in (photo, photo[::-1]):
            buffer[:] = frame
            yield buffer
        with photo_path.open("rb") as file:
            yield file

    expected = [strokewise.fit(image, count=5) for image in (photo, photo[::-1], photo)]
    assert list(strokewise.Engine().fit_many(frames(), count=5)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "count must be a whole number from 1"),
        ({"count": 2.5}, "count must be"),
        ({"count": True}, "count must be"),
        ({"count": 10**9}, "1,000,000"),
        ({"bases": "hexagon"}, "unknown basis 'hexagon'; use one of triangle"),
        ({"bases": []}, "at least one"),
        ({"bases": 3}, "bases must be"),
        ({"effort": "quick"}, "oneshot, fast, normal, best"),
        ({"blend": "multiply"}, "over, add"),
        ({"size": 0}, "size must be"),
        ({"size": "large"}, "auto, full"),
        ({"passes": 0}, "passes must be"),
        ({"seed": -1}, "seed must be"),
        ({"background": "blurple"}, "CSS colour"),
        ({"background": "#ffffff80"}, "opaque"),
        ({"sparsity": -1}, "sparsity must be"),
        ({"effort": "raw"}, "needs blend 'add'"),
        ({"cuont": 5}, "unknown option 'cuont'"),
    ],
)
def test_bad_options_are_refused_at_the_call(options, message, photo):
    with pytest.raises(strokewise.OptionError, match=message):
        strokewise.fit(photo, **options)
    with pytest.raises(strokewise.OptionError, match=message):
        strokewise.Engine().fit_many([photo], **options)


@pytest.mark.parametrize("settings", [{"device": "cuda:99"}, {"device": "tpu"}, {"threads": 0}])
def test_bad_engine_settings_are_refused(settings):
    with pytest.raises(strokewise.OptionError, match=next(iter(settings))):
        strokewise.Engine(**settings)


def test_fit_many_refuses_a_single_image(photo, photo_path):
    for image in (photo_path, str(photo_path), photo):
        with pytest.raises(strokewise.OptionError, match="use fit for one"):
            strokewise.Engine().fit_many(image)


def test_the_runtime_never_imports_torch(photo_path):
    script = "import strokewise, sys; strokewise.fit(sys.argv[1]); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, photo_path]).strip() == b"False"
