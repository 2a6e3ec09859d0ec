"""Each run is trained and played with its own objects of the user's, although they may all have one name."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import gamesenv
import gamesenv_train
from gamesenv import GamesenvError
from gamesenv_agents import AlphaZero
from gamesenv_agents.runs import folders
from gamesenv_train import cli
from gamesenv_train.reports.players import OwnCode
from gamesenv_train.training import final_evaluation, metrics
from tests import measuring, own_code, toys
from tests.dice import Dice
from tests.own_code import Net, by_visits, constant_loss, sgd
from tests.support import DATA, ROOT

QUICK = {"iterations": 2, "games": 4, "actors": 1, "batch_size": 8, "search_simulations": 4, "window": 64}
QUICK |= {"eval_opponents": ["random"], "eval_games": 4}
LEARNING = {"iterations": 3, "plies": 16}
"""Long enough for games to end, so that the loss and the optimizer are used."""
OLD_RUN = DATA / "alphazero-own-code-format-4"
OLD_CODE = {"network": Net, "loss": constant_loss(1), "optimizer": sgd(0.1), "selection": by_visits(-1)}
train = partial(gamesenv_train.train, "alphazero", "Stones-21", **QUICK)
sweep = partial(gamesenv_train.sweep, "alphazero", "Stones-21", seeds=1, out="sweep", **QUICK)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measuring.sparingly(monkeypatch)
    monkeypatch.setattr(final_evaluation, "GAMES_WITH_SEARCH", 4)
    monkeypatch.setattr(final_evaluation, "GAMES_AGAINST_GREEDY", 4)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def spreads_its_visits(player):
    return player.analyze(player.game.new()).probabilities.max() < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_each_arm_is_trained_loaded_and_rated_with_its_own_objects(jobs, monkeypatch):
    arms = {"3": own_code.arm(3) | {"selection": by_visits(-1)}, "5": own_code.arm(5) | {"selection": by_visits(1)}}
    runs = sweep(arms=arms, jobs=jobs, **LEARNING)
    for run, width in zip(runs, (3, 5), strict=True):
        assert (len(folders.read(run).tensors["body.bias"]), metrics.last(run.path)["train/loss"]) == (width, width)
        for player in (gamesenv.player(run, "Stones-21"), AlphaZero.load(run)):
            assert (player.network.body.out_features, spreads_its_visits(player)) == (width, width == 3)

    make_player, loaded = OwnCode.player, set()

    def noting(code, groups, group, run, game):
        player = make_player(code, groups, group, run, game)
        loaded.add((run.path.parent.name, spreads_its_visits(player)))
        return player

    monkeypatch.setattr(OwnCode, "player", noting)
    for report in (partial(gamesenv_train.report, runs), partial(gamesenv_train.report, "sweep", arms=arms)):
        loaded.clear()
        assert [row["label"] for row in report(elo=True, games=2).rows] == ["3", "5"]
        assert loaded == {("3", True), ("5", False)}
    networks = [arm["network"] for arm in arms.values()]
    with pytest.raises(GamesenvError, match="arms="):
        gamesenv_train.report("sweep", elo=True, games=2, code=[*networks, arms["3"]["selection"]])


@pytest.mark.slow
def test_an_arm_gets_the_values_that_the_caller_has_set_and_may_drop_a_shared_object(monkeypatch):
    monkeypatch.setitem(own_code.SETTINGS, "loss", 7.0)
    arms = {"shared": {}, "plain": {"loss": None, "network": "mlp"}}
    shared, plain = sweep(arms=arms, loss=own_code.loss_from_settings, network=Net, **LEARNING)
    assert metrics.last(shared.path)["train/loss"] == 7
    training = folders.read(plain).config.training
    assert (plain.code, training["loss"], training["network"]) == ({}, None, "mlp")


@pytest.mark.slow
def test_the_commands_keep_two_partials_of_one_class_apart(capsys):
    line = "sweep alphazero Stones-21 --iterations 1 --seeds 1 --set games=4 --set eval_opponents=[] --out sweep"
    line += " --set network=tests.own_code:narrow,tests.own_code:wide"
    assert cli.run(line.split()) == 0
    assert [len(folders.read(run).tensors["body.bias"]) for run in sorted(Path("sweep").glob("*/*"))] == [3, 5]
    assert (cli.run(line.split()), "--resume" in capsys.readouterr().err) == (2, True)
    assert cli.run([*line.split(), "--resume"]) == 0
    networks = "--network tests.own_code:wide --network tests.own_code:narrow"
    assert cli.run(f"report sweep --elo --games 2 {networks}".split()) == 0


@pytest.mark.slow
def test_the_command_brings_files_that_cannot_be_pickled_to_its_runs():
    game = (ROOT / "train" / "scripts" / "pig.py").read_text()
    Path("locked_game.py").write_text(f"{game}\nimport threading\nPig.lock = threading.Lock()\n")
    Path("locked_net.py").write_text(
        "import threading\nfrom tests.own_code import Net\nclass Locked(Net):\n    lock = threading.Lock()\n"
    )
    line = "--games locked_game.py sweep alphazero Pig --option goal=4 --network locked_net.py:Locked --iterations 1"
    line += " --seeds 1 --set games=4 --set eval_opponents=[] --out sweep"
    subprocess.run(
        [sys.executable, "-m", "gamesenv_train", *line.split()],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])},
        check=True,
    )
    config = folders.read("sweep/seed-0").config
    assert (config.game.options["goal"], config.training["network"]) == (4, "locked_net:Locked")
    start = json.loads(Path("sweep/seed-0/log.jsonl").read_text().splitlines()[0])
    assert start["command"].startswith("gamesenv --games locked_game.py train alphazero Pig --option ")


def test_a_sweep_goes_on_with_runs_of_a_users_code_only_when_told_to():
    train(out="sweep/mine/seed-0", label="mine", loss=constant_loss(1))
    before = files()
    with pytest.raises(GamesenvError, match=r"your own loss.*resume=True"):
        sweep(arms={"new": {}, "mine": {"loss": constant_loss(2)}})
    with pytest.raises(GamesenvError, match="already holds a run"):
        train(out="sweep/mine/seed-0", label="mine", loss=constant_loss(2))
    (run,) = sweep(arms={"mine": {"loss": constant_loss(1)}}, resume=True)
    assert (run.path, files()) == (Path("sweep/mine/seed-0"), before)


def test_a_users_game_counts_as_their_code():
    game = toys.loaded(Dice)
    settings = {"generations": 1, "population": 8, "eval_opponents": []}
    gamesenv_train.train("genetic", game, out="sweep/a/seed-0", label="a", **settings)
    again = partial(gamesenv_train.sweep, "genetic", game, arms={"a": {}}, seeds=1, out="sweep", **settings)
    with pytest.raises(GamesenvError, match="your own game"):
        again()
    assert len(again(resume=True)) == 1


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"arms": {"a": {}}, "resume": True, "out": None}, "out="),
        ({"arms": {name: {"label": "same", "loss": constant_loss(1)} for name in "ab"}}, "label of its own"),
    ],
)
def test_a_sweep_that_could_mix_runs_up_is_refused(keywords, message):
    with pytest.raises(GamesenvError, match=message):
        sweep(**keywords)
    assert list(Path().iterdir()) == []


def test_runs_whose_code_may_differ_are_pooled_only_under_a_label():
    def sizes(folder):
        return [row["runs"] for row in gamesenv_train.summarize(folder)]

    for seed in (0, 1):
        train(out=f"unlabelled/{seed}", seed=seed, loss=constant_loss(seed))
        train(out=f"labelled/{seed}", seed=seed, loss=constant_loss(1), label="mine")
        train(out=f"partials/{seed}", seed=seed, network=partial(Net, dropout=seed / 2))
        train(out=f"edited/{seed}", optimizer=sgd(0.1 + seed), label="mine", **LEARNING)
    assert list(map(sizes, ["unlabelled", "labelled", "partials", "edited"])) == [[1, 1], [2], [1, 1], [1, 1]]


def test_a_run_of_format_4_with_digests_plays_and_resumes():
    run = shutil.copytree(OLD_RUN, Path("sweep/mine/seed-0"))
    assert "<lambda>#" in (run / "config.json").read_text()
    (swept,) = sweep(arms={"mine": OLD_CODE}, resume=True)
    assert spreads_its_visits(gamesenv.player(swept, "Stones-21"))
    assert train(out=run, resume=True, iterations=3, **OLD_CODE).agent.iterations == 3


def test_runs_of_format_4_are_grouped_by_their_digests():
    for seed, digest in enumerate(["aaaaaaaa", "aaaaaaaa", "bbbbbbbb"]):
        path = shutil.copytree(OLD_RUN, Path("runs", str(seed))) / "config.json"
        config = json.loads(path.read_text())
        config["training"] |= {"seed": seed, "loss": f"mine:loss#{digest}"}
        path.write_text(json.dumps(config))
    assert [row["seeds"] for row in gamesenv_train.summarize("runs")] == [[0, 1], [2]]
    train(out="new", label="mine", seed=1, **OLD_CODE)
    assert [row["seeds"] for row in gamesenv_train.summarize([OLD_RUN, "new"])] == [[0, 1]]
