import functools
import itertools
import os
import pty
import signal
import subprocess
import sys
import termios

import numpy as np
import pytest
from PIL import Image
from skimage import data

import strokewise
from helpers import BASES, rmse
from strokewise.fitting import refit
from strokewise.fitting.large import fit as large_fit
from strokewise.fitting.large import refit as large_refit
from strokewise.fitting.large.tiles import phases
from strokewise.images.target import Target
from strokewise.kernels import kernels


@pytest.fixture(scope="module")
def poster():
    return np.asarray(Image.fromarray(data.astronaut()).resize((420, 380)))


@pytest.fixture
def small_tiles(monkeypatch):
    """Makes a small image go through three levels and many tiles."""
    monkeypatch.setattr("strokewise.fitting.settings.WHOLE_PIXELS", 12_000)
    monkeypatch.setattr(large_fit, "SMALLEST_SIDE", 110)


@pytest.mark.parametrize("size", [(1000, 700), (5000, 3), (90, 90)])
def test_cores_cover_a_level_once_and_a_phases_tiles_are_apart(size):
    level = Target(np.zeros((*size[::-1], 3), np.uint8), size)
    cores = np.zeros(size[::-1], int)
    for group in phases(level, 100, 25):
        extents = np.zeros_like(cores)
        for tile in group:
            for counts, (x0, y0, x1, y1) in ((cores, tile.core), (extents, tile.extent)):
                counts[y0:y1, x0:x1] += 1
        assert extents.max() == 1
    assert (cores == 1).all()


@pytest.mark.parametrize("blend", ["over", "add"])
@pytest.mark.parametrize("basis", BASES)
def test_tiles_fit_about_as_well_as_the_whole_image(basis, blend, poster, request):
    options = {"count": 1500, "bases": basis, "blend": blend, "effort": "fast", "size": "full"}
    whole = strokewise.fit(poster, **options)
    request.getfixturevalue("small_tiles")
    tiled = strokewise.fit(poster, **options)
    assert tiled != whole
    assert len(tiled) == 1500
    assert tiled.error == pytest.approx(rmse(tiled.render(), poster))
    assert tiled.error < 1.15 * whole.error


@pytest.mark.usefixtures("small_tiles")
def test_tiled_commands_do_not_depend_on_threads_or_batch(poster, photo):
    options = {"count": 800, "size": "full"}
    one, four = (strokewise.Engine(threads=n).fit(poster, **options) for n in (1, 4))
    assert one == four == list(strokewise.Engine().fit_many([photo[:50], poster], **options))[1]


@pytest.mark.usefixtures("small_tiles")
def test_commands_go_where_the_error_is_and_arrive_all_over_at_once(poster):
    image = np.hstack([poster, np.full_like(poster, 90)])
    drawing = strokewise.fit(image, count=2000, size="full", effort="fast")
    centres = kernels.bounds(drawing.geometry.native).reshape(-1, 2, 2).mean(axis=1)
    assert np.mean(centres[:, 0] < 420) > 0.95
    for start in range(600, 2000, 200):
        assert (
            np.histogram2d(*centres[start : start + 200].T, 2, [(0, 420), (0, 380)])[0].min() > 10
        )


@pytest.mark.parametrize("shape", [(3, 300_000), (900, 900), (8, 8)])
def test_large_jobs_of_any_shape(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    drawing = strokewise.fit(image, count=6000, size="full", effort="oneshot")
    assert drawing.work_size == shape[::-1]
    assert 0 < len(drawing) <= 6000
    assert drawing.error < image.std()


def test_a_large_image_of_one_colour_needs_no_commands():
    assert len(strokewise.fit(np.full((900, 900), 7, np.uint8), count=9000, size="full")) == 0


@pytest.mark.parametrize("sparsity", [0, 1])
def test_a_tiled_refit_is_close_to_a_whole_one(sparsity, poster, monkeypatch):
    drawing = strokewise.fit(poster, count=1000, size=120, effort="oneshot")
    arguments = [drawing], [poster], sparsity, True
    (whole,) = strokewise.Engine().refit(*arguments)
    for module in (refit, large_refit):
        monkeypatch.setattr(module, "WHOLE_PIXELS", 12_000)
    monkeypatch.setattr(large_refit, "SIDE", 128)
    monkeypatch.setattr(large_refit, "MARGIN", 32)
    (one,), (three,) = (strokewise.Engine(threads=n).refit(*arguments) for n in (1, 3))
    assert one == three != whole
    assert len(one) == pytest.approx(len(whole), rel=0.1)
    assert one.error < 1.02 * whole.error


@pytest.mark.parametrize("tiled", [False, True])
def test_progress_rises_to_one_and_can_cancel(tiled, poster, request):
    if tiled:
        request.getfixturevalue("small_tiles")
    seen = []
    strokewise.fit(poster, count=500, size="full", progress=seen.append)
    assert seen == sorted(seen)
    assert (seen[0] < 0.2, len(seen) > 10, seen[-1]) == (True, True, 1)

    calls = itertools.count()
    with pytest.raises(strokewise.Cancelled):
        strokewise.fit(
            poster, count=500, size="full", progress=lambda done: next(calls) >= 0 and done < 0.5
        )
    assert next(calls) < len(seen)


def test_a_terminal_gets_a_bar_and_ctrl_c_ends_the_command_quietly(poster, tmp_path):
    Image.fromarray(poster).resize((2000, 1800)).save(tmp_path / "big.bmp")
    terminal, stderr = pty.openpty()
    termios.tcsetwinsize(stderr, (24, 80))
    arguments = ["fit", "big.bmp", "-n", "200000", "--effort", "best", "-o", "out.svg"]
    command = [sys.executable, "-m", "strokewise", *arguments]
    # A shell's background jobs ignore Ctrl-C, and so would their children.
    listen = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=stderr, cwd=tmp_path, preexec_fn=listen) as process:
        os.close(stderr)
        assert b"fitting" in os.read(terminal, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    os.close(terminal)
    assert not (tmp_path / "out.svg").exists()
