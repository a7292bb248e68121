"""Progress, and stopping early."""

import threading
from collections.abc import Callable

from strokewise.errors import Cancelled

ProgressCallback = Callable[[float], bool | None]


class Monitor:
    """Shared by all the threads of one call, which check it between steps of the work."""

    def __init__(self, callback: ProgressCallback | None = None) -> None:
        self._callback = callback
        self._lock = threading.Lock()
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True

    def check(self, _done: float = 0) -> None:
        if self._stopped:
            raise Cancelled("the work was cancelled")

    def report(self, done: float) -> None:
        """`done` runs from 0 to 1."""
        if self._callback:
            with self._lock:
                if not self._stopped and self._callback(done) is False:
                    self.stop()
        self.check()
