"""These run on a GPU with `make gpu`, and on the host launcher through test_sanitizers.py."""

import ctypes
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import oracle
import sanitized
import strokewise
from helpers import BASES, cut_out
from strokewise import Command, Drawing
from strokewise.backends import cuda
from strokewise.backends.cuda import backend as gpu_backend
from strokewise.backends.cuda import controller as gpu_controller
from strokewise.bases.descriptor import BUILT_IN
from strokewise.cli import main
from strokewise.custom.names import choose
from strokewise.fitting.large import fit as large_fit
from strokewise.fitting.passes import fit_start
from strokewise.fitting.settings import Context
from strokewise.fitting.streaming import fit_each
from strokewise.images.reading import read_target
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.networks.bundle import onnxruntime
from strokewise.options import fit_settings
from strokewise.support.monitor import Monitor
from strokewise.support.threads import Pool

pytestmark = pytest.mark.skipif(not cuda.survey()[0], reason=cuda.survey()[1])
on_launcher = pytest.mark.skipif(not sanitized.FOLDER, reason="it needs the host launcher")
CPU = strokewise.Engine("cpu")


@pytest.fixture(scope="module")
def gpu():
    return strokewise.Engine("cuda")


@pytest.fixture(scope="module")
def backend():
    return gpu_backend.GpuBackend(Pool(1), 0)


@pytest.fixture(scope="module")
def small(photos):
    return [kernels.shrink(photo, 56, 44) for photo in photos]


class HostTensor:
    """The launcher's memory is the host's, so a NumPy capsule need only say that it is CUDA's."""

    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        assert stream == gpu_backend.stream_of(0).handle
        capsule, get = self.array.__dlpack__(), ctypes.pythonapi.PyCapsule_GetPointer
        get.restype, get.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
        ctypes.c_int32.from_address(get(capsule, b"dltensor") + 8).value = 2
        return capsule


def tensor(array):
    if sanitized.FOLDER:
        return HostTensor(np.array(array, order="K"))
    return pytest.importorskip("torch").from_numpy(np.array(array, order="K")).cuda()


def test_every_kernel_runs_and_repeats_itself(backend, small):
    """Short, for the race detector and compute-sanitizer. It leaves out the engine's trial."""

    image = cut_out(small[0][:24, :28])
    for given in (
        {"sparsity": 1, "weights": np.arange(24 * 28).reshape(24, 28)},
        {"blend": "add", "background": "white", "size": 20},
    ):
        settings = fit_settings({"count": 6, "bases": ["triangle", "stroke"], **given})
        first, second = map(
            Drawing.of, fit_each([tensor(image)] * 2, Context(settings, backend, Monitor()))
        )
        assert first == second and len(first) > 2


@pytest.mark.parametrize("name", BASES)
@pytest.mark.parametrize(
    ("blend", "background"), [("over", (9, 99, 200)), ("over", None), ("add", (99, 9, 0))]
)
def test_rendering_agrees(name, blend, background, backend):
    rng = np.random.default_rng(0)
    shapes = (oracle.random_params(BUILT_IN[name].kinds, rng, 45, 37) for _ in range(12))
    commands = [
        Command(name, list(p), rng.integers(0, 256, 3), rng.uniform(0.2, 1)) for p in shapes
    ]
    drawing = Drawing.from_commands(commands, 45, 37, background, blend)
    ours, wanted = backend.render(drawing, (90, 74)), np.asarray(drawing.render(2).convert("RGBA"))
    shown = [each[..., :3] * (each[..., 3:] / 255) - each[..., 3:] for each in (ours, wanted)]
    assert abs(shown[0] - shown[1]).mean() < 0.1
    assert abs(shown[0] - shown[1]).max() < 16


@pytest.mark.parametrize("transparent", [False, True])
def test_the_controller_sees_the_same_window(transparent, backend, photo):
    target = read_target(cut_out(photo), matte=None) if transparent else Target(photo, (164, 123))
    cpu, gpu = kernels.Batch(), backend.new_batch()
    for batch in (cpu, gpu):
        batch.add(
            target.pixels, fit_start(target, fit_settings({"count": 1}))._replace(pixels=4000)
        )
    assert cpu.pick_windows([1], 0, 1) == gpu.pick_windows([1], 0, 1) == 1
    assert gpu.features(1).download() == pytest.approx(cpu.features().ravel(), abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"effort": "oneshot"},
        {"effort": "fast"},
        {"effort": "fast", "blend": "add", "bases": ["rectangle", "ellipse"]},
        {"effort": "fast", "bases": "stroke", "weights": np.arange(1, 44 * 56 + 1).reshape(44, 56)},
        {"effort": "normal", "alpha": 0.7},
    ],
    ids=lambda options: "-".join(options),
)
def test_the_error_is_within_a_percent_of_the_processors(options, gpu, small):
    def mean_error(engine, seeds):
        fits = (engine.fit_many(small, count=30, seed=seed, **options) for seed in range(seeds))
        return np.mean([drawing.error for drawings in fits for drawing in drawings])

    ratio = mean_error(gpu, 8) / mean_error(CPU, 64)
    assert 0.95 < ratio < 1.01


def test_transparency_is_kept_and_the_error_is_true(gpu, small):
    image = cut_out(small[0])
    drawing = gpu.fit(image, count=30)
    assert drawing.background is None
    assert np.asarray(drawing.render())[image[..., 3] == 0, 3].mean() < 0.02 * 255
    assert drawing.error == pytest.approx(drawing.error_against(image), abs=0.02)
    assert drawing.error < 1.1 * CPU.fit(image, count=30).error


@pytest.mark.parametrize("blend", ["over", "add"])
@pytest.mark.parametrize(
    "settings", [{}, {"colors": True, "sparsity": 1}, {"weights": np.tri(44, 56) + 0.1}]
)
def test_the_refit_agrees(blend, settings, gpu, small):
    rough = CPU.fit(small[0], count=25, blend=blend, size=20, effort="oneshot")
    ours, wanted = (engine.refit([rough], small[:1], **settings)[0] for engine in (gpu, CPU))
    assert len(ours) == len(wanted) and ours != rough
    assert ours.error == pytest.approx(wanted.error, rel=0.002)


def test_results_do_not_depend_on_the_batch(gpu, small):
    images = [*small, small[0][:9], small[1][:1, :1]]
    alone = [gpu.fit(image, count=10, effort="fast") for image in images]
    assert list(gpu.fit_many(images, count=10, effort="fast")) == alone


@pytest.mark.parametrize("blend", ["over", "add"])
def test_a_large_image_is_fitted_in_a_batch_of_tiles(blend, gpu, photo, monkeypatch):
    monkeypatch.setattr("strokewise.fitting.settings.WHOLE_PIXELS", 6000)
    monkeypatch.setattr(large_fit, "SMALLEST_SIDE", 50)
    options = {"count": 200, "effort": "fast", "size": "full", "blend": blend}
    drawing = gpu.fit(tensor(photo), **options)
    assert len(drawing) > 190
    assert drawing.error == pytest.approx(CPU.fit(photo, **options).error, rel=0.04)


def test_a_drawing_can_be_continued(gpu, small):
    start = CPU.fit(small[0], count=8)
    drawing = gpu.fit(small[0], count=16, start=start, effort="fast")
    assert drawing[:8] == start and drawing.error < 0.95 * start.error


def test_tensors_give_the_pixels_that_arrays_do(backend, small):
    rgb, rgba = small[0], cut_out(small[0])
    rgba[20:, :, 3] //= 2
    nearly_opaque = np.dstack([rgb, np.full_like(rgb[..., 0], 252)])
    planar = np.ascontiguousarray(rgb.transpose(2, 0, 1)).transpose(1, 2, 0)
    for array in (
        rgb,
        rgba,
        nearly_opaque,
        planar,
        rgb[..., 0],
        np.float32(rgb / 255),
        rgb.astype(np.uint16) * 257,
    ):
        for matte in (None, (0, 50, 255)):
            ours = backend.read(tensor(array), lambda _: (30, 20), matte, 10**6)
            wanted = read_target(array, lambda _: (30, 20), matte)
            assert (ours.size, ours.transparent) == (wanted.size, wanted.transparent)
            assert abs(np.asarray(ours.pixels).astype(int) - wanted.pixels).max() <= 1


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.full((4, 4), 255, np.float32), "from 0 to 1"),
        (np.full((4, 4), np.nan, np.float32), "NaN"),
        (np.zeros((4, 4), np.int64), "uint8"),
        (np.zeros((3, 9, 9), np.uint8), "channels last"),
    ],
)
def test_bad_tensors_are_refused(array, message, gpu):
    with pytest.raises(strokewise.ImageError, match=message):
        gpu.fit(tensor(array))


@pytest.mark.parametrize(
    "options", [{"palette": 4}, {"max_bytes": 900}, {"target_error": 30}, {"bases": "blob"}]
)
def test_what_the_gpu_lacks_is_an_error(options, gpu, small):
    with pytest.raises(strokewise.OptionError, match="has no kernels for"):
        gpu.fit(small[0], **options)
    with pytest.raises(strokewise.ImageError, match=r"has no kernels for .* move it to the host"):
        strokewise.fit(tensor(small[0]), **options)


def test_auto_takes_the_gpu_only_for_images_that_are_on_it(gpu, small):
    auto, options = strokewise.Engine(), {"count": 9, "effort": "fast"}
    here, there = (engine.fit(small[0], **options) for engine in (CPU, gpu))
    assert auto.device == "cpu" and here != there
    images = [small[0], tensor(small[0]), tensor(small[0]), small[0]]
    assert [auto.fit(image, **options) for image in images[:2]] == [here, there]
    assert list(auto.fit_many(images, **options)) == [here, there, there, here]
    assert auto.refit([here], images[1:2])[0] == gpu.refit([here], small[:1])[0]


def test_info_names_the_provider(capsys):
    offered = "CUDAExecutionProvider" in onnxruntime().get_available_providers()
    assert main(["info"]) == 0
    wanted = f"kernels on the GPU, controllers by {'CUDA' if offered else 'CPU'}ExecutionProvider\n"
    assert wanted in capsys.readouterr().out


@on_launcher
def test_a_batch_is_halved_when_memory_runs_out(gpu, small, monkeypatch):
    engine, images = strokewise.Engine("cuda", threads=1), small * 4
    wanted = list(engine.fit_many(images, count=5, effort="oneshot"))
    monkeypatch.setenv("LAUNCHER_BYTES", "3000000")  # The padded windows take 2.1 MB of it.
    assert list(engine.fit_many(images, count=5, effort="oneshot")) == wanted
    monkeypatch.setenv("LAUNCHER_BYTES", "1000")
    with pytest.raises(strokewise.DeviceError, match="out of memory"):
        engine.fit(small[0])


@on_launcher
def test_io_binding_reads_and_writes_our_buffers(backend, monkeypatch):
    controller, stream = choose("triangle").controller, backend.stream
    real = controller.bundle.session("controller.onnx", ["CPUExecutionProvider"])
    binding = real.io_binding()

    def on_host(bind):
        return lambda name, kind, *rest: bind(name, {"cuda": "cpu"}[kind], *rest)

    bound = SimpleNamespace(
        bind_input=on_host(binding.bind_input), bind_output=on_host(binding.bind_output)
    )
    runner = gpu_controller.GpuController(controller, stream)
    runner._session = SimpleNamespace(
        get_inputs=real.get_inputs,
        get_outputs=real.get_outputs,
        io_binding=lambda: bound,
        run_with_iobinding=lambda _: real.run_with_iobinding(binding),
    )
    monkeypatch.setattr(gpu_controller, "RUN_WINDOWS", 4)
    windows = np.random.default_rng(0).normal(size=(12, 4, 16, 16)).astype(np.float32)
    proposals = runner(cuda.native().Floats.upload(stream, windows), 9).download()
    assert proposals == pytest.approx(controller(windows)[0].ravel(), abs=0.02)


if not sanitized.FOLDER:

    @pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="it is not installed")
    @pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
    def test_compute_sanitizer_is_clean(tool):
        tests = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "every_kernel"]
        subprocess.run(
            ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", *tests], check=True
        )
