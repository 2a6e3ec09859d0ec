"""A line or a row that gives a position is played from that position, or is refused for a true reason."""

import pytest

import gamesenv
from gamesenv.games import catalog
from tests.support import random_game

REVERSI = gamesenv.load("Reversi-8x8")
START = REVERSI.replay("d3 c3 c4 e3")
END = START.play("f5").play("f6")


def board_of(state):
    return "".join(state.text().split()[:-1])


def only_entry(form, game=REVERSI, **keywords):
    text = form.format(board=board_of(START), spaced=START.text(), end=board_of(END), typo="XQ" + board_of(START)[2:])
    (entry,) = gamesenv.read_records(text.encode(), game, **keywords)
    return entry


@pytest.mark.parametrize(
    "form",
    [
        "{board} X;f5f6",
        "{spaced} f5 f6",
        "{board} Black; f5 f6 % a remark",
        "{board} X,f5f6",
        "7,{board},X,f5f6,+12",
        "Ann\tf5f6\t{board} X",
        "position,moves\n{board} X,f5f6",
        'Moves;Start Position;Black\nf5 f6;"{spaced}";Ann',
        "id,puzzle,line\n1,{board}X,f5f6",
        "#,puzzle,moves\n#1,{board} X,f5f6",
        "board,to move,moves\n{board},black,f5f6",
        "final_board,start,moves\n{end} X,{board} X,f5f6",
        "position,moves\nd3c3c4e3,f5f6",
        "| position | moves |\n|---|---|\n| {board} X | f5f6 |",
        '[Board "{board} X"]\nf5 f6',
    ],
)
def test_moves_are_played_from_the_position_beside_them(form):
    entry = only_entry(form)
    assert (entry.error, entry.states[:1], entry.states[-1:]) == (None, [START], [END])


@pytest.mark.parametrize("column", ["line", 3])
def test_a_chosen_column_of_moves_is_played_from_the_position_too(column):
    assert only_entry("position,best,line\n{board} X,b2,f5f6", column=column).states[-1] == END


@pytest.mark.parametrize(
    "form",
    [
        "{board} X",
        "{board} X;",
        "{board} X; F5:-2; B2:+6;",
        "{board} X; F5:-2;",
        "{board} X; F5: -2.00; B2: +6.00; % f5 is best",
        "{board} X; Tamenori against Murakami, 1997",
        "{board} X -12",
        "40. {board} X",
        "Problem 3: {board} X; F5:-2; B2:+6;",
        "Problems, set 1\n{board} X; F5:-2; B2:+6;",
        "id,position,score\np1,{board} X,-2",
        "position,best move\n{board} X,f5",
        "position,moves\n{board} X,",
        "position,moves\n{board} X,F5:-2; B2:+6",
    ],
)
def test_a_problem_gives_its_position_and_no_moves(form):
    entry = only_entry(form)
    assert (entry.error, entry.states) == (None, [START])


@pytest.mark.parametrize(
    "form",
    [
        "position,moves\n3,{moves}",
        "position,moves\n1st,{moves}",
        "position,moves\n,{moves}",
        "position,moves\nstandard,{moves}",
        "position,moves\nd3c3,{moves}",
        "id,position\n1,{moves}",
        "board,start,moves\n8x8,2026-01-03T12:30:00Z,{moves}",
        "board,start,state,moves\nBoard 3,3 January 2026,NY,{moves}",
        "moves,final position\n{moves},{end} X",
        "moves,board\n{moves},{end}",
        "{moves},{end} X",
        "{moves} {{ after {board} X }}",
    ],
)
def test_a_column_that_is_no_start_leaves_the_game_as_it_is(form):
    entry = only_entry(form.replace("{moves}", "d3c3c4e3f5f6"))
    assert (entry.error, entry.states[:1], entry.states[-1:]) == (None, [REVERSI.new()], [END])


@pytest.mark.parametrize(
    ("form", "game", "cause"),
    [
        ("{board}", REVERSI, "then the mover"),
        ("{board}- X", REVERSI, "got 66 characters"),
        ("{board}Q X; f5", REVERSI, "got 'Q'"),
        ("{typo} X", REVERSI, "A position of"),
        ("{board} X", "Reversi-6x6", "36 cells"),
        ("{board} X; a1", REVERSI, "'a1' is not legal"),
        ("{board} X; f55", REVERSI, "'f55' is not a move"),
        ("--XXO---", REVERSI, "part of a board"),
        ("fen,moves\n8/8/8/3wb3/3bw3/8/8/8 b,f5f6", REVERSI, "A position of"),
        ("position,moves\n0 0 0 0 0 1 2 0 0 2 1 0 0 0 0 0,b1a1", "Reversi-4x4", "A position of"),
        ("position,moves\n0x810000000 0x1008000000,f5f6", REVERSI, "A position of"),
        ("position,moves\nTiger,f5f6", REVERSI, "A position of"),
        ("position,moves\n3,1 2", "Stones-21", "the start or a rank"),
        ("variant,moves\nAnti-Othello,f5f6", REVERSI, "whose rules"),
        ("centre,moves\n2,c1", "Tricolore-5x5", "centre '2'"),
        ("id,moves\n1,", REVERSI, "no moves"),
    ],
)
def test_a_refusal_names_its_true_cause(form, game, cause):
    assert cause in only_entry(form, game).error


@pytest.mark.parametrize("name", catalog.names())
def test_each_games_positions_are_read_from_lines_and_columns(name):
    game = gamesenv.load(name)
    for seed in range(4):
        states = random_game(game, seed)
        at = len(states) // 2
        position, moves = states[at].text(), states[-1].history[at : at + 2]
        texts = [f"id,position,moves\n1,{position},{' '.join(moves)}", f"position\tscore\n{position}\t-1"]
        if not moves[0].isdecimal():
            texts += [f"{position}; {' '.join(moves)}", position]
        for text, played in zip(texts, [moves, (), moves, ()], strict=False):
            (entry,) = gamesenv.read_records(text.encode(), game)
            if "?" not in position or not played:  # The text of a position does not tell a hidden disc.
                assert entry.error is None, text
                assert (entry.states[0].text(), entry.states[-1].history) == (position, played), text


def test_counting_positions_stand_under_a_heading():
    for text in ("position\n2 1", "start,mover,moves\n2,Blue,", "position,turn\n2,1"):
        assert [state.text() for state in only_entry(text, "Counting-30").states] == ["2 1"]
