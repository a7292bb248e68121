"""The share of a call's time that each stage takes, on the calling thread."""

import sys
import time
from collections import Counter

# A stage runs from the entry of one of these files or folders until it returns or enters another.
STAGES = {
    "read": ("strokewise/images/", "formats/loading.py"),
    "controller": ("networks/bundle.py", "cuda/controller.py"),
    "passes": ("/passes.py", "large/fit.py"),
    "extract": ("fitting/extraction.py", "fitting/direct.py"),
    "refit": ("fitting/refit.py",),
    "render": ("backends/render.py",),
    "write": ("strokewise/formats/",),
}


def shares(work):
    stage_of, stack, seconds, last = {}, [(None, "other")], Counter(), time.perf_counter()

    def watch(frame, event, _):
        nonlocal last
        if event == "call":
            file = frame.f_code.co_filename
            if file not in stage_of:
                stage_of[file] = next(
                    (s for s, parts in STAGES.items() if any(p in file for p in parts)), None
                )
            if stage_of[file] in (None, stack[-1][1]):
                return
        elif event != "return" or frame is not stack[-1][0]:
            return
        now = time.perf_counter()
        seconds[stack[-1][1]] += now - last
        last = now
        stack.append((frame, stage_of[file])) if event == "call" else stack.pop()

    sys.setprofile(watch)
    try:
        work()
    finally:
        sys.setprofile(None)
    seconds["other"] += time.perf_counter() - last
    return {name: seconds[name] / seconds.total() for name in (*STAGES, "other")}
