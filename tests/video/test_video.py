"""`strokewise video`, on files that are made here."""

import contextlib
import io
import json
import socket
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

import strokewise
from helpers import encoded, rmse, run_command
from strokewise.cli import main

QUARTERS = np.uint8([[(235, 20, 20), (20, 200, 40)], [(0, 0, 0), (255, 255, 255)]])
FLAG = QUARTERS.repeat(32, axis=0).repeat(48, axis=1)
TIMES = [0, 40, 80, 200, 230, 700, 740, 1000]  # In milliseconds.


def write_clip(path, frames, times=None, sound=None, prepare=None, codec="libx264", **colour):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, {"crf": "12"} if codec == "libx264" else {})
        coder = stream.codec_context
        (coder.height, coder.width), coder.time_base = frames[0].shape[:2], Fraction(1, 1000)
        coder.time_base = (
            Fraction(1, 25) if str(path).endswith((".mpg", ".avi")) else coder.time_base
        )
        coder.pix_fmt = "yuv420p"
        if prepare:
            prepare(stream)
        tone = container.add_stream(sound, 48_000) if sound else None
        for frame, time in zip(frames, times or range(0, 10**6, 40), strict=False):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")
            picture = picture.reformat(format="yuv420p", **colour)
            picture.pts, picture.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
        if tone:
            t = np.arange(48_000) / 48_000
            samples = np.float32([np.sin(2 * np.pi * 440 * t) * (t > 0.5) / 2] * 2)
            second = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
            second.sample_rate, second.pts = 48_000, 0
            container.mux([*tone.encode(second), *tone.encode()])
    return path


def read_clip(path):
    with av.open(path) as container:
        return [(f.time, f.to_ndarray(format="rgb24")) for f in container.decode(video=0)]


def quarters(picture):
    height, width = np.shape(picture)[:2]
    return np.asarray(picture, int)[height // 4 :: height // 2, width // 4 :: width // 2, :3]


@pytest.fixture
def video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, output, *flags):
        return main(["video", str(source), "-o", output, "-n", "20", "--effort", "fast", *flags])

    return run


@pytest.fixture(scope="module")
def moving(photo):
    return [photo[:96, t : t + 128] for t in range(30)]


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
@pytest.mark.parametrize(
    ("source", "sound"), [("a.mp4", "aac"), ("a.mkv", "pcm_s16le"), ("a.mkv", "libopus")]
)
def test_timing_and_sound_are_kept(suffix, source, sound, video):
    write_clip(source, [FLAG] * 8, TIMES, sound)
    assert video(source, f"b.{suffix}") == 0
    times, pictures = zip(*read_clip(f"b.{suffix}"), strict=True)
    assert np.subtract(times, times[0]) == pytest.approx(np.divide(TIMES, 1000), abs=0.001)
    assert abs(quarters(pictures[-1]) - QUARTERS).max() <= 8
    with av.open(f"b.{suffix}") as container:
        heard = [(f.time, abs(f.to_ndarray()).max()) for f in container.decode(audio=0)]
        assert container.duration / 1e6 == pytest.approx(1.04, abs=0.04)
    assert next(t for t, level in heard if level > 0.2) - times[0] == pytest.approx(0.49, abs=0.02)
    assert heard[-1][0] > 0.95


@pytest.mark.parametrize("suffix", ["gif", "webp"])
def test_animations_are_read_and_written_with_no_extra(suffix, moving, video, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "av", None)
    lengths, frames = [50, 200, 0, 70], list(map(Image.fromarray, moving[::8]))
    for source in ("a.gif", "a.webp", "a.png"):
        frames[0].save(source, save_all=True, append_images=frames[1:], duration=lengths, loop=0)
        assert video(source, f"b.{suffix}", "--scale", "2") == 0
        with Image.open(f"b.{suffix}") as result:
            shown = [(f.convert("RGB"), f.info["duration"]) for f in ImageSequence.Iterator(result)]
            assert result.info["loop"] == 0
        assert [length for _, length in shown] == [50, 200, 100, 70]
        errors = [rmse(shown[-1][0].reduce(2), frame) for frame in frames]
        assert np.argmin(errors) == 3 and errors[3] < 40
    assert video("a.gif", "b.mp4") == 2 and "strokewise[video]" in capsys.readouterr().err


def test_reordered_frames_in_an_avi_keep_their_pace(moving, video):
    write_clip("a.avi", moving)
    assert video("a.avi", "b.mp4") == 0
    assert np.diff([time for time, _ in read_clip("b.mp4")]) == pytest.approx(
        [0.04] * 29, abs=0.002
    )


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_joined_recordings_play_one_after_another(suffix, moving, video, tmp_path):
    one = write_clip(tmp_path / "one.mpg", moving[:25], sound="mp2", codec="mpeg2video")
    (tmp_path / "two.mpg").write_bytes(2 * one.read_bytes())
    assert video("two.mpg", f"b.{suffix}") == 0 and len(read_clip(f"b.{suffix}")) == 50
    with av.open(f"b.{suffix}") as container:
        assert [frame.time for frame in container.decode(audio=0)][-1] == pytest.approx(2, abs=0.1)


def test_a_gif_keeps_the_length_of_a_fast_clip(moving, video):
    write_clip("a.mp4", moving, range(0, 240, 8))
    assert video("a.mp4", "b.gif") == 0
    lengths = [frame.info["duration"] for frame in ImageSequence.Iterator(Image.open("b.gif"))]
    assert min(lengths) >= 20 and 240 <= sum(lengths) <= 280


def test_json_lines_are_the_librarys_drawings(moving, video, tmp_path):
    frames = [picture for _, picture in read_clip(write_clip("a.mp4", moving[:8], TIMES))]
    assert video("a.mp4", "b.jsonl") == 0
    lines = (tmp_path / "b.jsonl").read_bytes().splitlines()
    assert [round(1000 * json.loads(line)["time"]) for line in lines] == TIMES
    assert json.loads(lines[2])["duration"] == 0.12
    wanted = strokewise.Engine().fit_frames(frames, count=20, effort="fast")
    for drawing, loaded in zip(wanted, map(strokewise.load, lines), strict=True):
        assert (loaded, loaded.error, list(loaded.ids)) == (
            drawing,
            drawing.error,
            list(drawing.ids),
        )
    assert len(strokewise.load_many("b.jsonl")) == 8
    flags = "-n", 20, "--effort", "fast", "--threads", 1
    piped = run_command("video", "-", "-o", "-", *flags, input=(tmp_path / "a.mp4").read_bytes())
    assert piped.stdout.splitlines() == lines and not piped.stderr


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(90, False), (-90, False), (180, False), (0, True), (90, True)]
)
def test_it_is_turned_as_a_player_turns_it(degrees, mirrored, video):
    write_clip("a.mp4", [FLAG] * 2, prepare=lambda s: s.set_display_rotation(degrees, mirrored))
    assert video("a.mp4", "b.mp4") == 0
    wanted, (_, shown) = np.rot90(FLAG, degrees // 90), read_clip("b.mp4")[0]
    wanted = wanted[:, ::-1] if mirrored else wanted
    assert shown.shape == wanted.shape and abs(quarters(shown) - quarters(wanted)).max() <= 8


@pytest.mark.parametrize(
    ("levels", "matrix", "code"), [(2, "ITU601", 5), (1, "ITU709", 1), (2, "ITU709", 1)]
)
def test_colours_and_their_range_are_kept(levels, matrix, code, video):
    def tag(stream):
        stream.codec_context.color_range, stream.codec_context.colorspace = levels, code

    dull = FLAG // 2 + 30
    write_clip("a.mp4", [dull] * 2, prepare=tag, dst_color_range=levels, dst_colorspace=matrix)
    assert video("a.mp4", "b.mp4") == video("a.mp4", "b.webp") == 0
    with av.open("b.mp4") as container:
        assert next(container.decode(video=0)).color_range == levels
    for shown in (read_clip("b.mp4")[0][1], Image.open("b.webp")):
        assert abs(quarters(shown) - quarters(dull)).max() <= 5


def test_hdr_is_not_washed_out(video):
    def tag(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 16, 9

    write_clip("a.mp4", [np.full((32, 32, 3), 128, np.uint8)] * 2, prepare=tag)  # 94 nits.
    assert video("a.mp4", "b.webp") == 0
    assert Image.open("b.webp").getpixel((9, 9))[0] == pytest.approx(181, abs=8)


def test_wide_pixels_and_odd_sizes(video):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    write_clip("a.mp4", [FLAG] * 2, prepare=widen)
    assert video("a.mp4", "b.mp4", "--scale", "0.52") == 0
    assert read_clip("b.mp4")[0][1].shape == (34, 76, 3)


@pytest.mark.parametrize("damage", ["cut mkv", "cut ts", "scrambled mp4", "cut gif"])
def test_damage_is_named_with_its_time_and_leaves_the_output(damage, video, tmp_path, capsys):
    how, suffix = damage.split()
    noise = np.random.default_rng(0).integers(0, 256, (30, 64, 64, 3), np.uint8)
    if suffix == "gif":
        rest = list(map(Image.fromarray, noise[1:]))
        data = encoded(noise[0], "GIF", save_all=True, append_images=rest, duration=40)
    else:
        data = write_clip(tmp_path / f"a.{suffix}", noise, codec="mpeg4").read_bytes()
    at = len(data) * 2 // 3
    data = data[:at] if how == "cut" else data[:at] + bytes(range(256)) * 4 + data[at + 1024 :]
    (tmp_path / f"a.{suffix}").write_bytes(data)
    (tmp_path / "b.mp4").write_text("earlier")
    assert video(f"a.{suffix}", "b.mp4") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert 0.4 < float(line.partition("is damaged at 0:")[2][:5]) < 0.9
    assert (tmp_path / "b.mp4").read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


def test_no_playlist_or_name_opens_an_address(video, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        address = f"http://127.0.0.1:{port}/a.ts"
        playlists = {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
            "b.mp4": f"ffconcat version 1.0\nfile {address}\n",
            "c.sdp": f"v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 33\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
        for source in (*playlists, address, f"tcp:127.0.0.1:{port}"):
            assert video(source, "out.mp4") == 1
            assert len(capsys.readouterr().err.splitlines()) == 1
        write_clip(tmp_path / "clip.mp4", [FLAG] * 2).rename(tmp_path / "concat:a|%d.mp4")
        assert video("concat:a|%d.mp4", "tcp:out.mp4") == 0 and (tmp_path / "tcp:out.mp4").exists()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_bad_usage(video, capsys):
    write_clip("a.mp4", [FLAG] * 2)
    for output, flags, message in [
        ("a.mp4", (), "overwrite the input"),
        ("b.avi", (), ".webm"),
        ("b.gif", ("--scale", "40"), "cannot animate"),
        ("b.jsonl", ("--scale", "2"), "scale"),
    ]:
        assert video("a.mp4", output, *flags) == 2 and message in capsys.readouterr().err
    assert video("a.mp4", "b.mp4", "--max-pixels", "1000") == video("a.mp4", "no/b.mp4") == 1


def test_progress_is_shown_on_a_terminal(video):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    write_clip("a.mp4", [FLAG] * 3)
    with contextlib.redirect_stderr(Terminal()) as terminal:
        assert video("a.mp4", "b.mp4") == 0
    assert "0/3" in terminal.getvalue()


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
def test_fit_says_that_it_took_the_first_frame(kind, photo, caplog):
    strokewise.fit(encoded(photo, kind), count=3)
    assert not caplog.text
    rest = [Image.fromarray(255 - photo)]
    first = strokewise.fit(encoded(photo, kind, save_all=True, append_images=rest), count=3)
    assert "first frame" in caplog.text and "strokewise video" in caplog.text
    assert first.error_against(photo) < first.error_against(255 - photo)


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_a_drawing_being_made_is_a_movie_too(suffix, drawing, tmp_path):
    drawing.save_animation(tmp_path / f"a.{suffix}", scale=2)
    frames = read_clip(tmp_path / f"a.{suffix}")
    assert frames[1][0] == 0.3 and rmse(frames[-1][1], drawing.render(2)) < 6
    with av.open(tmp_path / f"a.{suffix}") as container:
        assert container.duration / 1e6 - frames[-1][0] == pytest.approx(2.5, abs=0.01)
