"""`fit_frames`, on clips that are made by moving photos."""

import gc
import itertools
import json
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from skimage import data

import strokewise
from benchmarks.clips import flicker, made_clip, survival
from helpers import BASES, cut_out
from strokewise import ImageError, OptionError
from strokewise.fitting.styles import STYLES

ENGINE = strokewise.Engine(threads=1)
SIZE = 192, 108


@pytest.fixture(scope="module")
def clip():
    photos = [Image.fromarray(each()) for each in (data.coffee, data.astronaut, data.chelsea)]

    def frames(count, first=0, **motion):
        return list(itertools.islice(made_clip(photos[first:], SIZE, **motion), count))

    return frames


def drawn(frames, **options):
    return list(ENGINE.fit_frames(frames, **{"count": 60} | options))


def figures(frames, drawings):
    pictures = [np.asarray(drawing.render().convert("RGB")) for drawing in drawings]
    return np.array([np.mean([d.error for d in drawings]), flicker(frames, pictures)])


def assert_they_live_on_in_order(drawings, share=0.9):
    assert np.mean([survival(*pair) for pair in itertools.pairwise(drawings)]) >= share
    for before, after in itertools.pairwise(drawings):
        assert len(set(after.ids)) == len(after)
        lived = [[n for n in a.ids if n in b.ids] for a, b in ((before, after), (after, before))]
        assert lived[0] == lived[1]


def test_it_flickers_far_less_for_about_the_same_error(clip):
    frames = clip(25, pan=0.002)
    alone = figures(frames, [ENGINE.fit(frame, count=60) for frame in frames])
    runs = [drawings := drawn(frames), *(drawn(frames, seed=1000 * n) for n in range(1, 6))]
    error, flickering = np.mean([figures(frames, each) for each in runs], axis=0) / alone
    assert error < 1.08 and flickering < 0.4
    assert_they_live_on_in_order(drawings)
    assert max(map(len, drawings)) == 60
    assert drawings[-1].error == pytest.approx(drawings[-1].error_against(frames[-1]))


def test_steadiness_trades_error_for_flicker(clip):
    frames = clip(15, pan=0.002, blur=2)
    errors, flickers = np.transpose(
        [figures(frames, drawn(frames, steadiness=s)) for s in (0, 1, 8)]
    )
    assert (np.diff(errors) > 0).all() and (np.diff(flickers) < 0).all()


@pytest.mark.parametrize("noise", [0, 2, 10])
@pytest.mark.parametrize("options", [{}, {"bases": "path"}, {"style": "low-poly"}], ids=str)
def test_noise_changes_nothing_at_all(noise, options, clip):
    first, *rest = drawn(clip(30, speed=0, noise=noise), **options)
    assert all(each == first and np.array_equal(each.ids, first.ids) for each in rest)


def test_commands_move_with_the_picture(photo):
    wide = np.asarray(Image.fromarray(photo).resize((328, 246)))
    first, *_, last = drawn(wide[40:200, 3 * t : 3 * t + 240] for t in range(8))
    _, before, after = np.intersect1d(first.ids, last.ids, return_indices=True)
    moves = [
        np.subtract(last[j].params, first[i].params) for i, j in zip(before, after, strict=True)
    ]
    assert np.median(np.reshape(moves, (-1, 2)), axis=0) == pytest.approx([-21, 0], abs=2)


def test_a_small_mover_leaves_the_rest_alone(photo):
    frames = np.repeat(np.asarray(Image.fromarray(photo).resize((328, 246)))[None], 12, axis=0)
    for t, frame in enumerate(frames):
        frame[20:40, 10 + 3 * t : 30 + 3 * t] = 0, 255, 0
    errors, changed = [], []
    for seed in range(0, 9000, 1000):
        first, *_, last = drawn(frames, count=150, seed=seed)
        before, after = (np.asarray(each.render(), int) for each in (first, last))
        errors.append(abs(after - frames[-1])[24:36, 47:59].mean())
        changed.append((after != before)[120:].any(axis=2).mean())
    assert np.mean(errors) < 30 and np.median(changed) < 0.01


def test_commands_fade_in_and_out(clip):
    lives = {}
    for t, drawing in enumerate(drawings := drawn(clip(30, pan=0.004), alpha=0.8)):
        for number, command in zip(drawing.ids.tolist(), drawing, strict=True):
            lives.setdefault(number, []).append((t, command.alpha))
    born = [life for life in lives.values() if life[0][0] > 0 and len(life) > 3]
    gone = [life for life in lives.values() if life[-1][0] < len(drawings) - 1]
    assert len(born) > 5 and all(life[0][1] < life[1][1] < life[2][1] == 0.8 for life in born)
    assert len(gone) > 5 and np.median([life[-1][1] for life in gone]) < 0.4


def test_a_cut_or_another_size_starts_afresh(clip, photo):
    frames = [*clip(4), *clip(4, first=1, figures=1), photo, photo]
    drawings = drawn(frames)
    cuts = [t for t in range(1, 10) if survival(*drawings[t - 1 : t + 1]) == 0]
    assert cuts == [4, 8] and drawings[4].ids.min() > drawings[3].ids.max()
    assert drawings[4].error < 1.03 * ENGINE.fit(frames[4], count=60).error


@pytest.mark.parametrize(
    "options", [{}, {"palette": 4}, {"bases": "path"}, {"bases": "facet"}], ids=str
)
def test_a_fade_from_black_fills_up(options, photo):
    frames = [np.uint8(photo * min(t / 25, 1)) for t in range(40)]
    assert drawn(frames, **options)[-1].error < 1.25 * ENGINE.fit(photo, count=60, **options).error


KINDS = [{"bases": name} for name in (*BASES, "glyph", "hatch", "path", ("path", "circle"))]
KINDS += [{"style": name, "count": 120} for name in STYLES]
KINDS += [{"blend": "add"}, {"palette": 5}, {"palette": "black,white,red"}, {"background": "none"}]
KINDS += [{"effort": "oneshot"}, {"effort": "best", "count": 20}, {"weights": np.tri(27, 48) + 0.2}]


@pytest.mark.parametrize("options", KINDS, ids=lambda kind: str(next(iter(kind.items())))[:30])
def test_every_basis_and_style_follows(options, clip):
    frames, options = clip(10, pan=0.003), {"count": 60, "effort": "fast"} | options
    drawings = drawn(frames, **options)
    error, flickering = figures(frames, drawings) / figures(
        frames, [ENGINE.fit(f, **options) for f in frames]
    )
    # Beside paths, other shapes follow the motion but are not polished.
    assert (
        error < (1.2 if options.get("bases") == ("path", "circle") else 1.12) and flickering < 0.7
    )
    assert_they_live_on_in_order(drawings)
    assert strokewise.load(drawings[-1].to_json().encode()) == drawings[-1]
    if "palette" in options:
        assert len({command.color for each in drawings for command in each}) <= 5


@pytest.mark.parametrize("bases", ["triangle", "facet"])
def test_error_does_not_drift_in_a_long_pan(bases, photos):
    strip = np.hstack([photos[0][:100], photos[1]] * 2)
    frames = [strip[:, 2 * t : 2 * t + 128] for t in range(200)]
    drawings = drawn(frames, bases=bases, count=100, effort="fast")
    alone = [ENGINE.fit(f, bases=bases, effort="fast").error for f in frames[150::5]]
    assert np.mean([each.error for each in drawings[150::5]]) < 1.15 * np.mean(alone)


def test_transparency_moves_too(photo):
    frames = [np.roll(cut_out(photo), 2 * t, axis=1) for t in range(8)]
    last = drawn(frames)[-1]
    assert last.background is None and last.error < 1.15 * ENGINE.fit(frames[-1], count=60).error


def test_it_is_lazy_and_holds_nothing_more_as_it_goes(clip):
    frames, taken, buffer = clip(20, pan=0.003), [0], np.empty((108, 192, 3), np.uint8)

    def camera():
        for frame in itertools.cycle(frames + frames[::-1]):
            buffer[:] = frame
            taken[0] += 1
            yield buffer

    drawings = ENGINE.fit_frames(camera(), count=30, effort="fast")
    assert taken == [0] and list(itertools.islice(drawings, 20)) == drawn(
        frames, count=30, effort="fast"
    )
    assert taken == [20]
    tracemalloc.start()
    held = []
    for _ in range(2):
        assert sum(1 for _ in itertools.islice(drawings, 120)) == 120
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert (
        held[1] - held[0] < 100_000
    )  # Small caches still fill. So many drawings would be thrice this.


def test_ids_are_saved_and_sliced(clip, drawing):
    last = drawn(clip(6, pan=0.01))[-1]
    assert json.loads(last.to_json())["ids"] == last.ids.tolist()
    assert strokewise.load(last.to_json().encode())[5:9].ids.tolist() == last.ids[5:9].tolist()
    assert drawing.ids is None and ENGINE.fit(clip(1)[0], start=last, count=70).ids is None


def test_bad_input_is_named(photo):
    for options in ({"max_bytes": 900}, {"steadiness": -1}, {"effort": "raw"}, {"count": 20_001}):
        with pytest.raises(OptionError, match=next(iter(options))):
            ENGINE.fit_frames([], **options)
    for frames in ("clip.mp4", photo):
        with pytest.raises(OptionError, match="many images"):
            ENGINE.fit_frames(frames)
    with pytest.raises(ImageError, match="frame 1: "):
        drawn([photo, b"junk"])
    assert drawn([]) == []
