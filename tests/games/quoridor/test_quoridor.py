import numpy as np
import pytest
from scipy.sparse import coo_array, csgraph

import gamesenv
from gamesenv.games.quoridor import board, rules
from tests.support import random_game

FOUR = gamesenv.load("Quoridor-5x5", players=4)


def steps(state):
    return sorted(move for move in state.legal_moves() if len(move) == 2)


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        ("c2 c3 / / 0 0 / 0", "b2 c1 c4 d2"),  # straight over
        ("c2 c3 / c3h / 0 0 / 0", "b2 b3 c1 d2 d3"),  # a wall behind
        ("c2 c3 / c3h b2v / 0 0 / 0", "c1 d2 d3"),  # and one beside
        ("c4 c5 / / 0 0 / 0", "b4 b5 c3 d4 d5"),  # the edge behind
        ("c2 c3 / c2h / 0 0 / 0", "b2 c1 d2"),  # a wall between
    ],
)
def test_jumps(position, expected):
    assert steps(gamesenv.load("Quoridor-5x5").position(position)) == expected.split()


def test_a_pawn_never_jumps_two():
    assert steps(FOUR.position("c2 c3 c4 d3 / / 0 0 0 0 / 0")) == ["b2", "b3", "c1", "d2"]


def test_a_boxed_in_pawn_passes_and_the_board_stays():
    state = FOUR.position("a1 a2 a3 e3 / a1v / 0 0 0 0 / 0")
    assert state.legal_moves() == ["pass"]
    assert state.play("pass").text() == "a1 a2 a3 e3 / a1v / 0 0 0 0 / 1 / 1"


def test_a_win_on_the_last_ply_is_a_win_and_anything_else_a_draw():
    state = gamesenv.load("Quoridor-3x3", max_plies=3).replay("b2 a3")
    assert state.play("b3").returns == (1, -1)
    assert (state.play("a2").done, state.play("a2").returns) == (True, (0, 0))


@pytest.mark.parametrize(
    ("name", "forward", "walls"),
    [
        ("Quoridor-9x9", ["e2", "e8"], ["a1h", "h8h"]),
        ("Quoridor-9x9-4p", ["e2", "b5", "e8", "h5"], ["a1h", "a8v", "h8h", "h1v"]),
    ],
)
def test_every_seat_sees_and_acts_from_its_own_side(name, forward, walls):
    game = gamesenv.load(name)
    assert [moves[13] for moves in game.moves] == forward
    assert [moves[81] for moves in game.moves] == walls
    state = game.replay([81] * game.num_players + [13] * game.num_players)
    for seat in range(game.num_players):
        assert np.array_equal(state.observation(seat), state.observation(0))


def test_observation_holds_pawns_walls_stocks_and_clock():
    planes = gamesenv.load("Quoridor-5x5", walls=4).position("b1 d4 / a2h c1v / 3 1 / 0 / 25").observation()
    assert [np.argwhere(plane).tolist() for plane in planes[:4]] == [[[0, 1]], [[3, 3]], [[1, 0]], [[0, 2]]]
    assert [set(plane.ravel()) for plane in planes[4:]] == [{0.75}, {0.25}, {0.25}]


def regions(layout, walls):
    """The number of parts into which walls cut the board, by SciPy's graph search."""
    cut = set()
    for file, rank, vertical in walls:
        cut |= {(file, rank + k, 1, 0) if vertical else (file + k, rank, 0, 1) for k in (0, 1)}
    links = [
        (rank * layout.width + file, (rank + up) * layout.width + file + right)
        for file in range(layout.width)
        for rank in range(layout.height)
        for right, up in ((1, 0), (0, 1))
        if file + right < layout.width and rank + up < layout.height and (file, rank, right, up) not in cut
    ]
    size = layout.width * layout.height
    return csgraph.connected_components(coo_array(([1] * len(links), np.transpose(links)), (size, size)))[0]


@pytest.mark.parametrize(("width", "height"), [(9, 9), (5, 5), (3, 7), (7, 3)])
def test_paths_are_searched_only_for_walls_that_cut_the_board(width, height):
    game, cutting = gamesenv.load("Quoridor-9x9", width=width, height=height), 0
    for state in (state for seed in range(4) for state in random_game(game, seed)[:25:4]):
        row, layout = state.row, game.layout(state.row)
        standing = row[rules.HORIZONTAL], row[rules.VERTICAL]
        free = [np.uint64(slots) for slots in board.free_slots(game.params, *standing)]
        closing, before = board.closing_slots(game.params, *standing, *free), regions(layout, layout.walls)
        for vertical, slot in ((v, slot) for v in (0, 1) for slot in range(64) if int(free[v]) >> slot & 1):
            cuts = regions(layout, [*layout.walls, (slot % 8, slot // 8, vertical)]) > before
            assert closing[vertical] >> slot & 1 == cuts
            cutting += cuts
    assert cutting > 10
