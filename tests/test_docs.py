"""Runs the examples in the README and the docs."""

import io
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFont

import strokewise
from benchmarks.browser import open_page, serving
from helpers import ROOT, encoded, rmse, run_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_examples_work(page, photo, tmp_path, monkeypatch):
    for link, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        linked = page.parent / link if link else page
        assert linked.exists(), link
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]

    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo).save("photo.jpg")
    Image.fromarray(photo // 128 * 255).save("logo.png")
    first, *rest = (Image.fromarray(photo[:, t : t + 150]) for t in range(3))
    first.save("clip.gif", append_images=rest)
    strokewise.fit(photo, count=3).save_animation("clip.mp4")
    Path("photos").mkdir()
    for name in "abcd":
        Image.fromarray(photo).save(f"photos/{name}.jpg")
    days = np.arange("2023-01-01", "2025-01-01", dtype="datetime64[D]")
    rows = [f"{day},{np.sin(n / 9) ** 3}\n" for n, day in enumerate(days)]
    Path("sales.csv").write_text("".join(["date,sales\n", *rows[:365]]))
    Path("next-year.csv").write_text("".join(rows[365:]))
    Image.radial_gradient("L").resize((90, 30)).save("brush.png")
    Path("font.ttf").write_bytes(ImageFont.load_default(10).font_bytes)
    code = "\n".join(blocks(page, "python"))
    Path("plotter.py").write_text(code)
    exec(code, {})
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "strokewise-train":
            short = ["--generator-steps", 20, "--controller-steps", 5]
            assert run_command(*arguments, *short, module="strokewise_trainer").returncode == 0
        elif program == "strokewise":
            assert run_command(*arguments).returncode == 0, line
    for text in blocks(page, "json"):
        load = strokewise.load if "strokewise.drawing" in text else strokewise.load_function
        assert len(load(text.encode())) > 0


RECIPES = ROOT / "docs" / "recipes.md"


def test_the_server_and_the_replay_in_pillow(photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo).save("photo.jpg")
    exec("\n".join(blocks(RECIPES, "python")), recipes := {})
    drawing = strokewise.fit(photo, effort="fast")
    assert rmse(recipes["replay"](drawing.to_json()), drawing.render()) < 6
    statuses, bodies = [], []
    for data in (encoded(photo, "PNG"), b"junk"):
        request = {"wsgi.input": io.BytesIO(data), "CONTENT_LENGTH": str(len(data))}
        bodies += recipes["application"](request, lambda status, _: statuses.append(status[:3]))
    assert statuses == ["200", "422"] and bodies[0].decode() == drawing.to_svg()


needs_chromium = pytest.mark.skipif(
    not shutil.which("chromium"), reason="Chromium is not installed"
)


@needs_chromium
def test_the_page_shows_the_placeholder_and_then_the_photo(photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for name in ("photo.jpg", 'photos/"a" #1.png'):
        Image.fromarray(photo).save(name)
    exec("\n".join(blocks(RECIPES, "python")), recipes := {})
    strokewise.run_batch("photos", "placeholders", "packed")
    Path("index.html").write_text(recipes["gallery"]("placeholders/manifest.json"))
    shutil.copy(ROOT / "js" / "unpack.js", ".")
    placeholder = strokewise.unpack(strokewise.pack(photo), (164, 123)).render()
    with serving(tmp_path) as server, open_page(server) as page:

        def shown():
            shot = page.screenshot(clip=page.locator("img").bounding_box())
            return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"))

        held = []
        page.route("**/photos/*", lambda route: held.append(route))
        page.goto(f"http://127.0.0.1:{server.server_port}/", wait_until="domcontentloaded")
        page.wait_for_selector("img[style*=svg]")
        assert rmse(shown(), placeholder) < 3
        held[0].continue_()
        page.wait_for_selector("img:not([style*=svg])")
        assert rmse(shown(), photo) < 1


@needs_chromium
def test_the_replay_on_a_canvas(photo):
    drawing = strokewise.fit(photo, bases=["triangle", "stroke"])
    script = f"""(drawing) => {{
      {blocks(RECIPES, "js")[0]}
      const context = new OffscreenCanvas(164, 123).getContext("2d");
      replay(drawing, context);
      return [...context.getImageData(0, 0, 164, 123).data];
    }}"""
    with open_page() as page:
        pixels = page.evaluate(script, json.loads(drawing.to_json()))
    assert rmse(np.reshape(pixels, (123, 164, 4))[..., :3], drawing.render()) < 3
