"""Every public feature, on a game with kernels, a dice game in Python (compiled and not), and a PettingZoo environment.

Each game is small, and its value is known from elsewhere.
"""

import io
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from fastapi.testclient import TestClient

import gamesenv
import gamesenv_train
from gamesenv.games.counting import Stones
from gamesenv.play.web.app import create_app
from gamesenv_agents import AlphaZero, Genetic, MaskedDQN, make_vec_env
from gamesenv_train import cli
from tests import measuring
from tests.dice import CompiledDice, Dice, expectimax
from tests.support import first_legal, random_game
from tests.toys import TwoSeats

pytestmark = pytest.mark.filterwarnings("ignore:.*distinct")
NAME = "Kind"
ID = f"{NAME}-v0"


class Race(TwoSeats):
    """Count on by 1 or 2. Whoever reaches 7 wins, so the first seat wins by stopping on 1 and 4."""

    def seen(self, moves):
        return [min(len(moves) + sum(moves), 7) == count for count in range(8)]

    def result(self, moves):
        return None if len(moves) + sum(moves) < 7 else (1 if len(moves) % 2 else -1)


class Known(NamedTuple):
    value: float
    """Of the start, for the first seat."""
    best: int
    """Its only best action."""


@pytest.fixture(params=["compiled", "dice", pytest.param("compiled dice", marks=pytest.mark.slow), "pettingzoo"])
def known(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param == "compiled":  # Whoever leaves 5 or 1 wins.
        gamesenv.register(NAME, Stones, target=7, max_take=3, players=2)
        return Known(1, 1)
    if "dice" in request.param:
        gamesenv.register(NAME, Dice if request.param == "dice" else CompiledDice)
        return Known(expectimax(0, 0), int(expectimax(0, 0) > -expectimax(0, 1)))
    gamesenv.register(NAME, gamesenv.from_pettingzoo(Race()))
    return Known(1, 0)


@pytest.fixture
def game(known):
    return gamesenv.load(NAME)


def lead_over_random(player, game):
    return gamesenv.evaluate(player, game, "random", games=300).mean_return


def test_it_passes_the_contract(game):
    gamesenv.check_game(game)


@pytest.mark.parametrize("opponent", ["random", "alphabeta:2", "mcts:10", "perfect", ["random", "greedy"]], ids=str)
def test_all_environments_play_by_its_rules(game, opponent):
    options = {"opponent": opponent, "opening_plies": 1}
    single = gym.make(ID, **options)
    observation, _ = single.reset(seed=3)
    vector = gym.make_vec(ID, 2, **options)
    assert np.array_equal(vector.reset(seed=3)[0]["observation"][0], observation["observation"])
    stacked = make_vec_env(ID, 2, **options)
    stacked.seed(3)
    assert np.array_equal(stacked.reset()["observation"][0], observation["observation"])
    done = False
    while not done:
        observation, reward, done, _, info = single.step(first_legal(observation))
    replayed = game.replay(single.unwrapped.game_state.history)
    assert replayed.returns[info["seat"]] == reward != 0

    turns = pettingzoo.make("aec", ID)
    turns.reset(seed=0, options={"moves": replayed.history[:-1]})
    while not turns.last()[2]:
        turns.step(first_legal(turns.last()[0]))
    assert tuple(turns.rewards.values()) == game.replay(turns.unwrapped.game_state.history).returns


def test_the_solver_finds_its_value_and_the_grade_knows_perfect_play(game, known):
    solution = gamesenv.solve(game.new(0))
    assert solution.value == pytest.approx(known.value)
    assert solution.best_moves == [game.moves[0][known.best]]
    assert gamesenv.grade("perfect", game).exploitability == pytest.approx(0, abs=1e-6)
    assert gamesenv.grade(first_legal, game).exploitability > 0.1


@pytest.mark.parametrize("spec", ["alphabeta:3", "level:2", "perfect"])
def test_its_baselines_beat_random(game, spec):
    assert lead_over_random(spec, game) > 0.05


@pytest.mark.parametrize("effort", [{"simulations": 300}, {"seconds": 1}], ids=str)
def test_a_guided_search_finds_the_best_move(game, known, effort):
    def no_idea(observations, masks):
        return np.zeros(masks.shape), np.zeros((len(masks), 2))

    state = game.new(0) if not game.has_dice else game.replay("walk walk walk walk walk walk walk walk walk walk")
    action = gamesenv.GuidedSearch(game, no_idea, **effort).act(state)
    assert [game.moves[state.mover][action]] == gamesenv.solve(state).best_moves


def test_a_tournament_is_rated_recorded_read_and_made_a_data_set(game):
    assert cli.run(["arena", NAME, "perfect", "random", "--games", "100", "--records", "games.pgn"]) == 0
    entries = list(gamesenv.read_records("games.pgn", game))
    assert len(entries) == 100
    assert all(entry.states[-1].done for entry in entries)
    standings = gamesenv.tournament(["random", "perfect"], game, games=400, opening_plies=0).standings
    assert standings[0].player == "perfect"

    data = gamesenv.dataset(game, records="games.pgn", labels="solver")
    assert len(data["action_masks"]) > 3
    assert (data["policies"] <= data["action_masks"]).all()
    assert data["policies"].sum(axis=1) == pytest.approx(1)


def test_it_is_drawn_and_played_in_the_terminal_and_the_browser(game, monkeypatch, capsys, tmp_path):
    states = random_game(game, 0)
    assert not np.array_equal(gamesenv.picture(states[0]), gamesenv.picture(states[-1]))
    move = game.moves[0][0]
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{move}\n" * 20))
    assert cli.run(["play", NAME, "--opponent", "perfect"]) == 0
    assert " wins" in capsys.readouterr().out

    with TestClient(create_app(tmp_path), "http://localhost:8000") as client:
        table = client.post("/api/tables", json={"game": NAME, "seats": ["person", "person"]}).json()
        after = client.post(f"/api/tables/{table['id']}/move", json={"move": move, "plies": 0}).json()
    assert (len(after["moves"]), after["mover"]) == (1, 1)


SMALL = {
    "dqn": (MaskedDQN, {"steps": 600, "layers": [16], "envs": 8, "batch_size": 16, "learning_starts": 50}),
    "alphazero": (AlphaZero, {"iterations": 4, "width": 16, "games": 8, "batch_size": 16, "search_simulations": 8}),
    "genetic": (Genetic, {"generations": 4, "population": 8, "games": 4}),
}


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.slow
def test_each_agent_trains_loads_and_goes_on(game, name, monkeypatch):
    measuring.sparingly(monkeypatch, rows=1)
    agent_class, settings = SMALL[name]
    run = gamesenv_train.train(name, game, out="run", **settings)
    assert run.against_random.illegal_moves == 0
    states = [state.public() for state in random_game(game, 1)[:-1]]
    saved = {key: tensor.tolist() for key, tensor in agent_class.load("run").tensors().items()}
    assert saved == {key: tensor.tolist() for key, tensor in run.agent.tensors().items()}
    assert all(map(type(states[0]).is_legal, states, gamesenv.player("run", game).act_batch(states)))

    unit, rounds = next(iter(settings.items()))
    more = gamesenv_train.train(name, game, out="run", resume=True, **{unit: 2 * rounds})
    assert more.metrics[-1]["steps"] > run.metrics[-1]["steps"]
