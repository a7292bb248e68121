"""How the GPU's work is laid out. The host launcher counts it."""

import ctypes
import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import pytest
from PIL import Image
from skimage import data

import strokewise
from gpu_helpers import needs_gpu, on_launcher, tensor
from helpers import ROOT
from strokewise.backends import cuda

pytestmark = needs_gpu


class Counts(NamedTuple):
    launches: int
    allocations: int
    copies: int
    read_backs: int
    scores: int
    wide_scores: int


def counted(work):
    take, counts = ctypes.CDLL(cuda.native().__file__).launcher_take_counts, (ctypes.c_uint64 * 6)()
    take(counts)
    result = work()
    take(counts)
    return Counts(*counts), result


@on_launcher
@pytest.mark.parametrize("form", ["array", "tensor", "list of sizes"])
def test_a_larger_batch_makes_no_more_calls(form, gpu, photo):
    def calls(count, effort="fast", **options):
        crops = [
            photo[n:, 2 * n :][: 24 + n % 3 * (form == "list of sizes"), :30] for n in range(count)
        ]
        images = {"array": np.stack, "tensor": lambda x: tensor(np.stack(x))}.get(form, list)(crops)
        return counted(lambda: gpu.fit_batch(images, count=8, effort=effort, **options))[0]

    few = calls(8)
    assert few[:4] == calls(64)[:4] and few.launches > 0
    # A pass reads its count of windows, and their features where the controller is on the host.
    # The sweep, the two checks for missing commands and the result each read once.
    assert few.read_backs == 2 * 4 + 4
    assert calls(8, passes=7).read_backs - few.read_backs == 2 * 3


@on_launcher
def test_one_image_fills_the_device(gpu):
    image = np.asarray(Image.fromarray(data.coffee()).resize((768, 512)))
    options = {"count": 1000, "bases": "stroke", "effort": "fast"}
    counts, drawing = counted(lambda: gpu.fit(image, **options))
    assert counts.wide_scores >= 0.9 * counts.scores > 0
    assert len(drawing) == 1000
    assert drawing.error < 1.01 * strokewise.Engine("cpu").fit(image, **options).error


# Every process of the batch loads this. It notes those that open the GPU, and one image kills them.
HOOK = """
import os, sanitized
from strokewise.backends.cuda import backend
real = backend.GpuBackend.__init__
def noting(*given):
    open(f"opened-{os.getpid()}", "w").close()
    real(*given)
backend.GpuBackend.__init__ = noting
from strokewise.batch import feeding
fit = feeding.fit_groups
feeding.fit_groups = lambda ts, c: os._exit(9) if (13, 13) in [t.size for t in ts] else fit(ts, c)
"""


def test_a_batch_has_one_process_for_the_gpu_and_replaces_it(gpu, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sitecustomize.py").write_text(HOOK)
    monkeypatch.syspath_prepend(ROOT / "tests")
    monkeypatch.syspath_prepend(tmp_path)
    os.mkdir("in")
    for n in range(12):
        Image.fromarray(photo[5 * n :][:30, : 30 + n % 2]).save(f"in/{n:02}.png")
    Path("in/junk.png").write_text("junk")
    options = {"count": 5, "effort": "fast"}

    def run():
        return strokewise.run_batch(
            "in", "out", "parquet", device="cuda", threads=3, timeout=60, **options
        )

    assert run()[:4] == (13, 12, 0, 1) and len(list(Path().glob("opened-*"))) == 1
    wanted = gpu.fit_batch(sorted(Path("in").glob("[01]*")), **options)
    assert strokewise.load_many("out") == wanted
    Image.fromarray(photo[:13, :13]).save("in/crash.png")
    Image.fromarray(photo[:20, :20]).save("in/later.png")
    assert run()[:4] == (15, 1, 12, 2)
    rows = map(json.loads, Path("out/report.jsonl").read_text().splitlines())
    assert "GPU's process died" in next(row for row in rows if row["input"] == "crash.png")["cause"]
    assert not psutil.Process().children()
