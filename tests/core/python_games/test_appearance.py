"""How a game in Python is shown: its board, its marks, its buttons and its names."""

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.games import kit
from gamesenv.play.session import GameSession
from gamesenv.play.terminal import play
from tests.core.python_games.pieces import DrawnPawns, NamedPawns, Numbers, Pawns, cell_name
from tests.support import random_game
from tests.toys import loaded

AFTER_B2B3 = """\
5 O O O O O
4 O O O O O
3 . X . . .
2 X . X X X
1 X X X X X
  a b c d e"""


def variant(family, **members):
    return loaded(type("Variant", (family,), members))


def text_of(state):
    return state.game.diagram(state)


def clicks(state):
    """Return what a person clicks for each legal move: the cells, named by the drawn coordinates, or "button"."""
    picture = state.game.picture(state)
    texts = [shape for shape in picture.shapes if isinstance(shape, kit.Text) and not shape.piece]
    files = {round(text.x, 2): text.text for text in texts if text.y < 0.5}
    ranks = {round(text.y, 2): text.text for text in texts if text.x < 0.5}

    def cell(shape):
        return files[round(shape.x, 2)] + ranks[round(shape.y, 2)]

    def spots(mark):
        return (cell(picture.origins()[mark.origin]) if mark.origin else "") + cell(mark)

    return {mark.move: "button" if isinstance(mark, kit.Rect) else spots(mark) for mark in picture.marks()}


class Drops(gamesenv.PythonGame):
    """Discs drop into three columns of four cells until the board is full. A position is the columns played."""

    num_actions = 3
    observation_shape = (2, 4, 3)

    def start(self):
        return ()

    def mover(self, position):
        return len(position) % 2

    def legal_actions(self, position):
        return [column for column in range(3) if position.count(column) < 4]

    def play(self, position, action):
        return *position, action

    def returns(self, position):
        return (0, 0) if len(position) == 12 else None

    def owners(self, position):
        """The bottom row comes first."""
        cells = np.full((4, 3), -1)
        for ply, column in enumerate(position):
            cells[position[:ply].count(column), column] = ply % 2
        return cells

    def observe(self, position, seat):
        return self.planes(self.owners(position), seat, self.mover(position))

    def planes(self, cells, seat, mover):
        return np.array([cells == seat, cells == 1 - seat])


@pytest.mark.parametrize(("family", "colours"), [(Pawns, kit.SEAT_COLOURS), (NamedPawns, ("#fdfcf9", "#27303a"))])
def test_a_grid_is_drawn_from_one_side_and_each_mark_lies_where_its_move_goes(family, colours):
    game = loaded(family)
    assert text_of(game.new().play("b2-b3")).startswith(AFTER_B2B3)
    for state in random_game(game, 0) + random_game(game, 1):
        ends = (Pawns().ends(action, state.mover) for action in state.legal_actions())
        assert clicks(state) == dict(zip(state.legal_moves(), ("".join(map(cell_name, e)) for e in ends), strict=True))
        pieces = {shape.piece: shape.fill for shape in reversed(game.picture(state).shapes) if shape.piece}
        assert pieces == {cell_name(cell): colours[seat] for cell, seat in enumerate(state.position[:-1]) if seat >= 0}


def test_ranks_are_numbered_from_the_top_if_the_names_of_the_moves_do_so():
    game = variant(NamedPawns, board=lambda self, position: np.reshape(position[:-1], (5, 5)))
    state = game.replay("b2b3")
    assert text_of(state).splitlines()[:3] == ["1 X X X X X", "2 X . X X X", "3 . X . . ."]
    assert all(move == cells for move, cells in clicks(state).items())


def test_names_that_do_not_fit_the_board_place_no_marks_and_no_coordinates():
    game = variant(NamedPawns, name_moves=lambda self, seat: NamedPawns.name_moves(self, 0))
    state = game.replay("b2b3")
    assert text_of(state).splitlines()[2] == ". X . . ."
    assert {mark.move: mark.origin for mark in game.picture(state).marks()}["a2a3"] == "e4"


@pytest.mark.parametrize(
    ("shape", "planes"),
    [
        ((2, 4, 3), Drops.planes),
        ((2, 4, 3), lambda self, cells, seat, mover: Drops.planes(self, cells[::-1], seat, mover)),
        ((4, 3, 2), lambda self, cells, seat, mover: np.dstack([cells == seat, cells == 1 - seat])),
        ((4, 4, 3), lambda self, cells, seat, mover: [cells < 0, cells == 1 - seat, cells == seat, cells < 9]),
        ((4, 4, 3), lambda self, cells, seat, mover: [cells > 9, cells == seat, cells == 1 - seat, cells < 0]),
    ],
    ids=["bottom row first", "top row first", "planes last", "empty and constant planes", "an unused plane"],
)
def test_an_observation_of_planes_is_drawn_the_right_way_up_with_the_right_owners(shape, planes):
    state = variant(Drops, observation_shape=shape, planes=planes).replay([0, 0, 2])
    assert text_of(state).splitlines()[:4] == ["4 . . .", "3 . . .", "2 O . .", "1 X . X"]
    assert clicks(state) == {"0": "a3", "1": "b1", "2": "c2"}


def test_planes_that_swap_with_the_mover_are_printed_and_not_given_owners():
    game = variant(Drops, planes=lambda self, cells, seat, mover: np.array([cells == mover, cells == 1 - mover]))
    state = game.replay([0])
    assert text_of(state).splitlines()[1:3] == ["Plane 0    Plane 1", ". . .      # . ."]
    assert [type(mark) for mark in game.picture(state).marks()] == [kit.Rect] * 3


def test_labels_holes_and_notes_are_shown_and_other_moves_get_buttons():
    names = ("a1b1", "a1a2q", "a1a2r", "pass")
    game = variant(
        Numbers,
        OPTIONS=(),
        __init__=lambda self: None,
        num_actions=4,
        move_names=names,
        describe_position=lambda self, position: "Die: 4",
        board=lambda self, position: [
            [(0, "Q") if {1, 2} & set(position) else None, " ", "7"],
            [-1 if {0, 1, 2} & set(position) else (0, "K"), (0, "K") if 0 in position else ".", (1, 3)],
        ],
    )
    state = game.new()
    assert text_of(state) == "2 .     7\n1 XK .  O3\n  a  b  c\nRed (X)  Blue (O)\nDie: 4"
    assert clicks(state) == {"a1b1": "a1b1", "a1a2q": "button", "a1a2r": "button", "pass": "button"}
    assert state.play("a1-a2=Q").history == ("a1a2q",)


@pytest.mark.parametrize("actions", [2, 63, 64, 362, 700])
def test_any_number_of_buttons_keeps_a_size_that_a_finger_can_hit(actions):
    game = loaded(Numbers, actions=actions)
    picture = game.picture(game.new())
    assert sorted(int(mark.move) for mark in picture.marks()) == list(range(actions))
    assert picture.height < picture.width
    for box in [*picture.marks(), *picture.origins().values()]:
        assert min(box.width, box.height) * 390 / picture.width > 24
        assert box.x + box.width < picture.width
        assert box.y + box.height < picture.height


def test_a_diagram_that_grows_is_shrunk_and_not_cut():
    game = variant(Drops, diagram=lambda self, position: "\n".join(["#" * 9 * len(position)] * (1 + len(position))))
    first, last = (game.picture(game.replay(moves)) for moves in ([], [0, 1, 2, 0]))
    letters = [shape for shape in last.shapes if getattr(shape, "text", "") == "#"]
    assert (len(letters), last.width, last.height) == (5 * 36, first.width, first.height)
    assert max(letter.x for letter in letters) < last.width


def test_a_frame_leaves_out_the_targets_of_pieces_and_a_finished_game_has_no_marks():
    def has_green(game):
        return (gamesenv.picture(game.new()) == (0, 255, 0)).all(axis=2).any()

    game = loaded(DrawnPawns)
    assert (has_green(game), has_green(variant(DrawnPawns, has_origins=False))) == (False, True)
    assert game.picture(game.new().forfeit()).marks() == []


def test_names_and_descriptions_reach_the_person():
    game = variant(NamedPawns, describe_rules=lambda self: "Reach the\n far side.")
    session = GameSession(game, [None, None], "b2b3 c4c3 a2a3 c3d2 e2e3")
    with pytest.raises(GamesenvError, match=r"'c4c3' cannot be played\. Your pawn is not there"):
        session.play_label("c4-c3")
    session.play_label("D2xE1")
    assert (session.state.status(), game.describe_ending(session.state)) == ("Black wins", "Black broke through.")
    assert (game.describe_rules(), game.describe_ending(game.new().forfeit())) == ("Reach the far side.", "")


def test_numbered_moves_are_shown_and_typed_by_their_cells_in_the_terminal():
    session = GameSession(loaded(Pawns), [None, None])
    typed = iter(["b2-b4", "b2-b3", "16", "quit"])
    said = []
    play(session, None, lambda prompt: next(typed), said.append, memory=False)
    assert session.state.history == ("19", "16")  # b2 is cell 6, and 3 * 6 + 1 is straight ahead.
    assert "'b2-b4' is not legal here. Legal moves: a2a3 a2b3" in " ".join(said)
    assert {"Red played b2b3.", "Blue played e4e3."} <= set(said)


def test_a_helper_or_an_attribute_that_is_called_board_is_not_drawn():
    for board in (np.zeros(3), lambda self, position, seat: None):
        assert text_of(variant(Pawns, board=board).replay("b2b3")).startswith(AFTER_B2B3)


@pytest.mark.parametrize(
    ("member", "value", "message"),
    [
        ("board", lambda self, position: position, "board must give a 2-D array"),
        ("board", lambda self, position: [[0, 1], [0]], "board must give a 2-D array"),
        ("board", lambda self, position: [[0, 2]], "board gave 2 for a cell"),
        ("board", lambda self, position: [[0.5, 1]], "board gave 0.5 for a cell"),
        ("board", lambda self, position: [[-1]] * (1 + len(position)), "board must keep its size"),
        ("board", lambda self, position: np.choose(self.owners(position) + 1, [0, 1, -1]), "the wrong owners"),
        ("picture", lambda self, position: [], "picture must give a gamesenv.games.kit.Picture"),
        ("picture", lambda self, position: kit.Picture(1, 1, ("x",)), "picture must give shapes"),
        ("picture", lambda self, position: kit.Picture(1, 1, (kit.Circle(0, 0, 1, None, move=0),)), "picture must"),
        ("diagram", lambda self, position: None, "diagram must give a string"),
        ("describe_position", lambda self, position: 4, "describe_position must give a string"),
        ("name_moves", lambda self, seat: ["a", "b"], "name_moves must give 3 strings"),
        ("name_moves", lambda self, seat: ["a", "b", "a"], "name_moves must name each action differently"),
        ("move_names", ("a", "b", "b2-b3"), "move_names must give names in lower case and digits"),
        ("seat_names", ("Alone",), "seat_names must give 2 strings"),
    ],
)
def test_a_bad_answer_names_its_member(member, value, message):
    with pytest.raises(GamesenvError, match=message):
        gamesenv.picture(variant(Drops, **{member: value}).new())
