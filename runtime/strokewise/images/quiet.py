"""Keeps the decoders' remarks from users: a file either gives its pixels or raises."""

import contextlib
import logging
import os
import threading
import warnings
from typing import Any

_LOGGERS = [logging.getLogger(name) for name in ("imagecodecs", "tifffile")]


class _Readers:
    """The threads that are reading. Only they are silenced, which `catch_warnings` cannot do."""

    def __init__(self) -> None:
        self._threads: list[int] = []
        self._lock = threading.Lock()
        self._rule: Any = ("ignore", None, Warning, self, 0)
        self._rules: Any = []

    def match(self, _module: str) -> bool:
        """`warnings` calls this as it would a pattern's."""
        return threading.get_ident() in self._threads

    def filter(self, _record: logging.LogRecord) -> bool:
        return threading.get_ident() not in self._threads

    def __enter__(self) -> None:
        with self._lock:
            if not self._threads:
                self._rules = warnings.filters
                self._rules.insert(0, self._rule)
                for logger in _LOGGERS:
                    logger.addFilter(self)
            self._threads.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._threads.remove(threading.get_ident())
            if not self._threads:
                with contextlib.suppress(ValueError):  # The program may have reset them.
                    self._rules.remove(self._rule)
                for logger in _LOGGERS:
                    logger.removeFilter(self)


quietly = _Readers()
if hasattr(os, "register_at_fork"):  # Another thread may hold the lock at that moment.
    os.register_at_fork(after_in_child=quietly.__init__)  # type: ignore[misc]
