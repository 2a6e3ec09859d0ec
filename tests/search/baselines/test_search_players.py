import gymnasium as gym
import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.games import kit
from gamesenv.games.counting import Stones
from tests.examples import family
from tests.support import every_variant, random_game

SEARCHERS = ["greedy", "alphabeta:3", "mcts:50"]


@every_variant
@pytest.mark.parametrize("spec", ["greedy", "alphabeta:2", "mcts:1", "mcts:50"])
def test_search_plays_legally_and_repeats_with_its_seed(game, spec):
    states = random_game(game, 0)[:-1][:30]
    actions = gamesenv.player(spec, game, seed=1).act_batch(states)
    assert all(state.is_legal(action) for state, action in zip(states, actions, strict=True))
    one_by_one = gamesenv.player(spec, game, seed=1)
    assert [one_by_one.act(state) for state in states] == actions


def test_the_number_of_threads_changes_nothing(monkeypatch):
    game, answers = gamesenv.load("Reversi-6x6"), []
    for threads in ("1", "3"):
        monkeypatch.setenv("GAMESENV_THREADS", threads)
        answers.append(gamesenv.player("mcts:300", game, seed=0).act_batch(random_game(game, 0)[:-1]))
    assert answers[0] == answers[1]


def minimax(state, seat, depth):
    """No pruning, over `State.outcomes`, with the same values at the leaves."""
    if state.done:
        return np.sign(state.returns[seat]) * (1.01 + 0.01 * depth)
    if depth == 0:
        heuristic = state.game.kernels.heuristic
        return heuristic(state.game.params, state.row, seat) if heuristic else 0.0
    return (max if state.mover == seat else min)(q_values(state, seat, depth).values())


def q_values(state, seat, depth):
    return {a: np.mean([minimax(o, seat, depth - 1) for _, o in state.chances(a)]) for a in state.legal_actions()}


@pytest.mark.parametrize(
    ("name", "options", "depth"),
    [
        ("Reversi-6x6", {}, 3),
        ("Tricolore-5x5", {}, 4),
        ("Tricolore-6x6", {}, 1),
        ("Quoridor-3x3", {"players": 4}, 3),
        ("Counting-30-3p", {}, 4),
    ],
)
def test_alphabeta_picks_a_move_that_plain_minimax_rates_best(name, options, depth):
    game = gamesenv.load(name, **options)
    player = gamesenv.player(f"alphabeta:{depth}", game, seed=0)
    for state in (state for seed in range(3) for state in random_game(game, seed)[:-1][:20]):
        values = q_values(state, state.mover, depth)
        assert values[player.act(state)] == pytest.approx(max(values.values()))


@pytest.mark.parametrize("spec", [*SEARCHERS, "perfect"])
def test_no_choice_depends_on_the_unturned_centre(spec):
    red, blue = (gamesenv.load("Tricolore-5x5", centre=centre) for centre in (0, 1))
    states = [state for seed in range(40) for state in random_game(red, seed)[:-1] if "?" in state.text()]
    twins = [blue.replay(state.history) for state in states]
    assert gamesenv.player(spec, red, 0).act_batch(states) == gamesenv.player(spec, blue, 0).act_batch(twins)


def test_mcts_weighs_both_centres():
    """With the centre known to be Red's, c1 and e3 would be as good as d1 and e2."""
    game = gamesenv.load("Tricolore-5x5", centre=0)
    moves = {game.moves[0][a] for a in gamesenv.player("mcts:100000", game, seed=0).act_batch([game.new()] * 6)}
    assert moves <= {"d1", "e2"}


@pytest.mark.parametrize(("spec", "name"), [("mcts:3000", "Reversi-4x4"), ("alphabeta:20", "Reversi-4x4")])
def test_a_deep_enough_search_is_perfect(spec, name):
    assert gamesenv.grade(spec, name, positions=500).exploitability == 0


@pytest.mark.parametrize("spec", SEARCHERS)
def test_search_ends_on_quoridor_without_walls(spec):
    result = gamesenv.evaluate(spec, gamesenv.load("Quoridor-5x5", walls=0, max_plies=2000), games=20)
    assert result.wins >= 17


@pytest.mark.parametrize(
    ("stronger", "weaker", "name", "least"),
    [
        ("greedy", "random", "Reversi-8x8", 0.6),
        ("greedy", "random", "Tricolore-6x6", 0.3),
        ("greedy", "random", "Quoridor-9x9", 0.9),
        ("greedy", "random", "Quoridor-9x9-4p", 0.8),
        ("alphabeta:4", "greedy", "Reversi-8x8", 0.5),
        ("alphabeta:3", "greedy", "Quoridor-5x5", 0.3),
        ("mcts:500", "mcts:20", "Reversi-6x6", 0.6),
        ("mcts:200", "random", "Counting-30-3p", 0.3),
    ],
)
def test_the_ladder_rises(stronger, weaker, name, least):
    assert gamesenv.evaluate(stronger, name, weaker, games=120).mean_return >= least


def test_perfect_varies_its_moves_and_wins_in_the_plies_that_it_announced():
    game = gamesenv.load("Quoridor-3x3", height=5, walls=3)
    player, lines = gamesenv.player("perfect", game, seed=0), set()
    for _ in range(10):
        state = game.new()
        while not state.done:
            state = state.play(player.act(state))
        assert (state.returns, len(state.history)) == ((1, -1), gamesenv.solve(game.new()).plies)
        lines.add(state.history)
    assert len(lines) > 1


def test_perfect_refuses_at_once_what_it_cannot_solve():
    game = gamesenv.load("Reversi-8x8")
    with pytest.raises(gamesenv.SolverLimitError, match="here there are 60"):
        gamesenv.player("perfect", game).act(game.new())


@pytest.mark.parametrize("spec", ["random", "perfect", *SEARCHERS])
def test_a_finished_game_has_no_move(spec):
    game = gamesenv.load("Stones-21")
    with pytest.raises(GamesenvError, match="game is over"):
        gamesenv.player(spec, game).act(game.position("0 0"))


@pytest.mark.parametrize("points", [5, -500, float("nan")])
def test_a_heuristic_outside_the_range_of_returns_is_refused(points):
    class InPython(family("pig.py", "Pig")):
        def heuristic(self, position, seat):
            return points

    class Compiled(Stones):
        kernels = Stones.kernels._replace(heuristic=kit.kernel(lambda params, row, seat: float(points)))

    gamesenv.register("InPython", InPython, goal=10)
    gamesenv.register("Compiled", Compiled, target=21, max_take=3, players=2)
    for name in ("InPython", "Compiled"):
        with pytest.raises(gamesenv.GamesenvError, match=r"heuristic .* from -1 to 1"):
            gamesenv.player("greedy", name).act(gamesenv.load(name).new())
        with pytest.raises(gamesenv.GamesenvError, match=r"heuristic .* from -1 to 1"):
            gym.make(f"{name}-v0", opponent="alphabeta:2", seat=1).reset(seed=0)
