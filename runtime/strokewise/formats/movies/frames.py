"""What the writers of movies are given."""

from fractions import Fraction
from typing import Any, NamedTuple, Protocol

from strokewise.commands.display_list import DisplayList
from strokewise.support.pixels import Size


class Frame(NamedTuple):
    drawing: DisplayList
    start: Fraction  # In seconds.
    end: Fraction


class Sound(Protocol):
    def add_to(self, container: Any) -> None:
        """Adds its streams to PyAV's output."""

    def copy_until(self, seconds: float) -> None: ...


class Movie(NamedTuple):
    size: Size
    tick: Fraction = Fraction(1, 1000)  # Every time is a whole number of these.
    rate: Fraction = Fraction(25)  # The usual frames a second, as a hint.
    plays: int = 0  # For GIF and WebP. Zero is without end.
    is_full_range: bool = False
    sound: Sound | None = None
    threads: int = 0  # Zero is as many as suit the machine.
