"""The square boards and the groups of cells that the pattern layouts are built from."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from gamesenv.networks.boards import square_board, square_board_codes
from gamesenv.networks.cell_groups import SharedRows, all_contents, digit_weights, line, placements, rectangle


@pytest.mark.parametrize("planes_axis", [0, 2])
def test_a_square_board_is_found_with_its_planes_first_or_last(planes_axis):
    planes = np.zeros((2, 3, 3), np.float32)
    planes[0, 0, 1] = planes[1, 2, 0] = 1
    observation = np.moveaxis(planes, 0, planes_axis)
    flat = observation.reshape(1, -1)
    empty_cells = (planes.sum(axis=0) == 0).reshape(1, 9)
    assert square_board_codes(observation.shape, flat, empty_cells) == [0, 1, 2]
    assert square_board_codes(observation.shape, flat, np.ones((1, 9))) == []
    board = square_board(observation.shape, 9, [0, 1, 2])
    assert np.array_equal(flat[0, board.places], planes.reshape(2, 9))


@pytest.mark.parametrize(
    ("shape", "actions", "codes"),
    [((2, 3, 4), 12, [0, 1]), ((2, 3, 3), 11, [0, 1]), ((2, 3, 3), 9, [0]), ((2, 3, 3), 9, [0, 4]), ((9,), 9, [0, 1])],
)
def test_sizes_and_codes_that_do_not_fit_give_no_square_board(shape, actions, codes):
    assert square_board(shape, actions, codes) is None


def test_a_shape_is_placed_wherever_it_fits_and_does_not_wrap_round_an_edge():
    board = square_board((2, 4, 4), 16, [0, 1, 2])
    windows = sliding_window_view(np.arange(16).reshape(4, 4), (2, 3)).reshape(-1, 6)
    assert list(placements(board, rectangle(2, 3))) == windows.tolist()
    assert list(placements(board, line((1, -1), range(3)))) == [[2, 5, 8], [3, 6, 9], [6, 9, 12], [7, 10, 13]]


def test_the_weights_of_a_group_read_each_of_its_contents_as_its_row_number():
    weights = digit_weights([7, 2, 5], states=3)
    assert weights == {7: 1, 2: 3, 5: 9}
    assert (all_contents(3, states=3) @ list(weights.values())).tolist() == list(range(27))


def test_equal_keys_share_their_rows():
    rows = SharedRows(first_row=10)
    assert [rows.start_of(*request) for request in (("a", 3), ("b", 2), ("a", 3))] == [10, 13, 10]
    assert rows.end == 15
