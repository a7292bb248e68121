import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import strokewise
from helpers import rmse, run_command
from strokewise.formats.animation import FRAMES, frame_counts


@given(st.integers(0, 1_000_000))
def test_frames_start_one_command_at_a_time_and_are_few(total):
    counts = frame_counts(total, FRAMES)
    assert counts[:6] == list(range(min(total + 1, 6)))
    assert counts == sorted(set(counts))
    assert counts[-1] == total
    assert len(counts) <= FRAMES


@pytest.mark.parametrize("suffix", ["gif", "webp"])
def test_an_animation_goes_from_the_background_to_the_drawing(suffix, drawing, tmp_path):
    drawing.save_animation(tmp_path / f"a.{suffix}")
    with Image.open(tmp_path / f"a.{suffix}") as animation:
        frames = [(f.convert("RGB"), f.info["duration"]) for f in ImageSequence.Iterator(animation)]
    assert len(frames) > 20
    for index, count in ((0, 0), (1, 1), (2, 2), (-1, 30)):
        assert rmse(frames[index][0], drawing[:count].render()) < 6
    assert frames[-1][1] > frames[1][1] > 2 * frames[-2][1]


def test_a_large_drawing_is_animated_smaller_unless_asked(tmp_path):
    drawing = strokewise.Drawing.from_commands([("circle", (9, 9, 900), (0, 0, 0), 1)], 6000, 3000)
    drawing.save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as animation:
        assert (animation.size, animation.n_frames) == ((800, 400), 2)
    with pytest.raises(strokewise.OptionError, match="cannot animate"):
        drawing.save(tmp_path / "a.gif", scale=1)
    drawing[:0].save_animation(tmp_path / "empty.webp")


def test_the_sheet_of_stages_starts_with_the_original_and_ends_with_the_drawing(drawing, photo):
    sheet = np.asarray(drawing.stages(photo))
    assert rmse(sheet[10:394, 10:522], Image.fromarray(photo).resize((512, 384))) < 1
    assert np.array_equal(sheet[422:806, 1054:1566], drawing.render(512 / 164))


def test_the_command_writes_both(photo_path, tmp_path):
    flags = ["--animation", "a.webp", "--stages", "s.png", "-o", "still.webp"]
    assert run_command("fit", photo_path, "-n", 9, *flags, cwd=tmp_path).returncode == 0
    frames = [Image.open(tmp_path / name).n_frames for name in ("a.webp", "s.png", "still.webp")]
    assert frames == [10, 1, 1]
