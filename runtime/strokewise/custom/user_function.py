"""What users' bases for images and for signals share: a function with named parameters."""

import json
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from strokewise.custom import compiled
from strokewise.custom.parameters import VARIANTS, ParameterGrid, Ranges
from strokewise.support import checks
from strokewise.support.errors import BasisError, reason
from strokewise.support.files import FilePath
from strokewise.support.limits import MAX_MASK_SIDE, MAX_VARIANTS

T = TypeVar("T")


class UserFunction:
    def __init__(
        self,
        function: Callable[..., Any] | None,
        params: Ranges | None,
        name: str | None,
        resolution: int,
        bundle: FilePath | None,
    ) -> None:
        self.name = str(name or getattr(function, "__name__", "basis"))
        self.function, self.bundle = function, bundle
        self.is_compiled = compiled.is_compiled(function)
        try:
            self.resolution = checks.named(
                ValueError, "resolution", checks.whole, resolution, 8, MAX_MASK_SIDE
            )
            self.grid = ParameterGrid(params or {}, VARIANTS if function else MAX_VARIANTS)
        except ValueError as error:
            raise BasisError(f"basis {self.name!r}: {error}") from None
        # The function may drive a device or a program, so it is never called twice at once.
        self._lock = threading.RLock()
        self._cache: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.grid)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}: {len(self)} variants>"

    def once(self, key: Any, make: Callable[[], T]) -> T:
        """Keeps what was drawn or prepared, so that later fits need not call the function."""
        with self._lock:
            if key not in self._cache:
                self._cache[key] = make()
            made: T = self._cache[key]
            return made

    def call(self, index: int, size: tuple[int, ...], check: Callable[[Any], T]) -> T:
        """The function's checked result for one variant."""
        function, params = self.function, self.grid[index]
        assert function is not None
        given: Any = params
        if self.is_compiled:
            given = np.array(tuple(params.values()) or (0,), compiled.record_type(list(params)))[()]
        return self.guarded(index, lambda: check(function(given, *size)))

    def guarded(self, index: int, call: Callable[[], T]) -> T:
        try:
            with self._lock:
                return call()
        except Exception as error:  # It is the user's code.
            kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
            params = json.dumps(self.grid[index], ensure_ascii=False)
            raise BasisError(
                f"basis {self.name!r} failed for {params}: {kind}{reason(error)}"
            ) from error


def checked_values(result: Any, shape: tuple[int, ...]) -> Any:
    values = np.asarray(result, np.float64)
    if values.shape != shape:
        raise ValueError(f"it returned the shape {values.shape}, not {shape}")
    if not np.isfinite(values).all():
        raise ValueError("it returned NaN or infinity")
    if not values.any():
        raise ValueError("it returned nothing but zeros")
    return values
