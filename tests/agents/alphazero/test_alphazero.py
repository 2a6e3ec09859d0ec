from itertools import pairwise

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import torch

import gamesenv
from gamesenv import GamesenvError
from gamesenv.search.guided.search import Search
from gamesenv.search.guided.settings import SearchSettings
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.self_play.openings import new_openings
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.runs import folders
from tests import nim
from tests.support import DATA, PRECISION, SEED, every_id, random_game

TINY = {"width": 8, "blocks": 1, "games": 8, "plies": 6, "search_simulations": 4, "batch_size": 16, "window": 2000}


def same_weights(one, other):
    return all(torch.equal(tensor, other.tensors()[name]) for name, tensor in one.tensors().items())


@every_id
@pytest.mark.slow
def test_it_trains_and_plays_legally_on_every_game(env_id):
    options = {"max_plies": 20} if env_id.startswith("Quoridor") else {}
    env = pettingzoo.make("aec", env_id, **options)
    agent, untrained = (AlphaZero(env, simulations=4, seed=0, **(TINY | {"plies": 12})) for _ in range(2))
    agent.learn(7)
    assert not same_weights(agent, untrained)
    assert all(tensor.isfinite().all() for tensor in agent.tensors().values())
    assert gamesenv.evaluate(agent, env.unwrapped.game, games=4).illegal_moves == 0


@pytest.mark.learning
@pytest.mark.parametrize("recipe", ["default", "classic"])
@pytest.mark.parametrize("precision", ["float32", pytest.param("bfloat16", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_the_bare_network_learns_perfect_play_in_stones(recipe, precision):
    game = gamesenv.load("Stones-21", target=13)
    small = {"width": 32, "games": 32, "batch_size": 64, "search_simulations": 24, "plies": 4}
    agent = AlphaZero(game, simulations=0, seed=SEED, recipe=recipe, precision=precision, **small)
    assert gamesenv.grade(agent, game).exploitability == 1
    assert gamesenv.grade(agent.learn(100), game).exploitability == 0
    assert agent.analyze(game.new()).value < -0.3


@pytest.mark.parametrize("recipe", ["default", "classic"])
def test_a_seed_repeats_training_on_any_number_of_threads(recipe, monkeypatch):
    agents = []
    for seed, threads in ((1, "1"), (1, "3"), (2, "3")):
        monkeypatch.setenv("GAMESENV_THREADS", threads)
        agents.append(AlphaZero("Reversi-4x4", seed=seed, recipe=recipe, promotion_every=0, **TINY).learn(6))
    assert same_weights(agents[0], agents[1])
    assert not same_weights(agents[1], agents[2])


@pytest.mark.slow
def test_only_a_promotion_changes_the_classic_agent():
    agent, seen = AlphaZero("Reversi-4x4", seed=0, recipe="classic", promotion_every=2, **TINY), []
    weight = agent.network.trunk[0].weight
    agent.learn(16, lambda _, metrics: seen.append((metrics.get("promotion/promoted", 0), weight.sum().item())))
    changed = [before[1] != after[1] for before, after in pairwise(seen[2:])]
    assert changed == [bool(promoted) for promoted, _ in seen[3:]]
    assert any(changed)


def race_length(**settings):
    """Return the mean length of an untrained agent's self-play games in Quoridor without walls."""
    game = gamesenv.load("Quoridor-9x9", walls=0, max_plies=50)
    settings = TINY | {"plies": 200, "opening_plies": 0, "random_moves": 0.0, "search_simulations": 1} | settings
    return AlphaZero(game, seed=0, **settings).learn_round(0.0)["selfplay/length"]


def test_greedy_plays_the_seats_that_it_is_given():
    """With no walls, `greedy` crosses the board in 8 moves, or 9 round a pawn. An untrained network wanders."""
    assert race_length(greedy_seats=1.0) <= 18 < race_length(greedy_seats=0.0)


def test_a_greedy_seat_makes_random_moves_too():
    assert race_length(greedy_seats=1.0, random_moves=0.5) > 22


@pytest.mark.parametrize("network", ["mlp", "convolutions"])
def test_a_greedy_seat_plays_greedys_move_as_often_as_the_search_expects(network):
    """Without walls, `greedy` steps forward. A network with zero weights gives each legal move the same chance."""
    game = gamesenv.load("Quoridor-9x9", walls=0)
    settings = TINY | {"games": 2000, "plies": 1, "opening_plies": 0, "random_moves": 0.0, "search_simulations": 1}
    agent = AlphaZero(game, seed=0, network=network, greedy_seats=0.6, **settings)
    for weights in agent.network.parameters():
        weights.detach().zero_()
    agent.learn(1)
    games = agent._trainer._games
    stepped_forward = (games.positions[games.greedy[:, 0]] == game.replay("e2").row).all(axis=1)
    assert stepped_forward.mean() == pytest.approx(0.6 + 0.4 / 3, abs=0.06)


def test_nothing_is_learnt_from_the_seats_that_greedy_plays():
    agent = AlphaZero("Counting-30-3p", seed=0, greedy_seats=1.0, **TINY | {"plies": 30}).learn(2)
    replay = agent._trainer.replay
    examples = replay.take(replay.draw(500, np.random.default_rng(0)))
    has_target = ~np.isnan(examples.values)
    assert (has_target.sum(axis=1) == 1).all()
    policies = examples.policies.dense(agent.game.simulator.unpack(examples.positions)[1])
    assert np.array_equal(policies.sum(axis=1) > 0, has_target[:, 0])


def test_an_opening_is_the_most_level_of_those_drawn():
    """A search judges what the bare network has chosen."""
    judge = AlphaZero.load("pretrained", "Reversi-6x6", simulations=100)
    search = Search(judge.game.simulator, 1, SearchSettings(gumbel=True, scale=1.0))

    def mean_lead(draws):
        settings = AlphaZeroSettings(games=100, opening_plies=16, opening_share=1.0, opening_draws=draws)
        rows, _ = new_openings(100, search, settings, judge.current_evaluator(), np.random.default_rng(SEED))
        openings = judge.game.simulator.states(rows)
        return np.mean([abs(judge.analyze(state).value) for state in openings])

    assert mean_lead(draws=20) < 0.7 * mean_lead(draws=1)


def test_games_that_reach_the_ply_limit_are_counted():
    seen = []
    AlphaZero(gamesenv.load("Quoridor-9x9", max_plies=6), **TINY).learn(1, lambda _, metrics: seen.append(metrics))
    assert seen[0]["selfplay/ended_by_limit"] == 1


def test_nothing_that_it_says_depends_on_the_unturned_centre():
    agent = AlphaZero("Tricolore-5x5", seed=0, **TINY).learn(4)
    games = [gamesenv.load("Tricolore-5x5", centre=centre) for centre in (0, 1)]
    lines = [state.history for seed in range(8) for state in random_game(games[0], seed)[:-1] if "?" in state.text()]
    assert len(lines) > 10
    for line in lines:
        red, blue = (agent.analyze(game.replay(line)) for game in games)
        assert (red.action, red.value, red.probabilities.tolist()) == (blue[0], blue.value, blue[1].tolist())


def test_it_is_deterministic_unless_given_a_temperature():
    agent, states = AlphaZero("Reversi-6x6", simulations=8, seed=0, **TINY), [gamesenv.load("Reversi-6x6").new()] * 300
    assert len(set(agent.act_batch(states))) == 1
    agent.temperature = 5.0
    assert set(agent.act_batch(states)) == set(states[0].legal_actions())


def test_analyze_takes_a_state_an_environment_or_actions_and_predict_an_observation():
    env = gym.make("Reversi-4x4-v0", seat=1)
    observation, _ = env.reset(seed=0)
    agent, state = AlphaZero(env, simulations=0, seed=0, **TINY), env.unwrapped.game_state
    first, *others = (agent.analyze(position) for position in (state, env, list(state.history)))
    assert all(np.array_equal(first.probabilities, other.probabilities) for other in others)
    assert first.probabilities[state.legal_actions()].sum() == pytest.approx(1)
    assert agent.predict(observation)[0] == first.action == first.probabilities.argmax()
    assert first.value == first.seat_values[1]


@pytest.mark.learning
@pytest.mark.parametrize("env", [nim.Nim(), nim.NimThatCannotBeCopied()], ids=["by copying", "by replaying"])
@pytest.mark.slow
def test_it_learns_an_external_environment_and_loads_again(env, tmp_path):
    settings = {"width": 64, "search_simulations": 8, "games": 16, "precision": PRECISION}
    AlphaZero(env, seed=SEED, **settings).learn(40).save(tmp_path / "run")
    agent = AlphaZero.load(tmp_path / "run", env, simulations=0)
    assert {sticks: agent.analyze([0] * (7 - sticks)).action for sticks in nim.WINNING_ACTIONS} == nim.WINNING_ACTIONS
    with pytest.raises(GamesenvError, match="pass it as env"):
        AlphaZero.load(tmp_path / "run")
    with pytest.raises(GamesenvError, match="not trained on"):
        AlphaZero.load(tmp_path / "run", pettingzoo.make("aec", "classic/tictactoe-v3"))


def test_searching_a_live_environment_leaves_it_where_it_is():
    env = pettingzoo.make("aec", "classic/tictactoe-v3")
    agent = AlphaZero(env, seed=0)
    env.reset(seed=0)
    for action in (0, 3, 1):
        env.step(action)
    assert agent.analyze(env).action == 2
    assert env.last()[0]["action_mask"].tolist() == [0, 0, 1, 0, 1, 1, 1, 1, 1]


def test_a_run_loads_as_the_same_player_at_any_simulations(tmp_path):
    agent = AlphaZero("Tricolore-5x5", seed=0, **TINY).learn(3)
    agent.save(tmp_path / "run")
    loaded = AlphaZero.load(tmp_path / "run")
    assert same_weights(agent, loaded)
    assert (loaded.settings, loaded.counters()) == (agent.settings, agent.counters())
    assert [gamesenv.player(f"{tmp_path}/run{at}", agent.game).simulations for at in ("", "@0", "@7")] == [64, 0, 7]
    for spec, message in (("run@many", "simulations must be"), ("run@100001", "from 0 to 100000")):
        with pytest.raises(GamesenvError, match=message):
            gamesenv.player(f"{tmp_path}/{spec}", agent.game)
    with pytest.raises(GamesenvError, match="trained on Tricolore-5x5"):
        AlphaZero.load(tmp_path / "run", "Reversi-4x4")


def test_a_run_of_format_1_still_loads_and_its_bare_network_plays_perfectly():
    game = folders.read(DATA / "alphazero-format-1").game()
    assert gamesenv.grade(f"{DATA}/alphazero-format-1@0", game).exploitability == 0


@pytest.mark.parametrize(
    ("family", "record", "value_when_saved"),
    [
        ("reversi", "b1 a1 a2", 0.167607),
        ("quoridor", "a1h", 0.327157),
    ],
)
def test_a_stored_network_still_gets_the_hints_that_it_was_trained_on(family, record, value_when_saved):
    agent = AlphaZero.load(DATA / f"alphazero-{family}-format-1", simulations=0)
    assert agent.analyze(agent.game.replay(record)).value == pytest.approx(value_when_saved, abs=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AlphaZero(nim.NimThatNeverRepeats()), "needs one of the two"),
        (lambda: AlphaZero(nim.Nim(prize=5)), "returns from -1 to 1"),
        (lambda: AlphaZero(gym.make("CartPole-v1")), "AEC environment"),
        (lambda: AlphaZero("Stones-21", network="convolutions"), "three axes"),
        (lambda: AlphaZero("Stones-21", widht=3), "Did you mean 'width'"),
        (lambda: AlphaZero("Stones-21", temperature=-1), "temperature"),
        (lambda: AlphaZero("Stones-21").learn(), "either iterations or minutes"),
        (lambda: AlphaZero("Stones-21").learn(minutes=float("nan")), "above 0"),
        (lambda: AlphaZero("Stones-21").analyze([2] * 7), "game is over"),
        (lambda: AlphaZero(nim.Nim()).analyze([1, 1, 1, 1]), "Move 4 of the record"),
        (lambda: AlphaZero.load(DATA / "dqn-format-1"), "not AlphaZero"),
    ],
)
def test_bad_use_is_refused_with_the_reason(call, message):
    with pytest.raises(GamesenvError, match=message):
        call()


def test_pattern_tables_read_a_position_and_its_images_alike():
    game = gamesenv.load("Reversi-8x8")
    patterns = AlphaZero(game, seed=0).network.patterns
    for parameter in patterns.parameters():
        parameter.data = torch.randn(parameter.shape, generator=torch.Generator().manual_seed(0))
    early, late = random_game(game, 0)[20:41:20]
    boards, masks = game.observe([*(late.transformed(index) for index in range(8)), early])
    vectors, logits = patterns(torch.from_numpy(boards).flatten(1), torch.from_numpy(masks).float())
    for index, symmetry in enumerate(game.symmetries):
        assert torch.allclose(*vectors[[index, 0]].view(2, 4, -1).sum(dim=1), atol=1e-4)  # Its quarters change places.
        assert torch.allclose(logits[index], logits[0][symmetry.actions], atol=1e-4)
    assert not torch.allclose(vectors[8], vectors[0], atol=1)
    assert (logits != 0).tolist() == (masks > 0).tolist()
