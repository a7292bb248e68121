"""A progress bar that appears only on a terminal, and only once the work has proved long."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from strokewise.support.monitor import ProgressCallback

DELAY_SECONDS = 0.5  # For shorter work, a bar would only flicker.


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[ProgressCallback | None]:
    start = time.monotonic()
    bar: Any = None

    def show(done: float) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - start > DELAY_SECONDS:
            from tqdm import tqdm  # Late, because it takes longer to import than most fits take.

            layout = "{l_bar}{bar}| {remaining} left"
            bar = tqdm(desc=label, total=1, initial=done, leave=False, bar_format=layout)
        if bar is not None:
            bar.update(done - bar.n)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if bar is not None:
            bar.close()
