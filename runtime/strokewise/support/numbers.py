"""Numbers as the shortest text that reads back the same."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def plain(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")  # Adding zero turns -0.0 into 0.0.


def terse(value: float) -> str:
    """With no zero before the point, which SVG allows and JSON does not."""
    text = plain(round(value, 6))  # Rounding hides the noise of the arithmetic that made it.
    return text.replace("0.", ".", 1) if text.startswith(("0.", "-0.")) else text


class Spelling(dict[Any, str]):
    """Remembers the text of each value. Rounded numbers repeat, and spelling one is slow."""

    MOST = 1 << 16  # It bounds the memory.

    def __init__(self, spell: Callable[[Any], str]) -> None:
        self._spell = spell

    def __missing__(self, value: Any) -> str:
        if len(self) >= self.MOST:
            self.clear()
        self[value] = text = self._spell(value)
        return text

    def columns(self, table: NDArray[Any]) -> list[Iterable[str]]:
        return [map(self.__getitem__, column) for column in table.T.tolist()]


PLAIN, TERSE = Spelling(plain), Spelling(terse)


def filled(template: str, columns: Iterable[Iterable[str]]) -> list[str]:
    return list(map(template.__mod__, zip(*columns, strict=True)))


def in_order(count: int, groups: Iterable[tuple[NDArray[np.intp], list[str]]]) -> list[str]:
    """Puts texts that were made a basis at a time back in the order of the commands."""
    texts = np.empty(count, object)
    for rows, group in groups:
        texts[rows] = group
    return list(texts.tolist())
