import os
import signal
import subprocess
import sys
import time
from functools import cache

import numpy as np
import pytest

import gamesenv
from gamesenv import SolverLimitError, solve
from gamesenv.core.system import workers
from gamesenv.search.exact.graph import expansion
from gamesenv.search.exact.solver import Solver
from tests.support import FEINSTEIN, outside_data, random_game


@pytest.mark.parametrize(
    ("name", "options", "value", "score"),
    [
        ("Counting-30", {}, 1, None),
        ("Counting-30", {"target": 31}, 1, None),
        ("Counting-30", {"target": 29}, -1, None),
        ("Stones-21", {}, -1, None),
        ("Reversi-4x4", {}, -1, -10),
        ("Tricolore-5x5", {"backs": "open", "centre": 0}, 1, 1),
        ("Tricolore-5x5", {"backs": "open", "centre": 1}, -1, -2),
    ],
)
def test_known_values(name, options, value, score):
    solution = solve(gamesenv.load(name, **options).new())
    assert (solution.value, solution.score, solution.seat_values) == (value, score, (value, -value))


def test_counting_is_won_by_stopping_on_4n_plus_1():
    for count in range(29):
        solution = solve(gamesenv.load("Counting-30").position(f"{count} 0"))
        expected = (-1, ["1", "2", "3"]) if count % 4 == 1 else (1, [str((1 - count) % 4)])
        assert (solution.value, solution.best_moves) == expected


def test_any_two_can_make_the_third_lose():
    game = gamesenv.load("Counting-30-3p")
    assert solve(game.new()).seat_values == (-1, -1, -1)
    assert solve(game.position("28 0")).seat_values == (0.5, -1, 0.5)


@pytest.mark.parametrize("centre", [None, 0, 1])
def test_the_hidden_centre_is_chance(centre):
    state = gamesenv.load("Tricolore-5x5", centre=centre).new()
    assert (solve(state).value, solve(state).best_moves) == (0, ["d1", "e2"])
    values = Solver(state.game).move_values([state])[0]
    assert values == {state.action(m): v for m, v in {"c1": -0.5, "d1": 0, "e2": 0, "e3": -0.5}.items()}


@pytest.mark.parametrize(
    ("name", "line", "first", "score"),
    [("Reversi-4x4", "b1 a1 a2 c1 d4 a3 d1 b4 a4 c4", 0, -10), ("Reversi-6x6", FEINSTEIN, 12, -4)],
)
def test_the_published_line_holds_its_value(name, line, first, score):
    moves = line.split()
    for ply in range(first, len(moves) + 1):
        state = gamesenv.load(name).replay(moves[:ply])
        solution = solve(state)
        assert solution.score == (-score if state.mover else score)
        assert state.done or solution.best_moves == ["pass"] or moves[ply] in solution.best_moves


@pytest.mark.parametrize("index", [*range(19), *(pytest.param(i, marks=pytest.mark.slow) for i in range(19, 24))])
def test_fforum_problem(index):
    line = outside_data("ffo.txt")[index]
    scores = {part.split(":")[0].strip().lower(): int(part.split(":")[1]) for part in line.split(";")[1:-1]}
    solution = solve(gamesenv.load("Reversi-8x8").position(line))
    assert solution.score == max(scores.values())
    assert set(solution.best_moves) == {move for move, score in scores.items() if score == solution.score}


@pytest.mark.slow
def test_fforum_39_which_ends_in_a_wipe_out():
    (line,) = outside_data("ffo-39.txt")
    solution = solve(gamesenv.load("Reversi-8x8").position(line))
    assert solution.score == 64
    assert set(solution.best_moves) == {"a8", "b1", "g1", "g5", "g6", "c8", "h3", "e8", "h4"}


@pytest.mark.parametrize(("name", "empties"), [("Reversi-6x6", 9), ("Reversi-8x8", 9), ("Tricolore-6x6", 6)])
def test_alphabeta_agrees_with_trying_every_line(name, empties):
    game, tried = gamesenv.load(name), 0
    for seed in range(400):
        late = [s for s in random_game(game, seed) if s.text().count("-") == empties and not s.done]
        if not late:
            continue
        whole = expansion.build(game, game.stack(late[:1]), 10**6, workers.new_stop())
        edges = whole.edges(0)
        outcomes = dict(zip(whole.actions[edges].tolist(), whole.best_play().edges[edges], strict=True))
        solution, best = solve(late[0]), max(score for _, score in outcomes.values())
        assert solution.score == best
        assert [late[0].action(m) for m in solution.best_moves] == sorted(a for a in outcomes if outcomes[a][1] == best)
        assert Solver(game).move_values(late[:1]) == [{action: value for action, (value, _) in outcomes.items()}]
        if (tried := tried + 1) == 15:
            break
    assert tried == 15


@pytest.mark.parametrize(
    ("board", "walls"),
    [
        *((board, walls) for board in ("3x3", "5x3", "3x5") for walls in range(6)),
        *(("5x5", walls) for walls in range(3)),
        pytest.param("5x5", 3, marks=pytest.mark.slow),
    ],
)
def test_solved_quoridor_boards(board, walls):
    winners = {line.split()[0]: line.split()[1:] for line in outside_data("quoridor-solved.txt")}
    game = gamesenv.load("Quoridor-5x5", width=int(board[0]), height=int(board[2]), walls=walls)
    assert solve(game.new()).value == {"1": 1, "2": -1}[winners[board][walls]]


def test_quoridor_3x5_is_a_first_player_win_with_exactly_three_walls():
    values = [solve(gamesenv.load("Quoridor-3x3", height=5, walls=walls).new()).value for walls in range(6)]
    assert values == [-1, -1, -1, 1, -1, -1]


@cache
def by_rounds(width, height, walls):
    """Each position's (value, plies), found by plain rounds of backward induction over `State.play`."""
    game = gamesenv.load("Quoridor-5x5", width=width, height=height, walls=walls)
    states, children, frontier = {}, {}, [game.new()]
    while frontier:
        state = frontier.pop()
        key = state.text().rpartition("/")[0]
        if key not in states:
            states[key] = state = game.position(key)
            after = [state.play(action) for action in state.legal_actions()]
            children[key] = [child.text().rpartition("/")[0] for child in after]
            frontier += after
    known = {key: (-1, 0) for key, state in states.items() if state.done}
    for plies in range(1, 100):
        for key, after in [
            (k, [known.get(child, (0, 0))[0] for child in children[k]]) for k in states if k not in known
        ]:
            if -1 in after or set(after) == {1}:
                known[key] = (1 if -1 in after else -1, plies)
    return {state: known.get(key, (0, None)) for key, state in states.items() if not state.done}


@pytest.mark.parametrize("size", [(3, 3, 2), (3, 4, 1), pytest.param((5, 3, 1), marks=pytest.mark.slow)])
def test_the_tablebase_agrees_with_plain_backward_induction(size):
    expected = by_rounds(*size)
    assert len(expected) > 2000
    assert {state: (solve(state).value, solve(state).plies) for state in expected} == expected


def test_dropping_deep_layers_changes_no_answer():
    game = gamesenv.load("Quoridor-5x5", width=3, walls=3)
    tight = Solver(game, gigabytes=0.00105)  # All seven layers take 1.5 MB; the largest two take 1.0.
    states = [state for seed in range(10) for state in random_game(game, seed)[:12]]
    assert [tight.solve(state) for state in states] == [solve(state) for state in states]


@pytest.mark.parametrize("max_plies", range(1, 9))
def test_quoridor_with_a_limit_on_plies_agrees_with_trying_every_line(max_plies):
    @cache
    def value(state):
        return (
            state.returns[0]
            if state.done
            else (max, min)[state.mover](map(value, map(state.play, state.legal_actions())))
        )

    game = gamesenv.load("Quoridor-3x3", max_plies=max_plies)
    for state in (state for seed in range(5) for state in random_game(game, seed)):
        assert solve(state).seat_values[0] == value(state)


@pytest.mark.parametrize(
    ("name", "limits", "message"),
    [
        ("Reversi-8x8", {"seconds": 0.2}, "limit of 0.2 seconds"),
        ("Quoridor-5x5", {"seconds": 0.1}, "limit of 0.1 seconds"),
        ("Quoridor-9x9", {}, "limit of 2 GB"),
        ("Quoridor-9x9-4p", {"gigabytes": 0.05}, "limit of 0.05 GB"),
    ],
)
def test_past_a_limit_it_stops_and_says_which(name, limits, message):
    with pytest.raises(SolverLimitError, match=message):
        solve(gamesenv.load(name).new(), **limits)


def test_a_search_that_ran_out_of_time_leaves_no_wrong_entry():
    game = gamesenv.load("Reversi-6x6")
    state, solver = game.replay(FEINSTEIN.split()[:10]), Solver(game, seconds=0.05)
    for _ in range(3):
        with pytest.raises(SolverLimitError):
            solver.solve(game.replay(FEINSTEIN.split()[:2]))
    solver.seconds = 200
    assert solver.solve(state).score == -4


@pytest.mark.parametrize("limit", [0, -1, np.nan, np.inf, "3"])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(gamesenv.GamesenvError, match="above 0"):
        solve(gamesenv.load("Stones-21").new(), seconds=limit)


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
@pytest.mark.parametrize(
    ("warm_up", "endless"),
    [
        ("solve(game.position('XO' + '-' * 62 + 'X'))", "solve(game.new())"),
        ("player('alphabeta:1', game).act(game.new())", "player('alphabeta:40', game).act(game.new())"),
        ("player('mcts:1', game).act(game.new())", "player('mcts:100000000', game).act(game.new())"),
    ],
)
@pytest.mark.slow
def test_ctrl_c_stops_compiled_search(warm_up, endless):
    code = f"""
import signal
from gamesenv import *
signal.signal(signal.SIGINT, signal.default_int_handler)
game = load('Reversi-8x8')
{warm_up}
print(flush=True)
{endless}
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
