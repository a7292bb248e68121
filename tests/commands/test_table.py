import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from strokewise.bases.descriptor import BUILT_IN, Descriptor
from strokewise.commands.table import Geometry, offsets_of

POLYGON = Descriptor("polygon", "xy", number=99)
CORNER_COUNTS = st.lists(st.integers(1, 40), max_size=8)


def polygons(corner_counts):
    count, offsets = len(corner_counts), offsets_of(2 * np.array(corner_counts, int))
    zeros = np.zeros(count, np.int32)
    return Geometry((POLYGON,), zeros, zeros, offsets, np.arange(offsets[-1], dtype=float))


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
    assert (geometry.moved(5, -3).numbers - geometry.numbers).tolist() == [5, -3] * sum(
        corner_counts
    )
    grouped = {
        row: ("polygon", numbers)
        for _, places, params in geometry.by_basis()
        for row, numbers in zip(places.tolist(), params.tolist(), strict=True)
    }
    assert grouped == dict(enumerate(rows(geometry)))
