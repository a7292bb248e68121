"""test_sanitizers.py runs this under AddressSanitizer, which counts the bytes that are in use."""

import ctypes
import gc

import pytest

import strokewise
import test_fuzz
from helpers import cut_out


def bytes_in_use():
    gc.collect()
    count = getattr(ctypes.CDLL(None), "__sanitizer_get_current_allocated_bytes")
    count.restype = ctypes.c_size_t
    return count()


def whole_fits(image):
    engine = strokewise.Engine(threads=1)
    for options in ({"bases": ["stroke", "blob"], "palette": 3}, {"sparsity": 1}):
        engine.fit(cut_out(image), count=6, **options).contributions(image)
    engine.fit(image, count=6, blend="add").render()
    engine.fit_functions(image[..., 0], count=3)


@pytest.mark.parametrize(
    "work",
    [
        whole_fits,
        lambda _: test_fuzz.test_the_functions_on_drawings(),
        lambda _: test_fuzz.test_the_steps_of_a_fit_in_any_order(),
        lambda _: test_fuzz.test_the_steps_for_signals(),
        lambda _: test_fuzz.test_the_sums_at_uneven_times(),
    ],
)
def test_the_kernels_keep_nothing(work, photo):
    held = []
    for _ in range(3):
        work(photo[:20, :24])
        held.append(bytes_in_use())
    assert held[2] - held[1] < 512  # The same work again, once caches are full.
