"""Pattern tables and self-play on games that bring nothing but their rules."""

import numpy as np
import pettingzoo
import pytest
import torch

import gamesenv
from gamesenv import GamesenvError
from gamesenv.networks.boards import find_board
from gamesenv.networks.layouts import digest, lay_out
from gamesenv_agents import AlphaZero, MaskedDQN
from gamesenv_agents.dqn.self_play import Rollout
from gamesenv_agents.pattern_tables import PatternTables
from tests.agents.test_compiled_network import assert_agrees_with_torch, randomised
from tests.examples import connect_four, family, hex_board
from tests.support import SEED, random_game

pytestmark = pytest.mark.filterwarnings("ignore:.*distinct")


def test_random_games_show_where_each_action_lands():
    assert find_board(hex_board(7)).landings == [[cell] for cell in range(49)]
    assert find_board(connect_four(7, 6)).landings == [list(range(column, 42, 7)) for column in range(7)]
    theirs = find_board(gamesenv.from_pettingzoo(pettingzoo.make("aec", "classic/connect_four-v3")))
    assert (theirs.height, theirs.width, theirs.landings[0]) == (6, 7, [35, 28, 21, 14, 7, 0])
    assert find_board(gamesenv.load("Stones-21")) is None


def test_the_layouts_that_stored_weights_depend_on_do_not_change():
    games = (connect_four(7, 6), hex_board(7), gamesenv.load("Reversi-8x8"))
    assert list(map(digest, games)) == ["a6a765e4de41733c", "b44684bdf64bf30d", "27009112d2645c5c"]


@pytest.mark.parametrize("make", [lambda: connect_four(7, 6), lambda: hex_board(7)], ids=["connect four", "hex"])
def test_tables_read_images_alike_and_the_compiled_network_reads_them_as_torch_does(make):
    game = make()
    tables = PatternTables(lay_out(game))
    for table in tables.parameters():
        table.data = torch.randn(table.shape, generator=torch.Generator().manual_seed(0))
    state = random_game(game, 1)[8]
    boards, masks = game.observe([state, state.transformed(1), game.new()])
    vectors, _ = tables(torch.from_numpy(boards).flatten(1), torch.from_numpy(masks))
    assert torch.allclose(vectors[0], vectors[1], atol=1e-4)
    assert not torch.allclose(vectors[0], vectors[2], atol=1)
    agent = randomised(AlphaZero(game))
    assert agent.settings.network == "patterns"
    assert_agrees_with_torch(agent)


@pytest.mark.parametrize(
    "make",
    [
        lambda game: AlphaZero(game, games=32, batch_size=32, search_simulations=2).learn(20),
        lambda game: MaskedDQN.self_play(game).learn(5000),
    ],
)
def test_a_run_loads_whole_and_is_refused_once_its_tables_would_mean_something_else(make, tmp_path):
    game = hex_board(6)
    agent = make(game)
    agent.save(tmp_path / "run")
    loaded = type(agent).load(tmp_path / "run").tensors()
    assert loaded["patterns.vectors"].any()
    assert all(torch.equal(tensor, loaded[name]) for name, tensor in agent.tensors().items())

    class Plain(family("hex.py", "Hex")):
        def configure(self):
            super().configure()
            self.symmetries = self.symmetries[:1]

    gamesenv.register("Hex", Plain, size=6)
    with pytest.raises(GamesenvError, match="symmetries have changed"):
        gamesenv.player(tmp_path / "run", "Hex")


def test_a_target_changes_sign_with_the_mover_and_stops_at_the_end_and_at_a_bad_move():
    """One game: a move that passes the turn, one that keeps it, the winning one, and the next game's first."""
    q_values = np.float32([[0.1, 0], [0.2, 0], [0.5, 0], [0, 0.9], [0.3, 0]])[:, None]
    rollout = Rollout({}, torch.zeros(4, 1, dtype=torch.long), np.c_[[0, 0, 1, 0]], np.c_[[-1, 1, 0, -1]])
    second = 0.15 * 0.5 + 0.85 * 1
    assert rollout.targets(q_values, 1).ravel().tolist() == pytest.approx(
        [-0.15 * 0.2 - 0.85 * second, second, 1, -0.3]
    )
    q_values[1, 0, 1] = 0.8
    assert rollout.targets(q_values, 1)[0].item() == pytest.approx(-0.8)


@pytest.mark.learning
def test_self_play_finds_perfect_play_in_stones():
    model = MaskedDQN.self_play("Stones-21", seed=SEED, layers=[32], envs=64, batch_size=128).learn(150_000)
    assert gamesenv.grade(model, "Stones-21").optimal_share == 1


def test_self_play_is_refused_where_one_seats_value_is_not_the_opposite_of_the_others():
    with pytest.raises(GamesenvError, match="two players whose returns sum to zero"):
        MaskedDQN.self_play("Counting-30-3p")


@pytest.mark.slow
@pytest.mark.learning
def test_the_dqn_learns_hex_by_self_play():
    game = hex_board(7)
    model = MaskedDQN.self_play(game, seed=SEED).learn(600_000)
    assert gamesenv.evaluate(model, game, "mcts:200", games=100, opening_plies=2).mean_return > 0.5
