import pytest

import strokewise
from strokewise.backends.cuda.backend import GpuBackend
from strokewise.kernels import kernels
from strokewise.support.threads import Pool


@pytest.fixture(scope="session")
def gpu():
    return strokewise.Engine("cuda")


@pytest.fixture(scope="session")
def backend():
    return GpuBackend(Pool(1), 0)


@pytest.fixture(scope="session")
def small(photos):
    return [kernels.shrink(photo, 56, 44) for photo in photos]
