"""Model bundles: a folder with a generator, a controller and a description. Never any code."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.support.errors import BundleError, reason
from strokewise.support.files import read_bytes
from strokewise.support.limits import MAX_BUNDLE_FILE_BYTES

FORMAT = "strokewise.bundle"
VERSION = 1
DESCRIPTION = "bundle.json"
GENERATOR, CONTROLLER = "generator.onnx", "controller.onnx"
SHIPPED = Path(__file__).parents[1] / "models"


def onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # Late, because rendering and `--help` should not wait for it.

    return onnxruntime


class Network:
    """An ONNX model with one input. It runs on the calling thread, and many may call at once."""

    def __init__(self, bundle: "Bundle", name: str) -> None:
        self.bundle, self._name = bundle, name
        self._session = bundle.session(name, ["CPUExecutionProvider"])
        if len(inputs := self._session.get_inputs()) != 1:
            raise bundle.damaged(f"{name} must have one input")
        self._input, self._outputs = inputs[0].name, [n.name for n in self._session.get_outputs()]

    def __call__(self, batch: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        try:
            return list(self._session.run(self._outputs, {self._input: batch}))
        except Exception as error:  # ONNX Runtime's exceptions share no other base.
            raise self.failed(reason(error)) from error

    def failed(self, cause: str) -> BundleError:
        return self.bundle.damaged(f"{self._name} failed: {cause}")


class Bundle:
    """Reads a bundle, and checks each file against its checksum."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.description: dict[str, Any] = json.loads(self._read(DESCRIPTION))
            if self.description["format"] != FORMAT:
                raise self.damaged(f"its format is not {FORMAT}")
            if (version := self.description["version"]) != VERSION:
                raise self.damaged(f"it has version {version!r}, and this release reads {VERSION}")
            self._models = {name: self._read(name) for name in (GENERATOR, CONTROLLER)}
            for name, model in self._models.items():
                if checksum(model) != self.description["sha256"][name]:
                    raise self.damaged(f"{name} does not match its checksum")
        except BundleError:
            raise
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise self.damaged(f"{DESCRIPTION} is damaged ({reason(error)})") from error

    def session(self, name: str, providers: list[Any]) -> Any:
        settings = onnxruntime().SessionOptions()
        settings.intra_op_num_threads = 1
        settings.log_severity_level = 4  # Failures are raised, so they need not be printed too.
        settings.enable_mem_pattern = False  # It would store a plan for every size of batch.
        try:
            model = self._models[name]
            return onnxruntime().InferenceSession(model, settings, providers, enable_fallback=False)
        except Exception as error:  # ONNX Runtime's exceptions share no other base.
            raise self.damaged(f"{name} is not a usable model ({reason(error)})") from error

    def require_input(self, *layouts: dict[str, Any]) -> None:
        if self.description.get("input") not in layouts:
            raise self.damaged("its controller takes an input that this release cannot make")

    def damaged(self, cause: str) -> BundleError:
        return BundleError(f"cannot use the bundle {str(self.folder)!r}: {cause}")

    def _read(self, name: str) -> bytes:
        try:
            return read_bytes(self.folder / name, MAX_BUNDLE_FILE_BYTES)
        except (OSError, ValueError) as error:
            raise self.damaged(f"{name}: {reason(error)}") from error


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def revision(folder: Path) -> tuple[tuple[int, int, int], ...]:
    """Changes when a bundle's files do, so that one that was trained again is loaded again."""
    paths = (folder / name for name in (DESCRIPTION, GENERATOR, CONTROLLER))
    stats = (path.stat() for path in paths if os.path.isfile(path))
    return tuple((stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats)
