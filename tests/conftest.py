import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import sanitized  # noqa: F401 - It must come before strokewise.

# isort: split

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image
from skimage import data

import strokewise
from helpers import DATA

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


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
