import gymnasium as gym
import numpy as np
import pettingzoo
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv_agents import Genetic
from gamesenv_agents.genetic import operators
from tests import nim
from tests.support import SEED, every_id, grhino, random_game

TINY = {"population": 6, "games": 4, "hall_games": 4, "elite": 1, "immigrants": 1, "playoff": 2}


def state_of(agent):
    return {name: tensor.tolist() for name, tensor in agent.tensors().items()}, agent.counters()


def stops(agent, game):
    """Where the champion stops from each count."""
    return {count: count + 1 + agent.act(game.position(str(count))) for count in range(game.options["target"])}


@pytest.mark.learning
@pytest.mark.slow
def test_the_leagues_champion_stops_on_1_5_9_and_so_on():
    """A league of 20 finds perfect play for about 85% of seeds, however long it runs, so no one seed must."""
    game = gamesenv.load("Counting-30")
    perfect = 0
    for seed in range(20 * SEED, 20 * SEED + 20):
        reached = stops(Genetic(game, recipe="league", seed=seed).learn(), game)
        perfect += {reached[count] for count in range(30) if count % 4 != 1} == set(range(1, 30, 4))
    assert perfect > 10


@pytest.mark.slow
@pytest.mark.learning
@pytest.mark.parametrize("options", [{}, {"target": 29}, {"target": 31}, {"max_take": 4}])
def test_the_default_is_optimal_from_every_won_count(options):
    game = gamesenv.load("Counting-30", **options)
    last, period = game.options["target"] - 1, game.options["max_take"] + 1
    reached = stops(Genetic(game, seed=SEED).learn(), game)
    assert all((last - stop) % period == 0 for count, stop in reached.items() if (last - count) % period)


def test_the_league_is_as_described():
    agent = Genetic("Counting-30", recipe="league", seed=0).learn(2)
    (before, fitness, wins), (after, *_) = agent.history.population(0), agent.history.population(1)
    assert before.shape == (20, 30)
    assert 0 <= before.min() < before.max() < 1

    def first_wins(*genomes):
        count, mover = 0, 0
        while count < 30:
            count, mover = count + 1 + genomes[mover][count : count + 3].argmax(), 1 - mover
        return mover == 0

    table = np.array([[i != j and first_wins(before[i], before[j]) for j in range(20)] for i in range(20)])
    assert fitness.tolist() == wins.tolist() == (table.sum(axis=1) + 19 - table.sum(axis=0)).tolist()
    shared = after[:, None] == before
    assert np.array_equal(after[0], before[fitness.argmax()])
    assert shared[1:5].all(axis=2).any(axis=1).all()
    assert shared[5:15].any(axis=1).all()
    assert not shared[5:15].all(axis=2).any(axis=1).all()
    assert not shared[15:].any()


@pytest.mark.learning
def test_the_gauntlet_is_as_described():
    agent, seats = Genetic("Stones-21", recipe="gauntlet", seed=SEED), []
    genes = agent.population.genes
    assert genes.shape == (100, 21)
    assert [set(column + 1) for column in genes.T] == [{1, 2, 3}] * 19 + [{1, 2}, {1}]
    for _ in range(100):
        seats.append(agent.step("game").last_game.seating)
    assert seats.count((0, -1)) == seats.count((-1, 0)) == 50
    agent.learn(30)
    assert agent.history.fitness[0, 1] < 60 < 90 < agent.history.fitness[-1, 1]


class Moody(gamesenv.Player):
    def act(self, state):
        return self.rng.choice(state.legal_actions())


@pytest.mark.parametrize(
    ("env", "keywords"),
    [
        ("Counting-30-3p", {"league": True}),
        ("Stones-21", {"league": True, "games": 0, "hall_games": 0}),
        ("Tricolore-5x5", {"opponent": ["random", "mcts:5"], "opening_plies": 3}),
        ("Reversi-4x4", {"opponent": Moody(), "genome": "network"}),
        (nim.Nim(), {"league": True, "opening_plies": 2}),
    ],
    ids=["three seats", "league", "chance", "a player in Python", "external"],
)
def test_any_steps_and_a_reset_give_the_same_run(env, keywords):
    agent, rng = Genetic(env, seed=3, **(TINY | keywords)), np.random.default_rng(0)
    unbroken = state_of(agent.learn(3))
    for units in (["game"], ["individual"], ["generation"], ["game", "game", "individual"]):
        agent.reset()
        while agent.generation < 3:
            agent.step(rng.choice(units))
        assert state_of(agent) == unbroken
    assert state_of(Genetic(env, seed=4, **(TINY | keywords)).learn(3)) != unbroken


def test_the_number_of_threads_changes_nothing(monkeypatch):
    runs = []
    for threads in "13":
        monkeypatch.setenv("GAMESENV_THREADS", threads)
        runs.append(state_of(Genetic("Reversi-4x4", opponent="greedy", seed=0, population=100).learn(2)))
    assert runs[0] == runs[1]


@every_id
def test_the_batch_plays_real_games_by_each_individuals_own_choices(env_id):
    game = gamesenv.load(env_id, **({"centre": 1} if env_id.startswith("Tricolore-5x5") else {}))
    agent = Genetic(game, seed=0, **(TINY | {"opening_plies": 0}))
    genes, results = agent.population.genes, []
    for _ in range(8):
        played, state = agent.step("game").last_game, game.new()
        for action in played.actions:
            if played.seating[state.mover] == 0:
                assert action == agent.genome.act(genes[0], *game.observe([state]))[0]
            state = state.play(action)
        assert (state.done, state.returns) == (True, played.returns)
        results.append(state.returns[played.seating.index(0)])
    assert agent.population.fitness.tolist() == pytest.approx([(8 + sum(results)) / 2, 0, 0, 0, 0, 0])
    assert gamesenv.evaluate(agent.learn(1), game, games=8).illegal_moves == 0


def test_patterns_score_a_turned_board_alike():
    game = gamesenv.load("Reversi-6x6")
    agent, alike = Genetic(game, seed=0), []
    for state in random_game(game, 0)[4:-1]:
        for index, symmetry in enumerate(game.symmetries):
            alike.append(symmetry.actions[agent.act(state.transformed(index))] == agent.act(state))
    # A group that a symmetry maps onto itself is read in one order only, so not quite always.
    assert np.mean(alike) > 0.8


def test_the_opponent_never_sees_the_unturned_centre():
    seen = []

    class Spy(gamesenv.Player):
        def act(self, state):
            seen.append(state)
            return state.legal_actions()[0]

    Genetic("Tricolore-5x5", opponent=Spy(), seed=0, **TINY).learn(1)
    assert any("?" in state.text() for state in seen)
    assert all(state == state.public() for state in seen)


def test_an_outside_engine_can_be_the_opponent():
    """It needs the moves that led to each position, the opening's too."""
    agent = Genetic(
        "Reversi-8x8",
        opponent=f"gtp:{grhino()} --level=1 --book=0",
        seed=0,
        opening_plies=3,
        **(TINY | {"hall_games": 0}),
    )
    assert agent.step("individual").population.wins[0] == 0
    assert gamesenv.load("Reversi-8x8").replay(agent.last_game.actions).done


@pytest.mark.learning
def test_our_gymnasium_environment_brings_its_opponent_and_a_changed_one_is_stepped():
    assert Genetic(gym.make("Stones-21-v0", opponent="mcts:9")).run_config().model["opponent"] == "mcts:9"
    env = gym.make("Stones-21-v0", target=6, seat=0, opponent="perfect")
    env = gym.wrappers.TransformObservation(env, lambda seen: seen["observation"].argmax(), gym.spaces.Discrete(7))
    agent = Genetic(env, seed=SEED, games=8).learn(8)
    assert agent.history.fitness[-1, 0] == 8
    assert agent.predict(0, action_masks=[1, 1, 1])[0] == 0


@pytest.mark.learning
def test_it_learns_an_external_aec_environment():
    agent = Genetic(nim.Nim(), seed=SEED, opening_plies=3, population=20).learn(15)
    chosen, _ = agent.predict(np.eye(8)[list(nim.WINNING_ACTIONS)], action_masks=[[1, 0]] + [[1, 1]] * 4)
    assert chosen.tolist() == list(nim.WINNING_ACTIONS.values())


@pytest.mark.slow
@pytest.mark.learning
@pytest.mark.parametrize("genome", ["patterns", "network"])
def test_it_beats_random_from_both_seats_at_tic_tac_toe(genome):
    env, returns = pettingzoo.make("aec", "classic/tictactoe-v3"), np.zeros(2)
    agent = Genetic(env, seed=SEED, genome=genome).learn(60)
    for game in range(600):
        env.reset(seed=game)
        ours = env.possible_agents[game % 2]
        env.action_space(env.possible_agents[1 - game % 2]).seed(game)
        for name in env.agent_iter():
            seen, reward, done, *_ = env.last()
            returns[game % 2] += reward * (name == ours) / 300
            random = env.action_space(name).sample
            env.step(None if done else int(agent.predict(seen)[0]) if name == ours else random(seen["action_mask"]))
    assert returns[0] > 0.7
    assert returns[1] > 0.2


@pytest.mark.parametrize(
    ("select", "fitness", "shares"),
    [
        (operators.roulette, [0, 0, 0, 0], [0.25] * 4),
        (operators.roulette, [7, 7, 7, 7], [0.25] * 4),
        (operators.roulette, [-3, -3, -3, -3], [0.25] * 4),
        (operators.roulette, [0, 1, 3, 4], [0, 1 / 8, 3 / 8, 4 / 8]),
        (operators.roulette, [-2, -1, 1, 2], [0, 1 / 8, 3 / 8, 4 / 8]),
        (operators.tournament, [1, 2, 3, 4], np.diff((np.arange(5) / 4) ** 4)),
        (operators.elite, [5, 9, 1, 1, 8, 1, 1, 1], [0, 0.5, 0, 0, 0.5, 0, 0, 0]),
    ],
)
def test_selection_draws_in_the_stated_shares(select, fitness, shares):
    picks = select(np.array(fitness, float), 40_000, np.random.default_rng(0))
    assert np.bincount(picks, minlength=len(fitness)) / 40_000 == pytest.approx(shares, abs=0.01)


def test_crossover_and_mutation_do_what_they_say():
    rng, zeros, genome = (
        np.random.default_rng(0),
        np.zeros((500, 30), np.float32),
        Genetic("Counting-30", genome="values").genome,
    )
    assert operators.uniform(zeros, zeros + 1, rng).mean() == pytest.approx(0.5, abs=0.02)
    assert (operators.blend(zeros, zeros + 1, rng) == 0.5).all()
    cut = operators.one_point(zeros, zeros + 1, rng)
    assert (np.diff(cut) >= 0).all()
    assert set(cut.sum(axis=1)) == set(range(1, 30))
    for mutate in (operators.redraw, operators.nudge):
        assert (mutate(zeros, genome, 0.1, rng) != 0).mean() == pytest.approx(0.1, abs=0.015)
    assert not zeros.any()


def test_operators_can_be_swapped():
    agent = Genetic(
        "Counting-30",
        selection=lambda fitness, count, rng: np.full(count, 3),
        crossover=lambda mothers, fathers, rng: mothers,
        mutation=lambda children, genome, rate, rng: children[:, ::-1],
        **TINY,
    ).learn(1)
    assert (agent.population.genes[1:5] == agent.history.population(0).genes[3, ::-1]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: Genetic("Reversi-4x4", genome="actions"),
            "one-hot .* Choose from: patterns, features, windows, network",
        ),
        (lambda: Genetic("Quoridor-3x3", genome="patterns"), "place on its empty cells"),
        (lambda: Genetic(nim.Nim(), recipe="league"), "raises by a"),
        (lambda: Genetic("Stones-21", population=5, elite=5), "too small for an elite of 5"),
        (lambda: Genetic("Stones-21", recipe="league", population=10), "no room for a child"),
        (lambda: Genetic("Stones-21", games=0, hall_games=0), "needs games"),
        (lambda: Genetic("Stones-21", mutation="nudge"), "for weights"),
        (lambda: Genetic("Stones-21", population=10_000, league=True), "limit is 5,000,000"),
        (lambda: Genetic("Reversi-8x8", genome="patterns", population=10_000), "limit is 50,000,000"),
        (lambda: Genetic("Stones-21", populaton=9), "Did you mean 'population'"),
        (lambda: Genetic("Stones-21", games=len), "games"),
        (lambda: Genetic("Stones-21").step("week"), "Choose from: game, individual, generation"),
        (lambda: Genetic("Stones-21", selection=lambda *_: [0]).learn(1), "Selection must return"),
        (lambda: Genetic("Stones-21", crossover=lambda a, *_: a * np.nan, mutation_rate=0).learn(1), "finite genes"),
        (lambda: Genetic("Stones-21", opponent=lambda _: 2).learn(1), "illegal action"),
        (lambda: Genetic(gym.make("CartPole-v1")), "action_mask"),
        (lambda: Genetic(gym.make("Pendulum-v1")), "Discrete actions"),
        (lambda: Genetic(7), "needs one Gymnasium"),
    ],
)
def test_bad_use_is_refused_with_the_reason(call, message):
    with pytest.raises(GamesenvError, match=message):
        call()
