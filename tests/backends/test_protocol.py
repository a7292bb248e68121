import pytest

import strokewise
from strokewise.backends import protocol
from strokewise.backends.cpu import CpuBackend
from strokewise.backends.cuda.backend import GpuBackend
from strokewise.kernels import kernels


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        (CpuBackend, protocol.Backend),
        (GpuBackend, protocol.Backend),
        (kernels.Batch, protocol.Batch),
    ],
)
def test_each_has_the_whole_protocol_itself(kind, wanted):
    assert {name for name in vars(wanted) if not name.startswith("_")} <= set(vars(kind))


@pytest.mark.parametrize("options", [{}, {"effort": "fast", "bases": "line"}, {"blend": "add"}])
def test_a_fit_is_rendered_once(options, photo, monkeypatch):
    def counted(function):
        return lambda *given: calls.append(function) or function(*given)

    calls = []
    for name in ("render", "render_stack", "squared_errors"):
        monkeypatch.setattr(kernels, name, counted(getattr(kernels, name)))
    assert strokewise.fit(photo, count=20, **options).error > 0
    assert len(calls) == 1
