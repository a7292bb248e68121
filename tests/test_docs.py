"""Runs the examples in the README and the docs."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFont

import strokewise
from support import ROOT, run_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_examples_work(page, photo, tmp_path, monkeypatch):
    for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
        assert (page.parent / link).exists(), link

    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo).save("photo.jpg")
    np.savetxt("signal.csv", np.sin(np.arange(300) / 9) ** 3)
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
