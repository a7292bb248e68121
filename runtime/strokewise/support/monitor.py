"""Progress, and stopping early."""

import copy
import math
import threading
import time
from collections.abc import Callable

from strokewise.support.errors import Cancelled, TimedOut

ProgressCallback = Callable[[float], bool | None]


class Monitor:
    """Shared by all the threads of one call, which check it between steps of the work."""

    def __init__(self, callback: ProgressCallback | None = None) -> None:
        self._callback = callback
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._first, self._share = 0.0, 1.0
        self._seconds = self._deadline = math.inf

    def part(self, first: float, last: float) -> "Monitor":
        """For a part of the work, whose 0 to 1 is this one's `first` to `last`."""
        part = copy.copy(self)
        part._first, part._share = self._first + self._share * first, self._share * (last - first)
        return part

    def limited(self, seconds: float | None) -> "Monitor":
        if seconds is None:
            return self
        limited = copy.copy(self)
        limited._seconds, limited._deadline = seconds, time.monotonic() + seconds
        return limited

    def stop(self) -> None:
        self._stopped.set()

    def check(self, _done: float = 0) -> None:
        if self._stopped.is_set():
            raise Cancelled("the work was cancelled")
        if time.monotonic() > self._deadline:
            raise TimedOut.after(self._seconds)

    def report(self, done: float) -> None:
        """`done` runs from 0 to 1."""
        if self._callback:
            done = self._first + self._share * done
            with self._lock:
                if not self._stopped.is_set() and self._callback(done) is False:
                    self.stop()
        self.check()
