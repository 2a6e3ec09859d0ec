import shutil
import sys
from pathlib import Path

import pytest

import gamesenv
import gamesenv_train
from gamesenv import GamesenvError
from gamesenv_agents.runs import folders
from gamesenv_train.training import metrics
from tests.support import PRECISION, ROOT, SEED, isolated

pytestmark = pytest.mark.slow


@pytest.mark.learning
def test_a_cluster_of_two_nodes_trains_an_unbeatable_player_although_one_is_killed(tmp_path):
    (tmp_path / "matches.toml").write_text("promotion_every = 4\n")
    arguments = "Reversi-4x4", "--iterations", 100, "--config", "matches.toml", "--seed", SEED, "--precision", PRECISION
    output = isolated(sys.executable, Path(__file__).with_name("two_nodes.py"), *arguments, cwd=tmp_path)
    assert "was lost. Its moves are played again" in output
    assert "promotion/return" in metrics.last(tmp_path / "run")
    assert gamesenv.grade(tmp_path / "run", "Reversi-4x4", positions=100).exploitability == 0


def test_an_address_that_nobody_answers_is_refused_at_once(tmp_path):
    code = """
from gamesenv_train import cli
import sys; sys.stderr = sys.stdout
for address in "127.0.0.1:6379", "nonsense":
    print(cli.run(["train", "alphazero", "Stones-21", "--ray", address]))
"""
    lines = isolated(sys.executable, "-c", code, cwd=tmp_path).splitlines()
    assert ("No Ray cluster answers" in lines[0], "HOST:PORT" in lines[2], lines[1::2]) == (True, True, ["2", "2"])
    assert list(tmp_path.iterdir()) == []


def test_a_cluster_plays_the_same_arena_games_trains_a_users_network_and_runs_a_sweep(tmp_path):
    shutil.copy(ROOT / "tests" / "agents" / "own_network.py", tmp_path / "networks.py")
    shutil.copy(ROOT / "tests" / "own_code.py", tmp_path)
    shutil.copy(ROOT / "tests" / "dice.py", tmp_path)
    code = """
from ray.cluster_utils import Cluster
import dice, gamesenv, gamesenv_train, own_code
from gamesenv_train import cli
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 2, "include_dashboard": False})
arena = ["arena", "Reversi-6x6", "pretrained@0", "pretrained@8", "--games", "40", "--records"]
assert cli.run([*arena, "here.pgn"]) == 0
assert cli.run([*arena, "there.pgn", "--ray", cluster.address]) == 0
train = "train alphazero Stones-21 --iterations 2 --network networks:Net --set games=8 --set eval_games=4 --out own"
sweep = "sweep genetic Stones-21 --generations 2 --seeds 2 --out sweep"
for line in train, sweep:
    assert cli.run([*line.split(), "--ray", cluster.address]) == 0
seams = {
    "targets": {"won": lambda end, seat: end.returns[seat]},
    "selection": lambda prior, q_value, visits, parent_visits: q_value + prior / (1 + visits),
}
small = {"iterations": 8, "games": 8, "batch_size": 16, "eval_opponents": [], "ray": cluster.address}
gamesenv_train.train("alphazero", "Stones-21", out="seams", **seams, **small)
gamesenv_train.train("alphazero", "Stones-21", out="local", **seams, **small | {"ray": None})
gamesenv.register("Dice", dice.Dice)
for out, address in ("dice-here", None), ("dice-there", cluster.address):
    gamesenv_train.train("alphazero", "Dice", out=out, **small | {"ray": address, "actors": 2, "iterations": 3})
arms = {str(width): own_code.arm(width) | seams for width in (3, 5)}
gamesenv_train.sweep("alphazero", "Stones-21", arms=arms, seeds=1, out="arms", **small)
cluster.shutdown()
"""
    isolated(sys.executable, "-c", code, cwd=tmp_path)
    assert "train/loss" in metrics.last(tmp_path / "seams")
    assert metrics.last(tmp_path / "seams")["steps"] == 8 * 2 * 8 * 4
    for runs in ("local", "seams"), ("dice-here", "dice-there"):
        here, there = (folders.read(tmp_path / run).tensors for run in runs)
        assert all(tensor.equal(there[name]) for name, tensor in here.items())
    for width in (3, 5):
        run = tmp_path / "arms" / str(width) / "seed-0"
        assert (len(folders.read(run).tensors["body.bias"]), metrics.last(run)["train/loss"]) == (width, width)
    assert metrics.last(tmp_path / "own")["steps"] > 0
    assert [row["runs"] for row in gamesenv_train.summarize(tmp_path / "sweep")] == [2]
    games = (tmp_path / "there.pgn").read_text().splitlines()
    assert len(games) == 40
    assert games == (tmp_path / "here.pgn").read_text().splitlines()


def test_our_command_never_starts_a_ray(monkeypatch):
    ray = pytest.importorskip("ray")
    from gamesenv_train.cluster import connection

    monkeypatch.setenv("RAY_ADDRESS", "local")
    monkeypatch.setattr(ray, "init", lambda *arguments, **keywords: pytest.fail("Ray was asked to start"))
    for address in ("auto", "local", ""):
        with pytest.raises(GamesenvError, match="HOST:PORT"), connection.connect(address):
            pass
