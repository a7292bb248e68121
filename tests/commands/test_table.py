import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from strokewise.bases.descriptor import BUILT_IN, PATH
from strokewise.commands.table import Geometry, offsets_of

CORNER_COUNTS = st.lists(st.integers(1, 40), max_size=8)


def polygons(corner_counts):
    count, offsets = len(corner_counts), offsets_of(3 * np.array(corner_counts, int))
    zeros = np.zeros(count, np.int32)
    numbers = np.arange(offsets[-1], dtype=float)
    numbers[::3], numbers[offsets[:-1]] = 1, 0  # Lines, after a move.
    return Geometry((PATH,), zeros, zeros, offsets, numbers)


def rows(geometry):
    ends = geometry.offsets.tolist()
    return [
        (name, geometry.numbers[ends[row] : ends[row + 1]].tolist())
        for row, name in enumerate(geometry.names())
    ]


@given(CORNER_COUNTS, st.randoms())
def test_commands_of_any_length_are_joined_and_taken(corner_counts, random):
    one = np.zeros(1, np.int32)
    circle = Geometry((BUILT_IN["circle"],), one, one, offsets_of(np.array([3])), np.ones(3))
    parts = [polygons(corner_counts), circle, polygons([3])]
    joined, wanted = Geometry.joined(parts), [row for part in parts for row in rows(part)]
    assert rows(joined) == wanted and len(joined.bases) == 2
    order = random.sample(range(len(wanted)), random.randint(0, len(wanted)))
    assert rows(joined.take(np.array(order, int))) == [wanted[row] for row in order]


@given(CORNER_COUNTS)
def test_every_point_moves_and_every_command_is_in_one_group(corner_counts):
    geometry = polygons(corner_counts)
    assert (geometry.moved(5, -3).numbers - geometry.numbers).tolist() == [0, 5, -3] * sum(
        corner_counts
    )
    grouped = {
        row: ("path", numbers)
        for _, places, params in geometry.by_basis()
        for row, numbers in zip(places.tolist(), params.tolist(), strict=True)
    }
    assert grouped == dict(enumerate(rows(geometry)))
