import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

import strokewise
from benchmarks.cluster import cluster
from helpers import ROOT, encoded, run_command
from strokewise import run_batch
from strokewise.batch import lines, outputs, runners
from strokewise.batch.records import parse_record
from strokewise.networks.bundle import SHIPPED

QUICK = {"count": 5, "effort": "fast"}
# Workers load this as they start. It stands in for a decoder that crashes or hangs on some files.
FAULTS = """
import os, signal, time
from PIL import Image
real = Image.open
def faulty(stream, *args, **kwargs):
    image = real(stream, *args, **kwargs)
    if image.size == (13, 13): os.kill(os.getpid(), signal.SIGKILL)
    if image.size == (17, 17): time.sleep(600)
    return image
Image.open = faulty
"""


@pytest.fixture
def folder(photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n, name in enumerate(["a.jpg", "a.png", "x/B.JPG", "x/y/no suffix", "\u00e9 [1].png"]):
        add(name, photo[10 * n :][:40, :50])
    Path("in/notes.txt").write_text("BMW")
    Path("in/._a.jpg").write_text("attributes")
    return Path("in")


def add(name, pixels):
    (path := Path("in", name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(pixels, "JPEG" if name.lower().endswith("jpg") else "PNG"))


def add_many(photo, count):
    for n in range(count):
        add(f"many/{n:04}.png", photo[n % 90 :, n % 131 :][:32, :32])


def rows(output):
    found = [json.loads(line) for path in Path(output).glob("report*") for line in path.open()]
    return {row["input"]: row for row in found}


def contents(output):
    """Every file and folder, and the report without its times."""
    found = {
        str(p.relative_to(output)): p.is_file() and p.read_bytes() for p in Path(output).rglob("*")
    }
    return found | {"report.jsonl": [{**row, "time": 0} for row in rows(output).values()]}


def start(*arguments):
    return subprocess.Popen([sys.executable, "-m", "strokewise", "batch", *map(str, arguments)])


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_each_image_gets_the_drawing_that_fit_gives(folder):
    summary = run_batch(folder, "out", "svg,json,png,jsonl", **QUICK)
    assert summary[:4] == (5, 5, 0, 0)
    shard = Path("out/drawings-00000.jsonl").read_bytes().splitlines()
    for (name, row), line in zip(rows("out").items(), shard, strict=True):
        drawing = strokewise.fit(folder / name, **QUICK)
        assert Path(f"out/{name}.svg").read_text() == drawing.to_svg()
        assert strokewise.load(f"out/{name}.json") == strokewise.load(line) == drawing
        assert (row["status"], row["error"], row["commands"]) == ("ok", drawing.error, len(drawing))
        assert json.loads(line)["input"] == name and row["time"] > 0


def test_globs_and_lists(folder):
    run_batch("in/**/*.JPG", "globbed", **QUICK)
    assert list(rows("globbed")) == ["x/B.JPG"]
    Path("list.txt").write_bytes(
        '\ufeffin/a.png\r\n\r\n"in/\u00e9 [1].png"\r\nin/a.png\nin/gone.jpg'.encode()
    )
    for encoding in ("utf-16", "cp1252"):
        Path("other.txt").write_bytes("in/\u00e9 [1].png\r\nin/a.png\r\n".encode(encoding))
        assert run_command("batch", "--list", "other.txt", "-o", encoding, "-n", 1).returncode == 0
    for nothing in ("", "\n"):
        Path("none.txt").write_text(nothing)
        arguments = "--list", "none.txt", "-o", "beside", "-n", 1
        assert run_command("batch", "in/a.png", *arguments).returncode == 0
        assert "no images were found" in run_command("batch", *arguments, text=True).stderr
    result = run_command("batch", "--list", "list.txt", "-o", "listed", "-n", 3, text=True)
    assert result.returncode == 1 and "2 fitted, 0 already done, 1 failed" in result.stderr
    assert "No such file" in rows("listed")["gone.jpg"]["cause"]
    with pytest.raises(strokewise.BatchError, match="no images"):
        run_batch("in/*.gif", "none")


@pytest.mark.parametrize("first", [0, 1])
def test_shards_cover_the_inputs_once(first, folder):
    done = [run_batch(folder, "out", shard=(first + i, 3), **QUICK).fitted for i in range(3)]
    assert sum(done) == len(rows("out")) == 5 > max(done)


def test_bad_files_are_recorded_and_the_run_goes_on(folder, photo, tmp_path, monkeypatch):
    Path("hooks").mkdir()
    Path("hooks/sitecustomize.py").write_text(FAULTS)
    monkeypatch.syspath_prepend(tmp_path / "hooks")
    add("crash.png", photo[:13, :13])
    add("stall.png", photo[:17, :17])
    add("n" * 250 + ".png", photo[:9, :9])
    add(os.fsdecode(b"\xff.png"), photo[:9, :9])
    Path("in/cut.jpg").write_bytes(encoded(photo, "JPEG")[:900])
    Path("in/empty.png").touch()
    os.mkfifo("in/pipe.png")
    os.symlink("..", "in/x/up")
    assert run_batch(folder, "out", timeout=1, **QUICK)[:4] == (12, 6, 0, 6)
    causes = {
        name[:5]: row["cause"] for name, row in rows("out").items() if row["status"] == "failed"
    }
    words = {"crash": "killed its worker", "stall": "time limit", "cut.j": "truncated"}
    words |= {"empty": "empty", "pipe.": "regular file", "nnnnn": "too long"}
    assert all(word in causes[name] for name, word in words.items()), causes
    assert str(tmp_path) not in Path("out/report.jsonl").read_text()


def test_a_rerun_does_only_what_has_changed(folder, photo):
    bundle = shutil.copytree(SHIPPED / "circle", "bundle")

    def fitted(**changes):
        return run_batch(folder, "out", **{**QUICK, "bases": bundle, **changes}).fitted

    assert (fitted(), fitted(timeout=99)) == (5, 0)
    add("a.png", photo[:30])
    os.remove("out/a.jpg.svg")
    Path("out/x/B.JPG.svg").write_bytes(b"")
    assert (fitted(), fitted(), fitted(seed=1)) == (3, 0, 5)
    shutil.copytree(SHIPPED / "ellipse", "bundle", dirs_exist_ok=True)
    assert fitted(seed=1) == 5


@pytest.mark.parametrize("output", ["in", "in/out", "."])
def test_outputs_are_not_taken_for_inputs(output, folder):
    formats = ["svg", "png", "jpg", "webp", "gif", "jsonl", "txt", "html"]
    assert run_batch(folder, output, formats, **QUICK)[:4] == (5, 5, 0, 0)
    assert run_batch(folder, output, formats, **QUICK)[:4] == (5, 0, 5, 0)


def test_an_input_is_never_overwritten(folder, photo):
    add("a.jpg.png", photo)
    before = Path("in/a.jpg.png").read_bytes()
    assert run_batch(folder, folder, "png", **QUICK)[:4] == (6, 5, 0, 1)
    assert Path("in/a.jpg.png").read_bytes() == before
    Path("in/a.png.txt").write_text("a caption")
    assert run_batch(["in/a.png", "typo"], folder, "txt", **QUICK)[:4] == (2, 0, 0, 2)
    assert Path("in/a.png.txt").read_text() == "a caption"
    Path("in/report.jsonl").write_text("mine")
    with pytest.raises(strokewise.BatchError, match="in the way"):
        run_batch(folder, folder, **QUICK)


def test_new_inputs_move_lines_between_shards_without_refitting(folder, photo, monkeypatch):
    monkeypatch.setattr(lines, "SHARD_LINES", 2)
    run_batch(folder, "out", "jsonl", **QUICK)
    add_many(photo, 3)
    assert run_batch(folder, "out", "jsonl", **QUICK)[:4] == (8, 3, 5, 0)
    shutil.rmtree("in/x")
    assert run_batch(folder, "out", "jsonl", **QUICK)[:4] == (6, 0, 6, 0)
    kept = [
        json.loads(line)["input"]
        for path in Path("out/earlier-drawings").iterdir()
        for line in path.open()
    ]
    assert sorted(kept) == ["x/B.JPG", "x/y/no suffix"]
    shutil.rmtree("out/earlier-drawings")
    with pytest.raises(strokewise.BatchError, match="no images"):
        run_batch("mistyped", "out", "jsonl", **QUICK)
    assert run_batch(folder, "out", "jsonl", **QUICK).skipped == 6
    run_batch(folder, "fresh", "jsonl", **QUICK)
    assert contents("out") == contents("fresh")


def test_weights_and_starts_can_come_from_folders(folder):
    run_batch(folder, "first", "json", **QUICK)
    Path("masks").mkdir()
    Image.fromarray(np.uint8(255 * np.tri(40, 50))).save("masks/a.png")
    run_batch(folder, "out", "json", start="first", weights="masks", palette=3, count=9)
    wanted = strokewise.fit(
        "in/a.jpg", start="first/a.jpg.json", weights="masks/a.png", palette=3, count=9
    )
    assert strokewise.load("out/a.jpg.json") == wanted
    assert "weights has no file" in rows("out")["x/B.JPG"]["cause"]


def test_after_kills_a_rerun_ends_with_the_files_of_an_undisturbed_run(folder, photo):
    add_many(photo, 500)
    flags = "in", "-n", 20, "--format", "svg,jsonl", "-o"
    assert start(*flags, "calm").wait() == 0
    for done in (1, 150, 300):
        process = start(*flags, "out")
        wait_for(lambda done=done: len(list(Path("out").glob("many/*"))) >= done)
        workers = psutil.Process(process.pid).children()
        assert not [c for p in (psutil.Process(process.pid), *workers) for c in p.net_connections()]
        if done == 1:
            with pytest.raises(strokewise.BatchError, match="another run"):
                run_batch("in", "out")
        process.send_signal(signal.SIGKILL)
        process.wait()
    summary = run_batch("in", "out", "svg,jsonl", count=20)
    assert summary.skipped > 0 and contents("out") == contents("calm")


def test_after_a_full_disk_a_rerun_ends_with_the_same_files(folder, photo, monkeypatch):
    add_many(photo, 60)
    run_batch(folder, "calm", "svg,jsonl", **QUICK)
    limited = [
        "prlimit",
        "--fsize=9000",
        sys.executable,
        "-m",
        "strokewise",
        "batch",
        "in",
        "-o",
        "out",
    ]
    result = subprocess.run(
        [*limited, "-n", "5", "--effort", "fast", "--format", "svg,jsonl"],
        capture_output=True,
        text=True,
    )
    assert (
        result.returncode == 1
        and result.stderr.count("\n") == 1
        and "run it again" in result.stderr
    )
    assert run_batch(folder, "out", "svg,jsonl", **QUICK).skipped > 0
    assert contents("out") == contents("calm")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(strokewise.BatchError, match="No space left"):
        outputs.write_output("out/new.svg", b"x", "out")


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_record_opens(version):
    record = parse_record((ROOT / f"tests/stored/record-{version}.jsonl").read_bytes())
    assert (record.input, record.status, record.commands) == ("x/a.jpg", "ok", 100)
    assert (record.source is None) == (record.error_size is None) == (version == 1)


def test_links_to_folders_repeat_no_image(folder):
    for name, target in {"self": ".", "again": ".", "x/up": "..", "x/y/out": "../.."}.items():
        os.symlink(target, folder / name)
    for number, pattern in enumerate(["in/**/*.png", "in/**", "in/*", "in"]):
        run_batch(pattern, f"out{number}", **QUICK)
        pngs = [name for name in rows(f"out{number}") if name.endswith(".png")]
        assert pngs == ["a.png", "\u00e9 [1].png"], pattern


def test_only_a_star_or_a_question_mark_makes_a_pattern(folder, photo):
    add("b1.png", photo)
    add("set [2]/c.png", photo)
    listed = ["in/b[1].png", "in/why?.png", "in/a.p?g", "in/set [2]/*.png"]
    assert run_batch(listed, "out", **QUICK)[:4] == (4, 2, 0, 2)
    assert {name: row["status"] for name, row in rows("out").items()} == {
        "a.png": "ok",
        "b[1].png": "failed",
        "set [2]/c.png": "ok",
        "why?.png": "failed",
    }


def test_an_image_that_we_cannot_read_gets_a_row(folder, photo):
    for name in ("icon.ico", "texture.tga"):
        Image.fromarray(photo).save(folder / name)
    Path("in/new.jxl").write_bytes(b"\xff\x0a" + bytes(50))
    Path("in/unnamed").write_bytes(b"\0\0\0\x0cJXL \r\n\x87\n" + bytes(50))
    assert run_batch(folder, "out", **QUICK)[:4] == (9, 5, 0, 4)
    assert all("none of PNG" in (row["cause"] or "none of PNG") for row in rows("out").values())


def test_a_missed_goal_has_its_own_status_and_is_not_tried_again(folder):
    add("flat.png", np.zeros((9, 9, 3), np.uint8))
    flags = "batch", "in", "-o", "out", "-n", 2, "--target-error", 1
    for words in ("6 fitted", "6 already done"):
        result = run_command(*flags, text=True)
        assert result.returncode == 1 and words in result.stderr
        assert "5 of the drawings did not reach" in result.stderr and result.stderr.count("\n") == 2
        assert [row["status"] for row in rows("out").values()].count("unreached") == 5
    assert rows("out")["flat.png"]["status"] == "ok" and Path("out/a.png.svg").exists()
    assert rows("out")["a.png"]["error_size"] == [50, 40]


def test_a_budget_holds_for_the_longest_output(folder):
    run_batch(folder, "out", "svg,uri", max_bytes=1200, blur="2%", effort="fast")
    assert all(1100 < path.stat().st_size <= 1200 for path in Path("out").glob("a.*.uri"))
    assert run_batch(folder, "small", max_bytes=300, blur=8)[:4] == (5, 0, 0, 5)
    assert "the least that works is" in rows("small")["a.png"]["cause"]


def test_a_cluster_with_no_worker_or_no_scheduler_says_so(folder, monkeypatch, caplog):
    monkeypatch.setattr(runners, "WORKER_SECONDS", 1)
    monkeypatch.setattr(runners, "POLL_SECONDS", 0.2)
    with cluster(workers=0) as (address, scheduler, _):
        with pytest.raises(strokewise.BatchError, match="has no worker"):
            run_batch(folder, "out", scheduler=address, **QUICK)
        assert "waiting 1 s" in caplog.text
        monkeypatch.setattr(runners, "CONNECT_SECONDS", 2)
        monkeypatch.setattr(runners, "WORKER_SECONDS", 600)
        with pytest.raises(strokewise.BatchError, match="lost the scheduler"):
            run_batch(folder, "out", scheduler=address, on_progress=lambda _: scheduler.kill())
        with pytest.raises(strokewise.BatchError, match="cannot reach the scheduler"):
            run_batch(folder, "out", scheduler=address)


def test_a_cluster_that_loses_a_worker_gives_a_local_runs_files(folder, photo):
    add_many(photo, 600)
    Path("in/empty.png").touch()
    flags = "in", "-n", 20, "--format", "svg,jsonl", "-o"
    assert start(*flags, "local").wait() == 1
    with cluster() as (address, _, workers):
        process = start(*flags, "out", "--scheduler", address)
        wait_for(lambda: all(psutil.Process(worker.pid).children() for worker in workers))
        wait_for(lambda: len(list(Path("out").glob("many/*"))) > 100)
        workers[0].kill()
        assert process.poll() is None and process.wait(120) == 1
    assert contents("out") == contents("local")
