"""A batch replaces only what it wrote for the same input."""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from strokewise import BatchError, run_batch
from strokewise.batch import lines
from strokewise.batch.records import Record

QUICK = {"count": 5, "effort": "fast", "threads": 1}


@pytest.fixture(autouse=True)
def albums(photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["2023/1.png", "2023/2.png", "2023/3.png", "2024/1.png"]):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(photo[20 * number :][:40, :50]).save(name)


def run(inputs="2023", formats="svg", **options):
    """How many were fitted, skipped and failed."""
    return run_batch(inputs, "out", formats, **QUICK | options)[1:4]


def row(name):
    return next(r for r in map(json.loads, read("report.jsonl").splitlines()) if r["input"] == name)


def read(name):
    return Path("out", name).read_bytes()


def all_lines():
    paths = [*Path("out").glob("drawings*"), *Path("out").glob("earlier-drawings/*")]
    return sorted(line for path in paths for line in path.read_bytes().splitlines())


EDITS = {
    "added to": lambda data: data + b"<!-- mine -->",
    "one byte": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    "cut short": lambda data: data[:-20],
    "rewritten": lambda _: b"notes",
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edited_output_is_kept_and_reported(edit):
    run(formats="svg,png,json")
    paths, ours = [Path("out/1.png.svg"), Path("out/2.png.png")], []
    for path in paths:
        ours.append(path.read_bytes())
        stat = path.stat()
        path.write_bytes(edit(ours[-1]))
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    before = read("1.png.json")
    assert run(formats="svg,png,json") == (0, 1, 2)
    assert run(formats="svg,png,json", seed=1) == (1, 0, 2)
    assert "'1.png.svg' has been changed" in row("1.png")["cause"] and read("1.png.json") != before
    assert [path.read_bytes() for path in paths] == list(map(edit, ours))
    paths[0].write_bytes(ours[0])
    paths[1].unlink()
    assert run(formats="svg,png,json", seed=1) == (2, 1, 0)


def test_a_drawing_that_fit_saved_is_not_ours(drawing):
    Path("out").mkdir()
    drawing.save("out/1.png.svg")
    assert run() == (2, 0, 1) and "in the way" in row("1.png")["cause"]
    assert read("1.png.svg").decode() == drawing.to_svg()


@pytest.mark.parametrize("formats", ["svg", "jsonl", "svg,jsonl"])
def test_another_input_of_the_same_name_fails(formats):
    run(formats=formats)
    before = all_lines(), [path.read_bytes() for path in sorted(Path("out").glob("*.svg"))]
    for _ in range(2):
        assert run("2024", formats) == (0, 0, 1) and "another input" in row("1.png")["cause"]
        assert (all_lines(), [p.read_bytes() for p in sorted(Path("out").glob("*.svg"))]) == before
    assert run(formats=formats) == (0, 3, 0) and all_lines() == before[0]


def test_a_name_is_free_once_its_output_is_gone():
    run()
    os.remove("out/1.png.svg")
    assert run("2024") == (1, 0, 0)
    assert run() == (0, 2, 1)


def test_an_edited_photo_is_fitted_again_and_a_moved_folder_resumes():
    run(formats="svg,jsonl")
    shutil.copy("2024/1.png", "2023/1.png")
    assert run(formats="svg,jsonl") == (1, 2, 0) and len(all_lines()) == 3
    shutil.copytree("2023", "elsewhere")
    assert run("elsewhere", "svg,jsonl") == (0, 3, 0)
    shutil.copy("2023/2.png", "elsewhere/1.png")
    assert run("elsewhere", "svg,jsonl") == (1, 2, 0)


@pytest.mark.parametrize("formats", ["svg", "jsonl"])
def test_running_one_file_forgets_no_other(formats):
    run(formats=formats)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert run("2023/2.png", formats) == (0, 1, 0)
    assert run(formats=formats) == (0, 3, 0)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_outputs_stay_ours_through_other_formats_failures_and_splits():
    run(formats="svg,jsonl")
    run(formats="json")
    assert run(max_pixels=5) == (0, 0, 3)
    assert sum(run(shard=(part, 2), seed=1)[0] for part in range(2)) == 3
    assert run(formats="svg,jsonl", seed=2) == (3, 0, 0) and len(all_lines()) == 3


def test_a_rerun_keeps_modes_and_links():
    run(formats="svg,jsonl")
    names = ["1.png.svg", "drawings-00000.jsonl", "report.jsonl"]
    before = list(map(read, names))
    for name in names:
        Path("out", name).rename(name).chmod(0o640)
        Path("out", name).symlink_to(Path(name).absolute())
    os.chmod("out/2.png.svg", 0o600)
    assert run(formats="svg,jsonl", seed=1) == (3, 0, 0)
    for name, old in zip(names, before, strict=True):
        assert Path("out", name).is_symlink() and Path(name).read_bytes() != old
        assert Path(name).stat().st_mode & 0o777 == 0o640
    assert Path("out/2.png.svg").stat().st_mode & 0o777 == 0o600


def test_an_edited_shard_is_kept_and_reported(monkeypatch):
    monkeypatch.setattr(lines, "SHARD_LINES", 2)
    run(formats="jsonl")
    edited = read("drawings-00000.jsonl").replace(b'"width": 50', b'"width": 500', 1)
    Path("out/drawings-00000.jsonl").write_bytes(edited)
    for _ in range(2):
        assert run(formats="jsonl") == (0, 2, 1) and "has been changed" in row("1.png")["cause"]
    assert run(formats="jsonl", seed=1) == (1, 0, 2)
    assert read("drawings-00000.jsonl") == edited and len(all_lines()) == 3
    os.remove("out/drawings-00000.jsonl")
    assert run(formats="jsonl", seed=1) == (2, 1, 0) and len(all_lines()) == 3


def test_outputs_of_a_run_that_was_stopped_are_ours():
    def stop(summary):
        if summary.fitted:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(on_progress=stop)
    for journal in Path("out/.strokewise").glob("journal*"):
        journal.write_text("")  # As if it was killed before it heard from its worker.
    assert run(seed=1) == (3, 0, 0)


def test_version_1_records_are_of_the_same_path():
    run(formats="svg,jsonl")
    kept = ["format", *Record._fields[:8]]
    old = [
        {key: each[key] for key in kept} | {"version": 1}
        for each in map(json.loads, read("report.jsonl").splitlines())
    ]
    Path("out/report.jsonl").write_text("".join(json.dumps(each) + "\n" for each in old))
    Path("out/2.png.svg").write_text("mine")
    assert run("2024", "svg,jsonl") == (1, 0, 0)
    assert run(["2023/2.png", "2023/3.png"], "svg,jsonl") == (1, 0, 1)
    assert read("2.png.svg") == b"mine"


def test_a_shard_that_is_edited_during_a_run_is_kept():
    run(formats="jsonl")
    edited = read("drawings-00000.jsonl").replace(b'"width"', b'"mine": 1, "width"', 1)

    def edit(_):
        Path("out/drawings-00000.jsonl").write_bytes(edited)

    with pytest.raises(BatchError, match="changed during the run"):
        run(formats="jsonl", seed=1, on_progress=edit)
    run(formats="jsonl", seed=1)
    assert read("drawings-00000.jsonl") == edited


def test_lines_that_a_stopped_run_set_aside_outlive_a_run_of_other_formats(monkeypatch):
    monkeypatch.setattr(lines, "SHARD_LINES", 1)
    run(["2023/2.png", "2023/3.png"], "jsonl")
    before = all_lines()

    def stop(summary):
        if summary.fitted:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("2024", "jsonl", on_progress=stop)
    run("2024")
    assert set(before) < set(all_lines())


def test_another_split_finds_the_lines():
    assert sum(run(formats="jsonl", shard=(part, 2))[0] for part in range(2)) == 3
    assert run(formats="jsonl") == (0, 3, 0)
