import json

import pytest
from PIL import Image

import strokewise
from helpers import BASES, run_command
from strokewise.cli import main
from strokewise.kernels import INSTRUCTION_SET


def test_fit_writes_what_the_library_gives(photo_path, tmp_path):
    flags = ["-n", 20, "-b", "triangle, ellipse", "--effort", "fast", "--size", 80, "--seed", 3]
    result = run_command("fit", photo_path, *flags, "-o", "a.svg", "-o", "a.json", cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
    expected = strokewise.fit(
        photo_path, count=20, bases=["triangle", "ellipse"], effort="fast", size=80, seed=3
    )
    assert strokewise.load(tmp_path / "a.json") == expected
    assert (tmp_path / "a.svg").read_text() == expected.to_svg()


def test_fit_and_render_work_in_a_pipe(photo_path):
    fitted = run_command("fit", "-", "--format", "json", input=photo_path.read_bytes())
    rendered = run_command("render", "-", "-o", "-", input=fitted.stdout)
    assert rendered.stdout.decode() == strokewise.fit(photo_path).to_svg()


def test_render_scales(drawing, tmp_path):
    drawing.save(tmp_path / "d.json")
    assert (
        run_command("render", "d.json", "-o", "d.png", "--scale", 3, cwd=tmp_path).returncode == 0
    )
    with Image.open(tmp_path / "d.png") as poster:
        assert poster.tobytes() == drawing.render(3).tobytes()


@pytest.mark.parametrize("output", ["d.html", "d.txt", "d.svg"])
def test_render_refuses_an_image_of_another_shape(output, drawing, photo, tmp_path):
    drawing.save(tmp_path / "d.json")
    Image.fromarray(photo[:, :100]).save(tmp_path / "other.png")
    result = run_command("render", "d.json", "--image", "other.png", "-o", output, cwd=tmp_path)
    assert result.returncode == 1 and b"another shape" in result.stderr
    for method in (drawing.error_against, drawing.contributions, drawing.stages, drawing.to_html):
        with pytest.raises(strokewise.ImageError, match="another shape"):
            method(photo[:, :100])


def test_info_lists_the_instruction_set_and_bundles():
    text = run_command("info").stdout.decode()
    assert all(word in text.split() for word in [INSTRUCTION_SET, "onnxruntime", *BASES])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("fit missing.png", 1, "'missing.png': No such file"),
        ("fit empty.png", 1, "empty"),
        ("fit cut.png", 1, "truncated"),
        ("fit photo.png -b hexagon", 2, "unknown basis 'hexagon'"),
        ("fit photo.png -b .", 1, "bundle.json"),
        ("fit photo.png -n 0", 2, "count must be"),
        ("fit photo.png -n many", 2, "count must be"),
        ("fit photo.png --colour red", 2, "unrecognized arguments"),
        ("fit photo.png --device cuda:99", 2, "not available"),
        ("fit photo.png --blend add", 2, "SVG cannot express"),
        ("fit photo.png --blend multiply", 2, "blend must be one of over, add"),
        ("fit photo.png --blur 2px", 2, "a percentage such as"),
        ("fit photo.png --max-bytes 300 --blur 8", 2, "the least that works is"),
        ("fit photo.png -o out.bmp", 2, "must end in"),
        ("fit photo.png -o photo.png", 2, "overwrite the input"),
        ("fit photo.png -o no/such/out.json", 1, "cannot write"),
        ("fit photo.png -o out.png --scale 1e6", 2, "cannot render"),
        ("render photo.png", 1, "not valid JSON"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(arguments, status, message, photo_path):
    folder = photo_path.parent
    (folder / "empty.png").touch()
    (folder / "cut.png").write_bytes(photo_path.read_bytes()[:5000])
    (folder / "kept.svg").write_text("old")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    command, *rest = arguments.split()
    result = run_command(command, "-o", "kept.svg", *rest, cwd=folder, text=True)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_bench_gives_a_table_and_json(photo_path, tmp_path, capsys):
    flags = ["-n", "5", "--effort", "oneshot,fast", "--batch-size", "1,3", "--seconds", "0"]
    assert main(["bench", str(tmp_path), *flags, "--json", str(tmp_path / "out.json")]) == 0
    rows = json.loads((tmp_path / "out.json").read_text())["results"]
    table = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    wanted = [["cpu", effort, size] for effort in ("oneshot", "fast") for size in "13"]
    assert [cells[:3] for cells in table] == wanted
    for row, cells in zip(rows, table, strict=True):
        assert 0 < row["p50_ms"] <= row["p99_ms"] and cells[4] == f"{row['p50_ms']:,.2f}"
        assert row["images_per_second"] >= 980 * row["batch_size"] / row["p99_ms"]
        assert row["error"] == pytest.approx(
            strokewise.fit(photo_path, count=5, effort=row["effort"]).error
        )
    assert main(["bench", str(photo_path), *flags, "--decode", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["decoding"]
    assert main(["bench", str(photo_path), "--batch-size", "0"]) == 2
    assert main(["bench", str(tmp_path / "gone.png")]) == 1
