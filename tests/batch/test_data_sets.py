"""Tar shards in, Parquet out, and reading a batch back."""

import io
import json
import os
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import strokewise
from helpers import ROOT, cut_out, encoded
from strokewise import DrawingError, load_many, run_batch
from strokewise.batch import lines

QUICK = {"count": 5, "effort": "fast", "threads": 1}


@pytest.fixture
def files(photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lines, "SHARD_LINES", 2)
    Path("in").mkdir()
    parts = [photo[20 * n :][:40, : 50 + n] for n in range(3)]
    # Not in order, as when downloads end.
    return {
        "2.jpg": encoded(parts[0], "JPEG"),
        "0.png": encoded(cut_out(parts[1]), "PNG"),
        "1.jpg": encoded(parts[2], "JPEG"),
    }


def write_tar(path, files, mode="w"):
    with tarfile.open(path, mode) as archive:
        for name, data in files.items():
            for its_name, its_data in ((name, data), (name + ".json", b"{}")):
                entry = tarfile.TarInfo(its_name)
                entry.size = len(its_data)
                archive.addfile(entry, io.BytesIO(its_data))


def run(formats="parquet", **options):
    """How many were fitted, skipped and failed."""
    return run_batch("in", "out", formats, **QUICK | options)[1:4]


def causes():
    rows = map(json.loads, Path("out/report.jsonl").read_text().splitlines())
    return {row["input"]: row["cause"] for row in rows if row["status"] == "failed"}


def as_json(drawings):
    return [drawing.to_json() for drawing in drawings]


@pytest.mark.parametrize(
    ("name", "mode", "bases"),
    [("a.tar", "w", ["line", "quad"]), ("a.tar.gz", "w:gz", ["glyph", "quad"])],
)
def test_every_format_reads_back_as_what_fit_gives(name, mode, bases, files):
    write_tar(f"in/{name}", files, mode)
    Path(os.fsdecode(b"in/\xff.jpg")).write_bytes(files["1.jpg"])
    assert run("parquet,jsonl,json", bases=bases) == (4, 0, 0)
    assert run("parquet,jsonl,json", bases=bases) == (0, 4, 0)
    inputs = [*files.values(), files["1.jpg"]]
    wanted = as_json(strokewise.fit(data, count=5, effort="fast", bases=bases) for data in inputs)
    names = [*(f"{name}/{member}" for member in files), os.fsdecode(b"\xff.jpg")]
    run_batch("in", "files", "json", bases=bases, **QUICK)
    for source in ("out", sorted(Path("out").glob("drawings*.jsonl")), "files"):
        found = load_many(source)
        assert (as_json(found), found.names) == (wanted, names)
    assert pq.read_table("out/drawings-00001.parquet")["input"].to_pylist()[0] == names[2]


def test_a_rerun_fits_only_the_members_that_are_new(files):
    write_tar("in/a.tar", files)
    assert run() == (3, 0, 0)
    before = as_json(load_many("out"))
    write_tar("in/a.tar", {"new.jpg": files["1.jpg"], **files, "2.jpg": files["1.jpg"]})
    assert run() == (2, 2, 0)
    assert as_json(load_many("out")) == [before[2], before[2], *before[1:]]
    write_tar("in/a.tar", {"0.png": files["0.png"]})
    assert run() == (0, 1, 0) and as_json(load_many("out")) == before[1:2]
    assert len(load_many(Path("out/earlier-drawings").iterdir())) == 3


def test_a_stopped_run_resumes_with_the_same_files(files):
    write_tar("in/a.tar", {f"{n}{name}": data for n in range(9) for name, data in files.items()})

    def stop(summary):
        if summary.fitted:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(on_progress=stop)
    with pytest.raises(DrawingError, match="has not finished"):
        load_many("out")
    assert 0 < run()[0] < 27
    run_batch("in", "calm", "parquet", **QUICK)
    ours, calm = (
        [p.read_bytes() for p in sorted(Path(f).glob("drawings*"))] for f in ("out", "calm")
    )
    assert ours == calm and len(ours) == 14


def test_bad_members_and_archives_get_rows_and_nothing_leaves_the_folder(files):
    good = files["1.jpg"]
    members = {
        "../../up.jpg": good,
        "/root.jpg": good,
        "./x/._a.jpg": b"attributes",
        "junk.jpg": b"junk",
        "empty.png": b"",
    }
    write_tar("in/a.tar", members)
    with tarfile.open("in/a.tar", "a") as archive:
        for name, kind in (("same.jpg", tarfile.LNKTYPE), ("link.jpg", tarfile.SYMTYPE)):
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, "root.jpg"
            archive.addfile(entry)
    write_tar("in/cut.tar", {"1.jpg": good, "2.jpg": good})
    whole = Path("in/cut.tar").read_bytes()
    Path("in/cut.tar").write_bytes(whole[: whole.index(b"2.jpg") + 100])
    Path("in/text.tar").write_text("not an archive")
    assert run("svg") == (3, 0, 6)
    words = {
        "a.tar/../../up.jpg": "leads out",
        "a.tar/junk.jpg": "damaged",
        "a.tar/empty.png": "empty",
    }
    words |= {"a.tar/link.jpg": "regular file", "cut.tar": "cut short", "text.tar": "damaged"}
    assert all(word in causes()[name] for name, word in words.items()), causes()
    written = sorted(map(str, Path().rglob("*.svg")))
    assert written == ["out/a.tar/root.jpg.svg", "out/a.tar/same.jpg.svg", "out/cut.tar/1.jpg.svg"]


def test_a_parquet_shard_that_was_given_a_column_is_kept(files):
    write_tar("in/a.tar", files)
    run()
    shard, before = Path("out/drawings-00000.parquet"), as_json(load_many("out"))
    pq.write_table(pq.read_table(shard).append_column("label", pa.array([1, 2])), shard)
    labelled = shard.read_bytes()
    assert as_json(load_many(shard)) == before[:2]
    assert run() == (0, 3, 0) and as_json(load_many("out")) == before
    assert (
        run(seed=1) == (1, 0, 2) and len(load_many("out")) == 1 and shard.read_bytes() == labelled
    )
    assert "has been changed" in causes()["a.tar/2.jpg"]


def test_a_folder_gives_its_latest_run(files):
    write_tar("in/a.tar", files)
    for part in range(2):
        run(["parquet", "jsonl"][part], shard=(part, 2))
    assert len(load_many("out")) == 3
    run("jsonl", count=2)
    assert load_many("out").counts.tolist() == [2, 2, 2]
    run("svg")
    with pytest.raises(DrawingError, match="no drawings"):
        load_many("out")
    for report in Path("out").glob("report*"):
        report.unlink()
    assert len(load_many("out")) > 0


def test_shards_as_other_programs_save_them(files):
    write_tar("in/a.tar", files)
    run("jsonl,parquet")
    wanted = as_json(load_many("out")[:2])
    text = Path("out/drawings-00000.jsonl").read_text()
    for encoding in ("utf-8-sig", "utf-16"):
        Path("saved.jsonl").write_bytes(text.replace("\n", "\r\n\r\n").encode(encoding))
        assert as_json(load_many("saved.jsonl")) == wanted
    pq.read_table("out/drawings-00000.parquet").to_pandas().to_parquet("saved.parquet")
    assert as_json(load_many("saved.parquet")) == wanted


def test_what_cannot_be_loaded_names_the_cause(files):
    write_tar("in/a.tar", files)
    run("jsonl,parquet")
    for path in ("out", "out/drawings-00000.jsonl", "out/drawings-00000.parquet"):
        with pytest.raises(DrawingError, match="load_many"):
            strokewise.load(path)
    table = pq.read_table("out/drawings-00000.parquet")
    pq.write_table(table.drop_columns("commands"), "other.parquet")
    pq.write_table(table.set_column(1, "version", pa.array([1, 99])), "later.parquet")
    pq.write_table(table.set_column(2, "width", pa.array([5, None])), "gap.parquet")
    for kind in ("jsonl", "parquet"):
        Path(f"cut.{kind}").write_bytes(Path(f"out/drawings-00000.{kind}").read_bytes()[:-50])
    for path, words in {
        "in": "no drawings",
        "gone.jsonl": "No such file",
        "other.parquet": "no column 'commands'",
        "later.parquet": "version 99",
        "gap.parquet": "drawing 1: sizes",
        "cut.jsonl": "line 2",
        "cut.parquet": "damaged",
        "out/report.jsonl": "its format is",
    }.items():
        with pytest.raises(DrawingError, match=words):
            load_many(path)


def test_a_stored_parquet_shard_opens():
    stored = ROOT / "tests" / "stored"
    wanted = [strokewise.load(stored / f"drawing-{name}.json") for name in ("1", "1-bases", "2")]
    assert as_json(load_many(stored / "drawings-1.parquet")) == as_json(wanted)
