"""Pattern tables and self-play on games that bring nothing but their rules."""

import hashlib
import json

import numpy as np
import pettingzoo
import pytest
import torch

import gamesenv
from gamesenv import GamesenvError
from gamesenv.games import kit
from gamesenv.networks.boards import find_board
from gamesenv.networks.layouts import digest, lay_out
from gamesenv_agents import AlphaZero, Genetic, MaskedDQN, make_vec_env
from gamesenv_agents.alphazero.centring import Centring
from gamesenv_agents.common.pattern_tables import PatternTables
from gamesenv_agents.dqn.self_play import Rollout
from gamesenv_agents.genetic.windows import build_windows
from tests.examples import connect_four, family, hex_board
from tests.networks.test_compiled_network import assert_agrees_with_torch, randomised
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


def test_a_model_from_self_play_goes_on_against_an_opponent_with_replay_and_a_target_network(tmp_path):
    MaskedDQN.self_play("Stones-21", envs=4, layers=[8]).learn(200).save(tmp_path / "run")
    model = MaskedDQN.load(tmp_path / "run", env=make_vec_env("Stones-21", 4))
    fresh = MaskedDQN(make_vec_env("Stones-21", 4))
    assert model.replay_buffer.buffer_size == fresh.replay_buffer.buffer_size
    assert model.target_update_interval == fresh.target_update_interval


def test_the_genes_of_the_windows_keep_their_order():
    layouts = [build_windows(find_board(game)) for game in (connect_four(7, 6), hex_board(7))]
    arrays = [array.astype("<i8") for each in layouts for array in (each.code_layer, each.entries, each.spots)]
    assert hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16] == "0dedcbf9bcc42f43"


@pytest.mark.parametrize("make", [lambda: connect_four(7, 6), lambda: hex_board(7)], ids=["connect four", "hex"])
def test_any_genes_of_the_windows_play_a_position_and_its_image_alike(make):
    game = make()
    genome = Genetic(game).genome
    states = [random_game(game, seed)[7] for seed in range(5)]
    images = [state.transformed(1) for state in states]
    for genes in genome.random(10, np.random.default_rng(0)):
        actions = genome.act(genes, *game.observe(states))
        assert genome.act(genes, *game.observe(images)).tolist() == game.symmetries[1].actions[actions].tolist()


@pytest.mark.slow
def test_an_external_board_is_stored_with_its_champion_and_checked(tmp_path):
    env = pettingzoo.make("aec", "classic/connect_four-v3")
    agent = Genetic(env, opponent="self", population=4, games=2, hall_games=0, playoff=0).learn(1)
    assert (agent.genome.kind, agent.opponent) == ("windows", "self")
    agent.save(tmp_path / "run")
    states = random_game(agent.game, 0)[:-1]
    boards, masks = agent.game.observe(states)
    actions, _ = Genetic.load(tmp_path / "run").predict({"observation": boards, "action_mask": masks})
    assert actions.tolist() == [agent.act(state) for state in states]

    config = json.loads((tmp_path / "run" / "config.json").read_text())
    config["model"]["genome"]["board"]["landings"][0][0] = 42
    (tmp_path / "run" / "config.json").write_text(json.dumps(config))
    with pytest.raises(GamesenvError, match="board does not fit"):
        Genetic.load(tmp_path / "run")


@kit.kernel
def is_in_the_middle(params, observation, numbers, scratch):
    numbers[0, 3] = 1


@pytest.mark.slow
def test_a_games_own_features_add_to_the_patterns_for_every_agent(tmp_path):
    features = kit.Features(version=1, of_actions=is_in_the_middle, action_size=1)
    helped = type("Helped", (family("connect_four.py", "ConnectFour"),), {"features": features})
    gamesenv.register("Helped", helped, width=7, height=6)
    game = gamesenv.load("Helped")
    settings = AlphaZero(game).settings
    assert (settings.network, settings.action_features) == ("patterns", True)

    model = MaskedDQN.self_play(game)
    assert model.policy_kwargs["patterns_of"] == model.policy_kwargs["features_of"] == game
    model.q_net.q_net[-1].bias.data[0] = 100  # The weight of the one feature.
    model.save(tmp_path / "run")
    assert gamesenv.player(tmp_path / "run", game).act(game.replay("1 2")) == 3

    genome = Genetic(game).genome
    assert genome.size == Genetic(connect_four(7, 6)).genome.size + 1
    genes = np.float32(np.arange(genome.size) == genome.size - 1)
    assert genome.act(genes, *game.observe([game.new()])).tolist() == [3]


def test_in_self_play_all_individuals_meet_the_same_members_of_their_population():
    agent = Genetic("Reversi-4x4", population=8, games=6, hall_games=2, playoff=0, seed=0)
    seatings = np.array([agent.step("game").last_game.seating for _ in range(64)]).reshape(8, 4, 2, 2)
    owners = seatings[:, :, [0, 1], [0, 1]]
    rivals = seatings[:, :, [0, 1], [1, 0]]
    assert (owners == np.arange(8)[:, None, None]).all()
    assert (rivals == rivals[:1, :, :1]).all()
    assert set(rivals[0, :3, 0]) <= set(range(8))
    assert rivals[0, 3, 0] == 8


@pytest.mark.slow
@pytest.mark.learning
@pytest.mark.parametrize(
    ("make", "opponent", "least"),
    [(lambda: connect_four(7, 6), "alphabeta:2", 0.5), (lambda: hex_board(7), "mcts:200", 0.2)],
    ids=["connect four", "hex"],
)
def test_evolution_learns_a_board_from_its_own_games(make, opponent, least):
    agent = Genetic(make(), seed=SEED).learn(100)
    assert gamesenv.evaluate(agent, agent.game, opponent, games=400, opening_plies=2).mean_return > least


def test_a_centred_layer_learns_as_one_whose_inputs_are_centred():
    generator = torch.Generator().manual_seed(0)
    inputs = torch.rand(64, 5, generator=generator) + 3
    targets = torch.rand(64, 2, generator=generator)
    ours, plain = torch.nn.Linear(5, 2), torch.nn.Linear(5, 2)
    plain.weight.data = ours.weight.data.clone()
    plain.bias.data = ours(inputs.mean(dim=0)).detach()
    centring = Centring([ours])
    optimizers = [torch.optim.AdamW(layer.parameters(), lr=0.01) for layer in (ours, plain)]
    for _ in range(10):
        with centring.measuring():
            outputs = ours(inputs), plain(inputs - inputs.mean(dim=0))
        for output, optimizer in zip(outputs, optimizers, strict=True):
            optimizer.zero_grad()
            (output - targets).square().mean().backward()
        centring.step(optimizers[0], centring.take_means())
        optimizers[1].step()
    assert torch.allclose(ours(inputs), plain(inputs - inputs.mean(dim=0)), atol=1e-3)
