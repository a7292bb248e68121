"""Named sets of options. docs/styles.md lists them."""

from collections.abc import Mapping
from typing import Any

_ON_PAPER = {"background": "white", "vignette": 0.06}
STYLES: dict[str, dict[str, Any]] = {
    "low-poly": {"bases": "facet", "count": 800, "alpha": 1, "extent": (0.02, 1.5), "variation": 8},
    "oil": {"bases": "brush", "count": 1400, "alpha": 1, "extent": (0.045, 0.2), "variation": 22},
    "crayon": {
        "bases": "wax",
        "count": 1100,
        "alpha": 1,
        "extent": (0.045, 0.22),
        "variation": 36,
        "lighten": 0.45,
        **_ON_PAPER,
    },
    "watercolor": {
        "bases": "wash",
        "count": 700,
        "alpha": 0.65,
        "extent": (0.035, 0.4),
        "variation": 30,
        "lighten": 0.6,
        **_ON_PAPER,
    },
}
_OVERRIDES = {
    "target_error": "count",
    "max_bytes": "count",
    "start": "background",
    "palette": "variation",
}


def with_style(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are given win, also over those that they would clash with."""
    style = dict(STYLES.get(str(given.get("style")), {}))
    for name, overridden in _OVERRIDES.items():
        if given.get(name) is not None:
            style.pop(overridden, None)
    return style | dict(given)
