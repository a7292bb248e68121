import numpy as np
import pytest
from skimage import data

import strokewise
from strokewise.fitting.large import quotas
from strokewise.fitting.large.tiles import phases
from strokewise.fitting.settings import WHOLE_COMMANDS
from strokewise.images.target import Target


def test_commands_go_to_the_tile_whose_last_ones_gained_most():
    level = Target(np.zeros((200, 300, 3), np.uint8), (600, 400))
    tiles = [tile for group in phases(level, 100, 12) for tile in group]
    boxes = np.repeat([tile.in_drawing(tile.core) for tile in tiles], 10, axis=0)
    for hungry in range(len(tiles)):
        gains = np.tile(np.geomspace(1, 100, 10), (len(tiles), 1))
        gains[hungry] *= 50
        shares = quotas.shared(20, quotas.by_gain(tiles, boxes, gains.ravel(), len(boxes) + 20))
        assert sum(shares) == 20 and shares[hungry] > 12


@pytest.mark.parametrize("effort", ["oneshot", "fast", "normal"])
def test_the_error_does_not_step_up_where_tiles_begin(effort):
    photo = data.coffee()
    whole, tiled = (strokewise.fit(photo, count=WHOLE_COMMANDS + n, effort=effort) for n in (0, 1))
    assert tiled.error < 1.015 * whole.error
