"""Checks an installed package. Run it outside the checkout, in an environment without torch."""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import strokewise

package = Path(strokewise.__file__).parent
assert "site-packages" in package.parts and importlib.util.find_spec("torch") is None
assert (package / "py.typed").exists() and (package / "kernels/_portable.pyi").exists()
with tempfile.TemporaryDirectory() as scratch:
    y, x = np.mgrid[:200, :300]
    image = np.uint8(np.dstack([x * 0.8, y, 200 * (np.hypot(x - 120, y - 90) < 60)]))
    Image.fromarray(image).save(f"{scratch}/photo.jpg")
    for arguments in ("info", "batch photo.jpg -o out --format svg,json,html,png"):
        subprocess.run(
            [sys.executable, "-m", "strokewise", *arguments.split()], cwd=scratch, check=True
        )
    assert strokewise.unpack(strokewise.pack(image), (300, 200)).error_against(image) < 9
    drawing = strokewise.load(f"{scratch}/out/photo.jpg.json")
    assert drawing.error_against(image) < drawing[:0].error_against(image) / 5
