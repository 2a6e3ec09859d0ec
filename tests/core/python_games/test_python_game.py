"""Games whose rules are in plain Python, and PettingZoo environments, which run on the same mechanism."""

import io
import runpy
from collections import Counter

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from pettingzoo.utils import BaseWrapper

import gamesenv
from gamesenv import GamesenvError
from gamesenv.games.kit import Option
from gamesenv.play.session import GameSession
from gamesenv_agents import AlphaZero, Genetic, MaskedDQN, make_vec_env
from gamesenv_train import cli
from tests import measuring, nim
from tests.dice import GOAL, Dice, expectimax
from tests.support import PRECISION, ROOT, SEED

PIG = ROOT / "train" / "scripts" / "pig.py"


@pytest.fixture
def dice():
    gamesenv.register("Dice", Dice)
    return gamesenv.load("Dice")


def live_states(game):
    found, frontier = {}, [game.new(0)]
    while frontier:
        state = frontier.pop()
        if not state.done and state.position not in found:
            found[state.position] = state
            frontier += [after for action in state.legal_actions() for _, after in state.chances(action)]
    return list(found.values())


def test_the_solver_equals_expectimax_in_every_position(dice):
    states = live_states(dice)
    assert len(states) > GOAL**2
    for state in states:
        assert gamesenv.solve(state).value == pytest.approx(expectimax(*state.position[:2]), abs=1e-6)
    assert {move for state in states for move in gamesenv.solve(state).best_moves} == {"walk", "leap"}
    assert gamesenv.grade("perfect", dice).exploitability == pytest.approx(0, abs=1e-6)


def test_pig_can_go_round_in_circles_and_has_the_value_that_iteration_gives():
    runpy.run_path(str(PIG))
    goal = 10
    wins = dict.fromkeys(np.ndindex(goal, goal, goal), 0.0)

    def chance(mine, theirs, total):
        return 1.0 if mine + total >= goal else wins[mine, theirs, total]

    for _ in range(60):
        for mine, theirs, total in wins:
            roll = 1 - chance(theirs, mine, 0) + sum(chance(mine, theirs, total + pips) for pips in range(2, 7))
            hold = 1 - chance(theirs, mine + total, 0) if total and mine + total < goal else 0
            wins[mine, theirs, total] = max(roll / 6, hold)
    assert gamesenv.solve(gamesenv.load("Pig", goal=goal).new()).value == pytest.approx(2 * wins[0, 0, 0] - 1, abs=1e-6)


def test_it_keeps_the_contract_of_every_api(dice):
    gamesenv.check_game("Dice")
    assert gym.make("Dice-v0").reset(seed=0)[0]["observation"].shape == dice.observation_shape


def test_dice_fall_by_their_odds_and_a_record_repeats_them(dice):
    env = pettingzoo.make("aec", "Dice-v0")
    seen = Counter()
    for seed in range(900):
        env.reset(seed=seed)
        env.step(1)
        seen[env.observe(env.agent_selection)["observation"].argmax()] += 1
    assert seen[0] / 900 == pytest.approx(1 / 3, abs=0.06)
    for _, after in dice.new(0).chances("leap"):
        assert dice.replay(" ".join(after.history)).position == after.position


def test_searches_weigh_the_odds(dice):
    def zeros(observations, masks):
        return np.zeros(masks.shape), np.zeros((len(masks), 2))

    assert gamesenv.grade("alphabeta:6", dice).exploitability < gamesenv.grade("random", dice).exploitability / 2
    last_chance = next(state for state in live_states(dice) if state.position[:2] == (4, 7))
    for player in ("alphabeta:2", "mcts:300", gamesenv.GuidedSearch(dice, zeros, 100)):
        assert gamesenv.player(player, dice, seed=0).act(last_chance) == 1


def test_returns_may_be_any_numbers_from_minus_1_to_1():
    class Bids(Dice):
        def returns(self, position):
            return {(0, 1, 1): (0.25, -0.25), (0, 4, 1): (0.9, -0.9), (1, 0, 1): (0.0, 0.0)}.get(position)

    gamesenv.register("Bids", Bids)
    solution = gamesenv.solve(gamesenv.load("Bids").new())
    assert (solution.value, solution.best_moves) == (pytest.approx(0.3), ["leap"])


@pytest.mark.parametrize(
    ("method", "rule", "message"),
    [
        ("outcomes", lambda self, position, action: [(0.5, (1, 1, 1)), (0.4, (2, 2, 1))], "sum to 1"),
        ("legal_actions", lambda self, position: [0, 1] if position[0] < 2 else [], "needs a legal action"),
        ("legal_actions", lambda self, position: [0, 2], "from 0 to 1"),
        ("legal_actions", lambda self, position: None, "legal_actions must give a list"),
        ("mover", lambda self, position: position[2] + 1, "mover must give a seat"),
        ("returns", lambda self, position: (5, -5) if position[0] > 2 else None, "returns from -1 to 1"),
        ("observe", lambda self, position, seat: [0.0], "observe must give the shape"),
        ("observe", lambda self, position, seat: [position[0]] * 18, "not from 0 to 1"),
        ("start", lambda self: [0, 0, 0], "hashable"),
    ],
)
def test_a_broken_rule_is_named(method, rule, message):
    def register_and_check():
        gamesenv.register("Broken", type("Broken", (Dice,), {method: rule}))
        gamesenv.check_game("Broken")

    with pytest.raises(GamesenvError, match=message):
        register_and_check()


@pytest.mark.slow
@pytest.mark.learning
def test_all_three_agents_learn_a_dice_game(dice):
    alphazero = AlphaZero(dice, seed=SEED, precision=PRECISION).learn(90)
    assert gamesenv.grade(alphazero, dice).exploitability < 0.03
    chance = gamesenv.evaluate("random", dice, games=2000).mean_return
    for agent in (MaskedDQN(make_vec_env(dice, 16), seed=SEED).learn(20_000), Genetic(dice, seed=SEED).learn(10)):
        assert gamesenv.evaluate(agent, dice, games=2000).mean_return > chance + 0.15


def test_the_commands_take_a_game_from_a_module(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(PIG.parent)
    monkeypatch.setattr("sys.stdin", io.StringIO("roll\nquit\n"))
    measuring.sparingly(monkeypatch)
    for line, shown in (
        ("solve Pig --option goal=6", "The best move: roll"),
        ("arena Pig random mcts:20 --option goal=6 --games 4 --records pig.pgn", "mcts:20"),
        ("analyze Pig pig.pgn --option goal=6", "Game 4"),
        ("play Pig --opponent random", "roll"),
        ("train genetic Pig --option goal=6 --generations 1 --out run", "Next: gamesenv --games pig arena Pig"),
    ):
        assert cli.run(["--games", "pig", *line.split()]) == 0, line
        assert shown in capsys.readouterr().out


@pytest.mark.slow
def test_tic_tac_toe_solves_to_a_draw_and_plays_in_the_arena():
    game = gamesenv.from_pettingzoo(pettingzoo.make("aec", "classic/tictactoe-v3"))
    assert gamesenv.solve(game.new()).value == 0
    standings = gamesenv.tournament(["perfect", "mcts:50"], game, games=6, opening_plies=0).standings
    (perfect,) = [standing for standing in standings if standing.player == "perfect"]
    assert (perfect.wins + perfect.draws, perfect.losses) == (6, 0)


@pytest.mark.parametrize(("env", "piles"), [(nim.NimFromASeededPile(), {6, 7}), (nim.NimThatCannotBeCopied(), {7})])
def test_remembered_and_new_positions_of_an_environment_follow_its_rules(env, piles):
    game = gamesenv.from_pettingzoo(env)
    rng = np.random.default_rng(0)
    states = [game.new(seed) for seed in range(40)]
    sticks = np.array([state.observation().argmax() for state in states])
    assert set(sticks) == piles
    for _ in range(2):
        actions = rng.integers(2, size=40)
        first, states = ([state.play(action) for state, action in zip(states, actions, strict=True)] for _ in range(2))
        sticks -= actions + 1
        for each in (first, states):
            assert [state.observation().argmax() for state in each] == sticks.tolist()


class Reversed(BaseWrapper):
    """The loser is paid."""

    @property
    def rewards(self):
        return {agent: -reward for agent, reward in self.env.rewards.items()}

    @property
    def _cumulative_rewards(self):
        return {agent: -reward for agent, reward in self.env._cumulative_rewards.items()}


@pytest.mark.parametrize("agent", [AlphaZero, Genetic])
def test_an_agent_learns_the_game_that_a_pettingzoo_wrapper_makes(agent):
    env = Reversed(pettingzoo.make("aec", "Stones-21-v0"))
    moves = [2] * 7
    assert agent(env).game.replay(moves).returns[::-1] == gamesenv.load("Stones-21").replay(moves).returns


def test_a_gymnasium_wrapper_is_followed_or_refused():
    def paying_nothing():
        return gym.wrappers.TransformReward(gym.make("Stones-21-v0"), lambda reward: 0.0)

    with pytest.raises(GamesenvError, match="TransformReward"):
        AlphaZero(paying_nothing())
    evolved = Genetic(paying_nothing(), population=8, games=4, seed=0).learn(1)
    assert not evolved.history.population().wins.any()
    assert AlphaZero(gym.wrappers.RecordEpisodeStatistics(gym.make("Stones-21-v0"))).game.name == "Stones-21"


class Haggle(gamesenv.PythonGame):
    """The mover may pass for ever, or end the game by taking one point or three."""

    OPTIONS = (Option("doubled", (False, True), "Points count twice"),)
    num_actions = 3
    observation_shape = (1,)
    move_names = ("pass", "one", "three")

    def __init__(self, doubled=False):
        self.factor = 1 + doubled

    def start(self):
        return 0, 0

    def mover(self, position):
        return position[0]

    def legal_actions(self, position):
        return [0, 1, 2] if position[0] == 0 else [0, 1]

    def play(self, position, action):
        return 1 - position[0], (0, 1, 3)[action] * (1 - 2 * position[0])

    def margin(self, position):
        return self.factor * position[1]

    def returns(self, position):
        return (np.sign(position[1]), -np.sign(position[1])) if position[1] else None

    def observe(self, position, seat):
        return [position[0]]


def test_the_solver_finds_the_margin_of_a_game_that_can_repeat():
    gamesenv.register("Haggle", Haggle, doubled=True)
    solution = gamesenv.solve(gamesenv.load("Haggle").new())
    assert (solution.value, solution.score, solution.plies, solution.best_moves) == (1, 6, 1, ["three"])
    assert gamesenv.solve(gamesenv.load("Haggle", doubled=False).replay("pass")).score == 1


def test_an_option_without_a_registered_default_says_so():
    gamesenv.register("Haggle", Haggle)
    with pytest.raises(GamesenvError, match=r"register\('Haggle', Haggle, doubled=...\)"):
        gamesenv.load("Haggle", doubled=True)


def test_a_chosen_pass_is_a_move_like_any_other():
    gamesenv.register("Haggle", Haggle)
    session = GameSession(gamesenv.load("Haggle"), [None, None], "pass pass")
    assert session.news(2) == ["Blue played pass."]
    session.undo()
    assert session.state.history == ("pass",)
