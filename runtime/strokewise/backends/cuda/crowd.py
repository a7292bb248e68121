"""The threads that hold memory on a GPU. One that has run out can wait for the others'."""

import threading
from collections.abc import Callable
from typing import TypeVar

from strokewise.backends.cuda import native

T = TypeVar("T")


class Crowd:
    def __init__(self) -> None:
        self._changed, self._running, self._successes = threading.Condition(), 0, 0
        self._mine, self._last_try = threading.local(), threading.Lock()

    def attempt(self, work: Callable[[], T]) -> list[T]:
        """Empty if memory ran out. The exception is dropped, since it holds on to that memory."""
        try:
            return [self._run(work)]
        except native().OutOfMemory:
            return []

    def patiently(self, work: Callable[[], T]) -> T:
        """Raises OutOfMemory only if there is too little for `work` alone."""
        if getattr(self._mine, "is_running", False):  # What it is a part of will be tried again.
            return work()
        while True:
            successes = self._successes
            if done := self.attempt(work):
                return done[0]
            if not self._others_succeed(successes):
                with self._last_try:  # Two that failed together may each have room alone.
                    return self._run(work)

    def _others_succeed(self, before: int) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: not self._running or self._successes > before)
            return self._successes > before

    def _run(self, work: Callable[[], T]) -> T:
        was_running, self._mine.is_running = getattr(self._mine, "is_running", False), True
        with self._changed:
            self._running += 1
        try:
            result = work()
            self._successes += 1
            return result
        finally:
            self._mine.is_running = was_running
            with self._changed:
                self._running -= 1
                self._changed.notify_all()


crowd = Crowd()
