"""What a server needs: limits on a call, threads, processes, and no effect on its host."""

import functools
import gc
import multiprocessing
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import strokewise
from helpers import encoded
from strokewise.backends import cuda
from strokewise.fitting.large import fit as large_fit
from strokewise.formats import loading

ENGINE = strokewise.Engine(threads=2)


def test_a_bad_image_need_not_end_the_stream(photo):
    images = [photo, b"junk", np.zeros((0, 0)), photo[:9], np.zeros((200, 200)), photo]
    results = list(ENGINE.fit_many(images, on_error="yield", count=5, max_pixels=30_000))
    kinds = [type(result).__name__ for result in results]
    assert kinds == ["Drawing", "ImageError", "ImageError", "Drawing", "ImageError", "Drawing"]
    assert results[0] == results[-1] == ENGINE.fit(photo, count=5)


def test_max_pixels_refuses_before_decoding(photo):
    with pytest.raises(strokewise.ImageError, match="the limits are 100 in all"):
        ENGINE.fit(encoded(photo, "PNG")[:200], max_pixels=100)


def test_a_time_limit_is_for_each_image(photo):
    with pytest.raises(TimeoutError, match="time limit"):
        ENGINE.fit(photo, timeout=1e-6)
    results = ENGINE.fit_many([photo] * 3, "yield", timeout=1e-6)
    assert [type(result) for result in results] == [strokewise.TimedOut] * 3
    assert ENGINE.fit(photo, timeout=600) == ENGINE.fit(photo)


def test_too_many_commands_are_refused_before_they_are_parsed(tmp_path, monkeypatch):
    command = b'{"basis":"circle","params":[1,1,1],"color":[1,1,1],"alpha":1},'
    (tmp_path / "d.json").write_bytes(command * 1_100_000)
    monkeypatch.setattr(loading, "read_bytes", None)
    with pytest.raises(strokewise.DrawingError, match="at most 1,000,000 commands"):
        strokewise.load(tmp_path / "d.json")


def test_eight_threads_get_the_results_of_serial_calls(photos, monkeypatch):
    monkeypatch.setattr("strokewise.fitting.settings.WHOLE_PIXELS", 12_000)
    monkeypatch.setattr(large_fit, "SMALLEST_SIDE", 50)

    def work(n):
        options = {
            "count": 20,
            "seed": n,
            "bases": ["triangle", "stroke", "blob"][n % 3],
            "effort": "fast",
        }
        return [drawing.to_svg() for drawing in ENGINE.fit_many(photos, size="full", **options)]

    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(work, range(24))) == list(map(work, range(24)))


def test_fits_leave_no_objects_behind(photo):
    def held_after(fits):
        for seed in range(fits):
            ENGINE.fit(photo[:20, :20], count=3, effort="fast", seed=seed)
        gc.collect()
        sys._clear_type_cache()  # It keeps up to 4,096 of the names that C code has looked up.
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    settled, later = held_after(2000), held_after(1000)
    tracemalloc.stop()
    assert later - settled < 4000  # The smallest object, kept once a fit, would be 16,000 bytes.


def test_auto_does_not_start_cuda_for_an_image_on_the_host(photo, monkeypatch):
    monkeypatch.setattr(cuda, "native", None)
    monkeypatch.setattr(cuda, "survey", None)
    assert strokewise.Engine().device == "cpu" and len(strokewise.fit(photo, count=3)) == 3


def test_a_gpu_with_no_memory_to_start_is_asked_again(monkeypatch):
    class OutOfMemory(Exception):
        pass

    answers = [1, OutOfMemory("out of memory")]

    def count_devices():
        if isinstance(answer := answers.pop(), Exception):
            raise answer
        return answer

    module = SimpleNamespace(device_count=count_devices, OutOfMemory=OutOfMemory, Failure=OSError)
    monkeypatch.setattr(cuda, "native", lambda: module)
    monkeypatch.setattr(cuda, "_survey", functools.cache(cuda._survey.__wrapped__))
    with pytest.raises(strokewise.OptionError, match="too little memory"):
        strokewise.Engine("cuda")
    assert cuda.survey()[0] == 1


def fit_all(engine, photos):
    return list(engine.fit_many(photos, count=10))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_it_works_in_other_processes(method, photos):
    wanted = fit_all(ENGINE, photos)  # The pool's threads now exist, and a fork does not have them.
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(fit_all, (ENGINE, photos)).get(120) == wanted
        assert pool.apply_async(fit_on_the_global, (photos,)).get(120) == wanted


def fit_on_the_global(photos):
    return fit_all(ENGINE, photos)


SETTINGS = """
import json, logging, os, random, signal, sys, warnings
import numpy as np
from PIL import Image, ImageFile
def settings():
    return repr([
        sorted(item for item in os.environ.items() if item[0] != "ORT_DISABLE_TELEMETRY"),
        warnings.filters, logging.root.handlers, signal.getsignal(signal.SIGINT), sys.path,
        random.getstate(), np.random.get_state(), np.geterr(), np.float32(1e-40) * 2,
        Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, sys.getswitchinterval(),
    ])
before = settings()
import strokewise
assert settings() == before and "torch" not in sys.modules
image = np.eye(30)
drawing = strokewise.fit(image, count=5)
import torch
assert strokewise.fit(torch.eye(30), count=5) == drawing
assert torch.nn.Conv2d(1, 1, 3)(torch.ones(1, 9, 9)).shape == (1, 7, 7)
"""


def test_it_changes_no_setting_prints_nothing_and_works_beside_torch():
    result = subprocess.run([sys.executable, "-c", SETTINGS], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
