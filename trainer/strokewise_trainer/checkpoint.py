"""Saves a run's state, so that running the same command again goes on from there."""

import io
from pathlib import Path
from typing import Any

import torch

from strokewise.support.errors import BundleError, reason
from strokewise.support.files import write_atomically


class Checkpoint:
    """`run` is what must be the same for a saved state to be resumed."""

    def __init__(self, path: Path, run: str) -> None:
        self.path = path
        self._run = run
        self.stages: dict[str, Any] = {}
        if not path.exists():
            return
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
            saved_run, self.stages = saved["run"], saved["stages"]
        except Exception as error:  # torch raises many types for a damaged file.
            raise self._refusal(f"it is damaged ({reason(error)[:80]})") from error
        if saved_run != run:
            raise self._refusal("it is from a run with another basis, other images or settings")

    def save(self, stage: str, state: dict[str, Any]) -> None:
        self.stages[stage] = state
        data = io.BytesIO()
        torch.save({"run": self._run, "stages": self.stages}, data)
        write_atomically({self.path: data.getvalue()})

    def _refusal(self, cause: str) -> BundleError:
        return BundleError(
            f"cannot resume from {str(self.path)!r}: {cause}; delete it to start over"
        )
