import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Tests share two cores with builds, and idle threads of torch and NumPy would spin on them.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sanitized  # noqa: F401 - It must come before strokewise.

# isort: split

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image
from skimage import data

import native_builds
import strokewise
from helpers import DATA

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: "builds" in item.fixturenames)


@pytest.fixture(scope="session", autouse=True)
def _build_meanwhile(request):
    if sys.platform == "linux" and any(
        "builds" in item.fixturenames for item in request.session.items
    ):
        native_builds.started()


@pytest.fixture(scope="session")
def builds():
    return native_builds.finished()


def _small(pixels, size):
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS))


@pytest.fixture(scope="session")
def photo():
    return _small(data.astronaut()[:384], (164, 123))


@pytest.fixture(scope="session")
def photos(photo):
    return [photo, _small(data.coffee(), (150, 100)), _small(data.chelsea(), (61, 97))]


@pytest.fixture
def photo_path(photo, tmp_path):
    path = tmp_path / "photo.png"
    Image.fromarray(photo).save(path)
    return path


@pytest.fixture(scope="session")
def drawing(photo):
    return strokewise.fit(photo, count=30, bases=["triangle", "rotated-ellipse"], effort="fast")


@pytest.fixture
def data_folder():
    def folder(name):
        if not (DATA / name).is_dir():
            pytest.skip(f"the image set {name!r} is not in {DATA}; set STROKEWISE_DATA")
        return DATA / name

    return folder
