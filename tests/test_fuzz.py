"""Seeded damage to what our readers and kernels take. STROKEWISE_FUZZ makes the runs longer."""

import base64
import contextlib
import copy
import json
import os
import random
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import strokewise
from helpers import ROOT
from strokewise.backends.protocol import FitStart
from strokewise.bases.descriptor import BUILT_IN, PATH
from strokewise.batch.records import Record, parse_record
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Geometry, Paints, offsets_of
from strokewise.custom.scoring import StandIn
from strokewise.kernels import kernels
from strokewise.networks.bundle import SHIPPED
from strokewise.signals.tables.columns import Flags, read_signal

SCALE = int(os.environ.get("STROKEWISE_FUZZ", 1))
ODD = [None, True, "", "x", "\ud800", "\0", [], {}, [[]], [1], {"a": 1}, -1, 0, 0.5, 256, 1e8, -1e8]
ODD += [1e-9, 1e300, 10**400, float("nan"), float("inf")]
NUMBERS = [0, -1, 0.5, 1e-30, 1e8, -1e8, 3e38, -3e38, np.nan, np.inf, -np.inf]
STORED = ROOT / "tests" / "stored"


def damaged(document, rng):
    """Its JSON, with one value replaced or removed, and sometimes with a byte changed."""
    document = parent = copy.deepcopy(document)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list) and rng.random() < 0.85):
            break
        parent = parent[key]
    parent[key] = rng.choice(ODD)
    if rng.random() < 0.15:
        del parent[key]
    data = bytearray(json.dumps(document).encode())
    if rng.random() < 0.2:
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data)


@pytest.mark.parametrize(
    "name",
    [
        "drawing-1.json",
        "drawing-1-bases.json",
        "drawing-3.json",
        "drawing-3-plot.json",
        "drawing-4.json",
    ],
)
def test_drawings(name):
    document, rng, opened = json.loads((STORED / name).read_text()), random.Random(0), 0
    for _ in range(500 * SCALE):
        with contextlib.suppress(strokewise.StrokewiseError):
            drawing = strokewise.load(damaged(document, rng))
            opened += 1
            assert strokewise.load(drawing.to_json().encode()) == drawing
            picture = drawing.render(24 / max(drawing.width, drawing.height))
            assert np.isfinite(drawing.contributions(picture)).all()
            drawing.to_svg().encode()
            drawing.to_pdf()
            strokewise.Engine(threads=1).refit([drawing], [picture], 1, colors=True)
    assert 0 < opened < 500 * SCALE


def test_packed_pictures():
    vectors = json.loads((STORED / "packed-1.json").read_text())
    rng, opened = random.Random(0), 0
    for _ in range(600 * SCALE):
        data = bytearray(base64.b64decode(rng.choice(vectors)["packed"]))
        at = rng.randrange(len(data))
        data[at:] = rng.choice([rng.randbytes(len(data) - at), bytes([255]) * rng.randrange(4000)])
        with contextlib.suppress(strokewise.DrawingError):
            drawing = strokewise.unpack(data)
            opened += 1
            assert len(drawing) <= 2000 and max(drawing.render(0.1).size) == 26
            assert strokewise.load(drawing.to_json().encode()) == drawing
    assert 0 < opened < 600 * SCALE


def test_packing_odd_images():
    rng = np.random.default_rng(0)
    for _ in range(8 * SCALE):
        shape = (*rng.choice([1, 2, 7, 40, 300], 2), rng.choice([3, 4]))
        image = (rng.integers(0, 256, shape) * rng.integers(0, 2, shape[2])).astype(np.uint8)
        most, weights = int(rng.choice([16, 17, 140])), rng.random(shape[:2]) ** 40 + 1e-9
        data = strokewise.pack(
            image, max_bytes=most, effort="fast", weights=weights if rng.random() < 0.5 else None
        )
        assert len(data) <= most and np.isfinite(
            strokewise.unpack(data, shape[1::-1]).error_against(image)
        )


@pytest.mark.parametrize("bases", ["triangle", "facet", "path", "hatch"])
def test_following_odd_frames(bases):
    rng = np.random.default_rng(0)
    for _ in range(4 * SCALE):
        shape = (*rng.choice([1, 3, 17, 70], 2), rng.choice([3, 4]))
        frame = np.sort(rng.integers(0, 240, shape, np.uint8), axis=rng.integers(2))
        frames = [np.roll(frame, t, axis=1) + t for t in range(5)]
        weights = rng.random(shape[:2]) + 0.1 if rng.random() < 0.3 else None
        options = {"count": int(rng.choice([2, 12])), "effort": "fast", "weights": weights}
        for drawing in strokewise.Engine().fit_frames(frames, bases=bases, **options):
            assert len(drawing.ids) == len(drawing) <= options["count"] and drawing.error >= 0


@pytest.mark.parametrize("name", ["function-1.json", "function-2.json"])
def test_decompositions(name):
    document, rng, opened = (
        json.loads((STORED / name).read_text()),
        random.Random(0),
        0,
    )
    for _ in range(300 * SCALE):
        with contextlib.suppress(strokewise.StrokewiseError):
            terms = strokewise.load_function(damaged(document, rng))
            opened += len(terms.evaluate()) == terms.length
            assert len(terms.describe()) == len(terms)
    assert 0 < opened < 300 * SCALE


@pytest.mark.parametrize("name", ["triangle", "hatch"])
def test_bundles(name, tmp_path, photo):
    folder, rng, opened = shutil.copytree(SHIPPED / name, tmp_path / name), random.Random(0), 0
    document = json.loads((folder / "bundle.json").read_text())
    for _ in range(60 * SCALE):
        (folder / "bundle.json").write_bytes(damaged(document, rng))
        with contextlib.suppress(strokewise.BundleError):
            opened += len(strokewise.fit(photo[:16, :16], bases=folder, count=1, effort="oneshot"))
    assert 0 < opened < 60 * SCALE


def test_batch_records():
    line = Record(
        "a/b.jpg", "ok", 9.5, 3, 0.1, None, "key", {"svg": [1, 2], "s": [1, 2, 3]}
    ).to_line()
    rng, opened = random.Random(0), 0
    for _ in range(2000 * SCALE):
        with contextlib.suppress(strokewise.BatchError):
            if record := parse_record(damaged(json.loads(line), rng)):
                opened += 1
                assert parse_record(record.to_line().encode()).to_line() == record.to_line()
    assert 0 < opened < 2000 * SCALE


def numbers(rng, *shape, scale=20):
    values = rng.normal(scale / 2, scale, shape)
    return np.where(
        rng.random(shape) < rng.choice([0, 0.03, 0.5]), rng.choice(NUMBERS, shape), values
    )


def number(rng, usual):
    return usual if rng.random() < 0.85 else float(rng.choice(NUMBERS))


def image(rng):
    return rng.integers(0, 256, (*rng.integers(1, 30, 2), rng.choice([3, 3, 4, 5, 2])), np.uint8)


def any_bases(rng):
    """The built-in ones, and a user's whose outline and neighbours may be anything."""
    mask = kernels.Variant.from_mask(rng.integers(0, 256, rng.integers(1, 9, 2), np.uint8))
    outline = kernels.Variant.from_contours([numbers(rng, 5, 2, scale=0.3)])
    own = kernels.UserBasis([mask, outline], [[1], [0, 9, -1]], True, None)
    return (*BUILT_IN.values(), StandIn("own", basis=None, masks=own, approximate=False))


def any_drawing(rng, bases):
    count = rng.integers(0, 6)
    indices = rng.integers(0, len(bases), count)
    lengths = np.array([len(bases[i].kinds) for i in indices], int) + (rng.random(count) < 0.01)
    variants = rng.integers(0, 2, count) * (indices == len(BUILT_IN)) + (rng.random(count) < 0.01)
    geometry = Geometry(bases, indices, variants, offsets_of(lengths), numbers(rng, lengths.sum()))
    paints = Paints(numbers(rng, count, 3, scale=200), numbers(rng, count, scale=1))
    blend, background = (
        rng.choice(["over", "over", "add"]),
        [None, numbers(rng, 3)][rng.integers(2)],
    )
    return DisplayList(number(rng, 20), number(rng, 20), blend, background, geometry, paints)


def test_the_functions_on_drawings():
    rng, done = np.random.default_rng(0), 0
    for _ in range(400 * SCALE):
        drawing, target = any_drawing(rng, any_bases(rng)), image(rng)
        frozen, out = rng.random(len(drawing)) < 0.3, np.empty((*target.shape[:2], 4), np.uint8)
        with contextlib.suppress(ValueError):
            kernels.bounds(drawing.geometry.native)
            kernels.rounded(drawing.geometry.native, number(rng, 10), number(rng, 0))
            kernels.shrink(target, *rng.integers(1, 40, 2))
            kernels.render(drawing.native, out, 0, 1)
            kernels.squared_error(out, target, True)
            kernels.running_errors(drawing.native, target)
            kernels.rounded_paints(*drawing.paints, rng.random() < 0.5, number(rng, 100))
            kernels.squared_errors(drawing.native, target, True)
            counts = [
                cut := rng.integers(len(drawing) + 1),
                len(drawing) - cut + (rng.random() < 0.02),
            ]
            canvases = counts, rng.integers(0, 256, (2, 4)), False, [[20, 9], [5, 30]]
            pair = np.empty((2, *target.shape[:2], rng.integers(3, 5)), np.uint8)
            kernels.render_stack((*drawing.native[:3], *canvases), pair)
            goal = rng.random() < 0.5, number(rng, 1), number(rng, 0)
            kernels.refit(drawing.native, frozen, target, None, *goal, lambda: None)
            done += 1
    assert done > 100 * SCALE


def test_the_steps_of_a_fit_in_any_order():
    rng, done = np.random.default_rng(0), 0
    for _ in range(150 * SCALE):
        batch, around = kernels.Batch(), any_drawing(rng, bases := any_bases(rng))
        held = around, np.arange(len(around)), rng.random(len(around)) < 0.5
        palette = [0, 0, 3, numbers(rng, 2, 3).tolist()][rng.integers(4)]
        with contextlib.suppress(ValueError):
            rules = rng.random() < 0.7, rng.choice([0, 0.5]), palette
            batch.add(image(rng), FitStart(*held, number(rng, 5), number(rng, 200), 0, *rules))
            for _ in range(6):
                chosen = bases[rng.integers(len(bases))]
                basis, count = chosen.native, chosen.width
                windows = batch.pick_windows([8], number(rng, 1), 2)
                batch.features()
                proposals = numbers(rng, windows, 3, count, scale=0.5)
                batch.propose(basis, proposals)
                batch.propose_random(basis, kernels.Sampler(number(rng, 0.7), 0.2, 1, 0.2), 4, 2)
                step, arguments = [
                    (batch.sweep, (2, number(rng, 0.2), number(rng, 0))),
                    (batch.accept, (basis, proposals, numbers(rng, windows, 3), 0, 1, 9)),
                    (batch.prune, ([2],)),
                    (batch.resize, (number(rng, 90),)),
                    (batch.interleave, (0, number(rng, 9))),
                    (batch.round_to, (number(rng, 2), number(rng, 0.1))),
                ][rng.integers(6)]
                step(*arguments)
                batch.place([8], 2, number(rng, 0.3))
            done += len(batch.result(0, [each.native for each in bases])[2]) > 0
            batch.saved([[number(rng, 10), number(rng, 100), 0]], [each.native for each in bases])
    assert done > 30 * SCALE


def test_the_descent_on_any_paths():
    rng, done = np.random.default_rng(0), 0
    for _ in range(150 * SCALE):
        codes = [0, *rng.integers(0, 4, rng.integers(9)), 4][: rng.choice([99, 5])]
        steps = np.concatenate([[k, *numbers(rng, (2, 2, 4, 6, 7)[k])] for k in codes])
        drawing, target = any_drawing(rng, any_bases(rng)), image(rng)
        rows = rng.random(len(drawing)) < 0.7
        paths = drawing.geometry.replacing(rows, PATH, np.tile(steps, (rows.sum(), 1)))
        native = replace(drawing, geometry=paths).native
        with contextlib.suppress(ValueError):
            kernels.render(native, np.empty((*target.shape[:2], 4), np.uint8), 0, 1)
            descent = kernels.Descent(native, rng.random(len(rows)) < 0.2, target, number(rng, 0.1))
            for _ in range(3):
                descent.measure(0, 1)
                descent.find_slopes()
                descent.move(
                    [number(rng, rate) for rate in (2, 0.1, 0.1, 0.1)], (1, number(rng, 30))
                )
            done += len(descent.result()[0]) > 1
    assert done > 30 * SCALE


def test_tracing_any_blobs():
    rng, paths = np.random.default_rng(0), 0
    for _ in range(40 * SCALE):
        cells = rng.choice([0, 90, 255], (*rng.integers(1, 9, 2), rng.choice([3, 4])))
        size, resampling = tuple(rng.integers(1, 40, 2).tolist()), int(rng.choice([0, 2, 3]))
        picture = Image.fromarray(np.uint8(cells)).resize(size, resampling)
        options = rng.choice([{}, {}, {"colors": 2}, {"count": 2}, {"background": "none"}])
        drawing = strokewise.trace(picture, detail=rng.choice([0.1, 1, 1, 10]), **options)
        assert strokewise.load(drawing.to_json().encode()) == drawing
        paths += len(drawing)
    assert paths > 100 * SCALE


def test_plots_and_facets_of_any_image():
    rng, done = np.random.default_rng(0), 0
    for _ in range(40 * SCALE):
        target, size = image(rng), [number(rng, 30), number(rng, 9)]
        with contextlib.suppress(ValueError):
            tones, pen = target[..., 0].copy(), number(rng, 0.2)
            hatcher = kernels.Hatcher(size, tones, pen, tones.T.copy(), number(rng, 20), 0)
            hatcher.add_lines(number(rng, 0))
            hatcher.revise()
            done += len(hatcher.finish()[1]) > 0
        with contextlib.suppress(ValueError):
            mesh = kernels.Mesh(target, (number(rng, 2), number(rng, 9)), 0)
            for count in (3, 9, 50, 200):
                mesh.split(count)
                mesh.relax(number(rng, 0.3))
            done += len(mesh.result(number(rng, 1))) > 2
    assert done > 25 * SCALE


def test_the_steps_for_signals():
    rng, done = np.random.default_rng(0), 0
    for _ in range(200 * SCALE):
        length, own = rng.integers(1, 300), [(numbers(rng, 9), rng.random() < 0.5)]
        terms = np.column_stack([rng.integers(0, 7, 3), numbers(rng, 3, 3)])
        with contextlib.suppress(ValueError):
            kernels.evaluate(terms[None], numbers(rng, length), own)
            batch = kernels.SignalBatch(
                numbers(rng, 1, length), 0, own, [[1, 2], [0], [], [4], [3]]
            )
            batch.anchors(
                np.fft.rfft(np.nan_to_num(batch.centred_residuals(2 * length + 4)).clip(-9, 9))
            )
            batch.add(0, terms)
            batch.place(list(range(7)), numbers(rng, 1, 7, 2), 6, 2, 2, number(rng, 0.05))
            batch.sweep(2, number(rng, 0.05))
            batch.prune(4)
            batch.tidy()
            batch.refit(number(rng, 1))
            done += len(batch.results())
    assert done > 50 * SCALE


def test_the_sums_at_uneven_times():
    rng, done = np.random.default_rng(0), 0
    for _ in range(200 * SCALE):
        length, own = rng.integers(1, 600), [(numbers(rng, 9), rng.random() < 0.5)]
        times, residual = np.cumsum([0, *rng.random(length - 1)]), numbers(rng, length)
        times[-1] += number(rng, 0)
        terms = np.column_stack([rng.integers(0, 7, 5), numbers(rng, 5, 2)])
        columns = np.column_stack([rng.integers(0, 5, 5), terms])
        with contextlib.suppress(ValueError):
            series = kernels.Series(times, own)
            series.combine(columns, numbers(rng, 5))
            series.polish(terms, residual, 3, number(rng, 0.05), 0)
            done += len(series.products(columns, rng.integers(0, 6, (3, 2)), residual)) == 3
    assert done > 30 * SCALE


def test_tables():
    rng, opened = random.Random(0), 0
    text = "Title\n\ndate;cost\n31.01.2024;1,5 \u20ac\n1.2.2024;\n02.02.2024;(3)\n3.2.24 9:00;4\n"
    for _ in range(600 * SCALE):
        cells = re.split(r"(\W)", text.replace("24 9", "2024 9"))
        for _ in range(rng.randrange(4)):
            cells[rng.randrange(len(cells))] = rng.choice([*',;" \n0', "", "Jan", "nan", "99"])
        flags = Flags(*(rng.choice([None, None, name]) for name in ("2", "date", range(3, 6))))
        with contextlib.suppress(strokewise.StrokewiseError):
            signal = read_signal("".join(cells).encode(), flags)
            opened += len(strokewise.Engine().fit_functions(signal.values, signal.times))
    assert 100 * SCALE < opened < 600 * SCALE
