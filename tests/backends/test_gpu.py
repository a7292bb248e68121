"""The GPU beside the CPU."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import oracle
import sanitized
import strokewise
from gpu_helpers import needs_gpu, on_launcher, tensor, to_host
from helpers import BASES, cut_out, nearly_flat_pair
from strokewise import Command, Drawing
from strokewise.backends import cuda
from strokewise.backends.cuda import backend as gpu_backend
from strokewise.backends.cuda import controller as gpu_controller
from strokewise.backends.protocol import FitStart, results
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

pytestmark = needs_gpu
CPU = strokewise.Engine("cpu")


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


def test_every_kernel_of_a_wide_fit_runs_and_repeats_itself(backend, small):
    target = backend.read(
        tensor(cut_out(small[0]).repeat(6, 0).repeat(6, 1)), lambda size: size, None, 10**6
    )
    start = fit_start(target, fit_settings({"count": 9}))._replace(pixels=900)
    batch, bases = backend.new_batch(), (BUILT_IN["line"],)
    for _ in range(2):
        batch.add(target.pixels[:260, :280], start)
    batch.pick_windows([9], 0, 1)
    backend.proposing(batch)(bases[0], choose("line").controller)
    batch.place([9], 1, 0.3)
    batch.interleave(0, 1)
    batch.sweep(1, 4, 0.1)
    batch.prune([3])
    first, second = (each.drawing for each in results(batch, [start] * 2, bases))
    assert list(first) == list(second) and len(first) == 3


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
        fits = (engine.fit_batch(small, count=30, seed=seed, **options) for seed in range(seeds))
        return np.mean([drawings.errors for drawings in fits])

    ratio = mean_error(gpu, 8) / mean_error(CPU, 64)
    assert 0.95 < ratio < 1.01


@pytest.mark.parametrize("options", [{"blend": "add"}, {"background": "none", "sparsity": 0.3}])
def test_the_error_of_a_wide_fit_is_within_a_percent(options, gpu, photo):
    options = {"count": 420, "effort": "fast", "size": 110, "bases": "rectangle", **options}
    wanted = np.mean([CPU.fit(photo, seed=seed, **options).error for seed in range(8)])
    assert 0.9 < gpu.fit(photo, **options).error / wanted < 1.01


@pytest.mark.parametrize("settings", [{}, {"colors": True, "weights": np.tri(123, 164) + 0.1}])
def test_the_error_of_a_wide_refit_agrees(settings, gpu, photo):
    rough = CPU.fit(photo, count=600, size=60, effort="oneshot")
    ours, wanted = (engine.refit([rough], [photo], **settings)[0] for engine in (gpu, CPU))
    assert ours.error == pytest.approx(wanted.error, rel=0.002) and ours.error < 0.99 * rough.error


def test_the_error_falls_where_many_commands_change_on_one_pixel(gpu, photo):
    pile = [Command("circle", (80, 60, 70 + n % 9), (250, 0, 0), 0.002) for n in range(500)]
    rough = Drawing.from_commands(pile, 164, 123, (0, 0, 0))
    ours, wanted = (engine.refit([rough], [photo], colors=True)[0] for engine in (gpu, CPU))
    assert ours.error < 1.01 * wanted.error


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
    images, options = nearly_flat_pair(), {"count": 6, "effort": "oneshot", "size": "full"}
    assert list(gpu.fit_batch(images, **options)) == [gpu.fit(image, **options) for image in images]


def test_the_error_and_commands_of_a_wide_fit_do_not_depend_on_the_batch(gpu, small):
    images = [small[0], small[1].repeat(6, 0).repeat(6, 1), np.zeros_like(small[0]), small[2]]
    options = {"count": 8, "effort": "fast", "size": "full"}
    alone = [gpu.fit(image, **options).to_json() for image in images]
    assert [drawing.to_json() for drawing in gpu.fit_batch(images, **options)] == alone


@pytest.mark.parametrize("options", [{}, {"sparsity": 1, "weights": np.tri(44, 56)}])
def test_a_stack_gives_what_its_images_do(options, gpu, small):
    options = {"count": 6, "effort": "fast", "size": 40, **options}
    stack = np.stack([cut_out(image) for image in small])
    stack[1, ..., 3] = 255
    for place in (np.asarray, tensor):
        alone = [gpu.fit(place(image), **options).to_json() for image in stack]
        planar = stack.transpose(0, 3, 1, 2).copy()
        for images, first in (
            (place(stack), False),
            (place(planar), True),
            (list(map(place, planar)), True),
        ):
            found = gpu.fit_batch(images, channels_first=first, **options)
            assert [drawing.to_json() for drawing in found] == alone


def test_renders_and_refits_of_a_tensor_stay_on_the_gpu(gpu, small):
    auto, stack = strokewise.Engine(), np.stack(small)
    drawings = auto.fit_batch(tensor(stack), count=9, effort="oneshot", size=20)
    refitted = auto.refit(drawings, tensor(stack), colors=True)
    assert list(refitted) == gpu.refit(list(drawings), small, colors=True)
    assert (refitted.errors < drawings.errors).all()
    for each in (drawings[1:], refitted):
        pictures = each.render((28, 22))
        assert pictures.__dlpack_device__() == (2, 0) and pictures.shape == (len(each), 22, 28, 3)
        wanted = [np.asarray(drawing.render(0.5)) for drawing in each]
        assert abs(to_host(pictures).astype(int) - wanted).max() <= 2
        assert np.array_equal(np.from_dlpack(pictures, device="cpu"), to_host(pictures))
    assert refitted.errors == pytest.approx(
        [d.error_against(x) for d, x in zip(refitted, small, strict=True)], abs=0.02
    )
    assert isinstance(gpu.fit_batch(stack, count=1, effort="oneshot").render(), np.ndarray)
    floats = np.float32(stack / 255)
    floats[2, 0, 0] = np.nan
    with pytest.raises(strokewise.ImageError, match=r"images\[2\].*NaN"):
        gpu.fit_batch(tensor(floats), count=1, effort="oneshot")


def test_a_time_limit_stops_a_batch_between_launches(gpu, small):
    found = gpu.fit_many(small, "yield", effort="best", passes=10_000, timeout=1e-3)
    assert [type(each) for each in found] == [strokewise.TimedOut] * 3


@pytest.mark.parametrize("blend", ["over", "add"])
def test_a_large_image_is_fitted_in_a_batch_of_tiles(blend, gpu, photo, monkeypatch):
    monkeypatch.setattr("strokewise.fitting.settings.WHOLE_PIXELS", 6000)
    monkeypatch.setattr(large_fit, "SMALLEST_SIDE", 50)
    options = {"count": 200, "effort": "fast", "size": "full", "blend": blend}
    ours = [gpu.fit(tensor(photo), seed=seed, **options) for seed in range(3)]
    assert min(map(len, ours)) > 190
    wanted = np.mean([CPU.fit(photo, seed=seed, **options).error for seed in range(9)])
    assert np.mean([drawing.error for drawing in ours]) == pytest.approx(wanted, rel=0.04)


def test_a_drawing_can_be_continued(gpu, small):
    start = CPU.fit(small[0], count=8)
    drawing = gpu.fit(small[0], count=16, start=start, effort="fast")
    assert drawing[:8] == start and drawing.error < 0.95 * start.error


@pytest.mark.parametrize("side", [24, 270], ids=["small", "wide"])
def test_annealing_reorders_a_ground_under_its_detail(side, backend):
    detail = Command("circle", (12, 12, 5), (0, 0, 255), 1)
    ground = Command("rectangle", (3, 3, 21, 21), (255, 0, 0), 0.8)
    wanted, wrong = (
        Drawing.from_commands(c, side, side, (0, 0, 0))
        for c in ([ground, detail], [detail, ground])
    )
    start = FitStart(wrong, np.arange(2.0), np.zeros(2, bool), side / 2, np.inf)
    for batch in (kernels.Batch(), backend.new_batch()):
        batch.add(np.asarray(wanted.render()), start)
        batch.sweep(0, 0, 1e-6)
        (fitted,) = results(batch, [start], wrong.geometry.bases)
        assert fitted.drawing.geometry.names() == ["rectangle", "circle"]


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
    monkeypatch.setenv("LAUNCHER_BYTES", "1000000")  # About three of the twelve.
    assert list(engine.fit_many(images, count=5, effort="oneshot")) == wanted
    stack = tensor(np.stack(images))
    wanted = engine.fit_batch(stack, count=5, effort="oneshot")
    monkeypatch.setattr(gpu_backend.GpuBackend, "batch_images", 1)
    monkeypatch.setenv("LAUNCHER_BYTES", "400000")  # One at a time.
    assert strokewise.Engine("cuda", 6).fit_batch(stack, count=5, effort="oneshot") == wanted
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
        run_with_iobinding=lambda _, options: real.run_with_iobinding(binding, options),
    )
    monkeypatch.setattr(gpu_controller, "RUN_WINDOWS", 4)
    windows = np.random.default_rng(0).normal(size=(12, 4, 16, 16)).astype(np.float32)
    proposals = runner(cuda.native().Floats.upload(stream, windows), 9, backend.pool).download()
    assert proposals == pytest.approx(controller(windows)[0].ravel(), abs=0.02)


if not sanitized.FOLDER:

    @pytest.mark.parametrize("name", BASES)
    def test_a_controller_runs_wholly_in_the_cuda_provider(name):
        if gpu_controller.PROVIDER not in onnxruntime().get_available_providers():
            pytest.skip("onnxruntime-gpu is not installed")
        controller = choose(name).controller
        assert gpu_backend.controller_on(0, controller).provider == gpu_controller.PROVIDER
        strict = onnxruntime().SessionOptions()
        strict.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        path = controller.bundle.folder / "controller.onnx"
        onnxruntime().InferenceSession(
            path, strict, [gpu_controller.PROVIDER], enable_fallback=False
        )

    @pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="it is not installed")
    @pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
    def test_compute_sanitizer_is_clean(tool):
        tests = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "every_kernel or reorders"]
        subprocess.run(
            ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", *tests], check=True
        )
