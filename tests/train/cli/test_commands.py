import csv
import importlib.metadata
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import typer
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gamesenv
from gamesenv_agents import Genetic, MaskedDQN
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.runs import folders
from gamesenv_train import cli
from gamesenv_train.training import settings
from tests import measuring
from tests.support import PRECISION, ROOT, SEED, python

QUICK = """
layers = [32]
batch_size = 64
learning_starts = 200
target_update_interval = 300
envs = 16
snapshot_every = 500
buffer_size = 5000
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("quick.toml").write_text(QUICK)
    measuring.sparingly(monkeypatch, rows=3)


@pytest.fixture
def command(capsys):
    def run(line, *more):
        assert cli.run([*line.split(), *more]) == 0
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in line else output

    return run


def test_list(command):
    assert [game["name"] for game in command("list --json")] == gamesenv.names()
    assert "Quoridor-9x9-4p-v0" in command("list")


def test_solve(command):
    assert "Score: -10\nBest moves: b1 a2 d3 c4" in command("solve Reversi-4x4")
    assert command("solve Counting-30 --option target=31 --json --moves", "3 3 1")["best_moves"] == ["3"]
    assert command("solve Stones-21 --json --position", "5 1")["seat_values"] == [1, -1]
    assert "Green can make sure of -1" in command("solve Counting-30-3p")


def test_grade(command):
    text = command("grade Tricolore-5x5 random")
    assert all(part in text for part in ("-0.9791", "-0.9415", "Here is a game that the player loses as Red"))
    assert gamesenv.load("Tricolore-5x5").replay(text.splitlines()[-1]).returns == (-1, 1)
    assert command("grade Stones-21 perfect --json")["exploitability"] == 0


def test_grade_says_how_hard_the_sample_of_a_large_game_is(command):
    assert "looking 4 moves ahead" in command("grade Reversi-6x6 greedy --positions 20")
    result = command("grade Reversi-6x6 random --positions 20 --json")
    assert (result["look_ahead"], result["random_share"]) == (4, pytest.approx(result["optimal_share"]))


def test_arena(command):
    result = command("arena Reversi-6x6 random mcts:200 --games 20 --records out/games.pgn --json")
    assert [(s["player"], s["wins"] > 16) for s in result["standings"]] == [("mcts:200", True), ("random", False)]
    lines = Path("out/games.pgn").read_text().splitlines()
    assert len({gamesenv.load("Reversi-6x6").replay(line).history for line in lines}) == result["distinct_games"] == 20
    assert "95% interval" in command("arena Counting-30-3p random greedy mcts:9 --games 3")


@pytest.mark.parametrize("recipe", ["", "--opponent snapshots", "--recipe duel", "--opponent mcts:5"])
def test_a_seed_repeats_a_run_exactly_however_it_is_graded(command, recipe, monkeypatch):
    for out, seed, rows in (("a", 1, 1), ("b", 1, 7), ("c", 2, 1)):
        measuring.sparingly(monkeypatch, rows)
        command(f"train dqn Stones-21 --steps 2048 --seed {seed} --out {out} --config quick.toml {recipe}")
    a, b, c = (Path(out, folders.WEIGHTS).read_bytes() for out in "abc")
    assert a == b != c
    assert [len(metrics(out)) for out in "ab"] == [2, 8]


@pytest.mark.learning
@pytest.mark.parametrize(
    "recipe",
    [
        "--opponent self",
        *(pytest.param(flag, marks=pytest.mark.slow) for flag in ("--recipe duel", "--opponent snapshots")),
    ],
)
def test_training_reaches_perfect_play_and_logs_the_way_there(command, recipe):
    flags = f"--option target=13 --steps 40000 --config quick.toml --seed {SEED} --json"
    result = command(f"train dqn Stones-21 {flags} {recipe}")
    run = Path(result["run"])
    assert (run, result["against_random"]["illegal_moves"]) == (Path("runs/Stones-21-dqn-1"), 0)
    assert command(f"grade Stones-21 {run} --option target=13 --json")["exploitability"] == 0
    rows = metrics(run)
    assert [float(row["grade/exploitability"]) for row in (rows[0], rows[-1])] == [1, 0]
    logged = EventAccumulator(str(run / folders.TENSORBOARD)).Reload().Scalars("grade/exploitability")
    assert [event.step for event in logged] == [int(row["steps"]) for row in rows]
    assert json.loads((run / folders.CONFIG).read_text())["training"]["steps"] == 40000


def metrics(run):
    return list(csv.DictReader(Path(run, folders.METRICS).read_text().splitlines()))


@pytest.mark.learning
def test_alphazero_trains_to_a_player_and_logs_what_the_manual_explains(command):
    Path("az.toml").write_text("width = 16\ngames = 16\nbatch_size = 32\npromotion_every = 4\n")
    flags = f"--iterations 32 --recipe classic --config az.toml --seed {SEED} --precision {PRECISION}"
    command(f"train alphazero Stones-21 --option target=9 {flags} --out az")
    assert command("grade Stones-21 az@16 --option target=9 --json")["exploitability"] == 0
    manual, last = (ROOT / "docs" / "alphazero.md").read_text(encoding="utf-8"), metrics("az")[-1]
    assert {"selfplay/ended_by_limit", "promotion/return", "eval/return_vs_mcts"} < last.keys()
    assert [name for name in last if name.startswith(("selfplay", "train", "promo")) and name not in manual] == []


def test_genetic_shows_its_genes_and_exports_its_individuals(capsys):
    assert cli.run(["train", "genetic", "Counting-30", "--recipe", "league", "--out", "run"]) == 0
    *_, top, _, _, tens, units, marks = capsys.readouterr().err.splitlines()
    champion = Genetic.load("run").champion
    numbers = [int(tens.ljust(60)[column] + units[column]) for column in range(0, 60, 2)]
    assert numbers == list(range(1, 31))
    # The league draws only from NumPy's generator and compares genes, so seed 0 gives this on every processor.
    assert [number for number in numbers if marks[2 * number - 2] == "^"] == list(range(1, 30, 4))
    assert [top.ljust(60)[2 * gene] != " " for gene in range(30)] == (champion * 24 > 16.5).tolist()
    rows = list(csv.DictReader(Path("run", folders.INDIVIDUALS).read_text().splitlines()))
    assert (len(rows), rows[0]["generation"], sum(int(row["wins"]) for row in rows)) == (20, "199", 380)
    assert float(metrics("run")[-1]["grade/exploitability"]) == 0


def test_a_run_is_replaced_only_when_asked_and_its_name_stays_text(command, capsys):
    train = "train dqn Stones-21 --steps 10 --config quick.toml --out [bold]:smile:"
    assert "[bold]:smile:" in command(train)
    assert cli.run([*train.split(), "--seed", "5"]) == 2
    assert cli.run([*train.split(), "--overwrite", "--opponent", "nobody"]) == 2
    assert folders.read("[bold]:smile:").config.training["seed"] == 0
    command(train + " --seed 5 --overwrite")
    assert folders.read("[bold]:smile:").config.training["seed"] == 5
    assert "[bold]:smile:" in command("arena Stones-21 random [bold]:smile: --games 2")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("lst", "lst"),
        ("train", "Missing argument"),
        ("train dqn", "GAME"),
        ("train dqn Tricolor", "Did you mean 'Tricolore-"),
        ("train dqn Stones-21 --minutes soon", "--minutes"),
        ("train dqn Stones-21 --minutes 0", "greater than 0"),
        ("train dqn Stones-21 --minutes nan", "nan"),
        ("train dqn Stones-21 --minutes 1 --steps 5", "not both"),
        ("train dqn Stones-21 --seed -1", "seed"),
        ("train dqn Stones-21 --recipe dual", "'duel'"),
        ("train dqn Stones-21 --recipe duel --opponent greedy", "greedy"),
        ("train dqn Counting-30-3p --recipe duel", "two players"),
        ("train dqn Stones-21 --option target", "NAME=VALUE"),
        ("train dqn Stones-21 --option target=1", "from 2 to 1000"),
        ("train dqn Stones-21 --opponent gready", "Did you mean 'greedy'"),
        ("train dqn Reversi-8x8 --opponent perfect", "perfect plays"),
        ("train dqn Stones-21 --config absent.toml", "absent.toml"),
        ("train dqn Stones-21 --device abacus", "abacus"),
        ("train dqn Stones-21 --out quick.toml", "not a run"),
        ("train dqn Stones-21 --out quick.toml/run", "quick.toml"),
        ("train alphazero Stones-21 --recipe modern", "'classic'"),
        ("train alphazero Stones-21 --minutes 1 --iterations 5", "not both"),
        ("train alphazero Stones-21 --device abacus", "abacus"),
        ("train alphazero Stones-21 --config quick.toml", "Unknown setting"),
        ("train genetic Reversi-4x4 --recipe league", "'values' needs a one-hot count"),
        ("train genetic Stones-21 --generations 0", "generations"),
        ("train genetic Stones-21 --opponent gready", "Did you mean 'greedy'"),
        ("train genetic Reversi-8x8 --opponent perfect", "perfect plays"),
        ("demo --out quick.toml", "is a file"),
        ("solve Reversi-8x8 --moves f5d6a1", "Move 3 of the record: 'a1'"),
        ("solve Quoridor-9x9", "2 GB"),
        ("solve Stones-21 --seconds -1", "above 0"),
        ("grade Stones-21 runs/none", f"no run at {Path('runs/none')}"),
        ("grade Stones-21 pretrained --option target=9", "no pretrained player for Stones-21 (target=9)"),
        ("train genetic Stones-21 --resume", "no run to resume"),
        ("--games quick.toml list", "takes a Python file"),
        ("play Stones-21 --seat 2", "from 0 to 1"),
        ("play Stones-21 --opponent persn", "Unknown player"),
        ("play Stones-21 --moves 4", "Move 1 of the record"),
        ("play Stones-21 --seed -1", "seed"),
        ("serve --port 70000", "--port"),
        ("serve --runs absent", "no folder absent"),
        ("serve --seconds nan", "--seconds"),
        ("report", "RUN"),
        ("report absent", "no run at absent"),
        ("report absent --out quick.toml", "is a file"),
        ("analyze Stones-21 absent.txt", "Cannot read absent.txt"),
        ("analyze Stones-21 .", "it is a folder"),
        ("analyze Stones-21 quick.toml --last 0", "--last"),
        ("analyze Stones-21 quick.toml --seconds 0", "above 0"),
        ("analyze Stones-21 quick.toml --gif game.png", "ends in .gif"),
        ("arena Stones-21 random", "2 to 64 players"),
        ("arena Stones-21 random greedy --records quick.toml", "exists"),
    ],
)
def test_a_mistake_exits_2_with_one_line_and_writes_nothing(line, named, capsys):
    assert cli.run(line.split()) == 2
    error = capsys.readouterr().err
    assert named in error
    assert error.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["quick.toml"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_config_reads_the_same_however_it_was_saved(encoding, newline):
    Path("saved.toml").write_text("# café\nminutes = 3\nlayers = [8]\n", encoding=encoding, newline=newline)
    assert settings.read_file(Path("saved.toml")) == {"minutes": 3, "layers": [8]}


def test_flags_win_over_the_config_and_its_mistakes_are_named():
    values = settings.merged({"minutes": 3, "seed": 4, "gamma": 1}, {"steps": 10, "seed": None}, "steps")
    chosen = DQNRunSettings.for_new_run(values)
    assert (chosen.minutes, chosen.steps, chosen.seed, chosen.gamma) == (None, 10, 4, 1)
    with pytest.raises(gamesenv.GamesenvError, match="Did you mean 'learning_rate'"):
        DQNRunSettings.for_new_run({"learningrate": 1})
    with pytest.raises(gamesenv.GamesenvError, match=r"gamma: .* less than or equal to 1, got 2"):
        DQNRunSettings.for_new_run({"gamma": 2})


def test_the_version_is_that_of_the_installed_package(command):
    assert command("--version") == f"gamesenv {importlib.metadata.version('gamesenv')}\n"
    assert gamesenv.__version__ == importlib.metadata.version("gamesenv")


@pytest.mark.parametrize(
    ("agent", "released"),
    [
        ("dqn", "--steps --opponent --device"),
        ("alphazero", "--iterations --ray --device"),
        ("genetic", "--generations --opponent"),
    ],
)
def test_each_train_command_keeps_its_released_flags(agent, released):
    shared = "--minutes --seed --recipe --config --out --overwrite --resume --option --json"
    parameters = typer.main.get_command(cli.app).commands["train"].params
    assert {flag for parameter in parameters for flag in parameter.opts} >= {*shared.split(), *released.split()}


def test_a_run_records_its_precision_and_may_be_resumed_in_the_other(command):
    Path("az.toml").write_text("width = 8\ngames = 8\nbatch_size = 16\n")
    train = "train alphazero Stones-21 --config az.toml --iterations 6"
    command(f"{train} --out plain")
    command(f"{train} --out half --precision bfloat16")
    plain, half = folders.read("plain"), folders.read("half")
    assert [run.config.training["precision"] for run in (plain, half)] == ["float32", "bfloat16"]
    assert not torch.equal(plain.tensors["trunk.0.weight"], half.tensors["trunk.0.weight"])
    command("train alphazero Stones-21 --out half --resume --iterations 8 --precision float32")
    assert folders.read("half").counters["iterations"] == 8


def test_help_needs_no_torch():
    code = "import sys; from gamesenv_train import cli; cli.run([]); cli.run(['list']); print('torch' in sys.modules)"
    output = python(code).stdout
    assert "arena" in output
    assert output.endswith("False\n")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_keeps_the_weights_so_far():
    code = "import signal; signal.signal(2, signal.default_int_handler); from gamesenv_train import cli; cli.main()"
    line = [sys.executable, "-c", code, "train", "dqn", "Stones-21", "--minutes", "30", "--out", "run"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not Path("run", folders.METRICS).exists():
            time.sleep(0.1)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert "All the training so far is in run" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert MaskedDQN.load("run").num_timesteps > 0


def test_genetic_ends_by_printing_the_champion_that_it_saved(capsys):
    assert cli.run(["train", "genetic", "Stones-21", "--generations", "7", "--out", "run"]) == 0
    assert capsys.readouterr().err.split()[-40:] == Genetic.load("run").chart().split()[-40:]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("layers", "64", [64]),
        ("layers", "64,32", [64, 32]),
        ("layers", "[64, 32]", [64, 32]),
        ("channels", "[]", []),
        ("steps", "1e5", 100_000),
        ("learning_rate", "1e-3", 0.001),
        ("gamma", "1", 1.0),
        ("double", "False", False),
        ("opponent", "mcts:20", "mcts:20"),
        ("opponent", "runs/a,b", "runs/a,b"),
        ("opponent", "'007'", "007"),
        ("eval_opponents", "random,mcts:20", ["random", "mcts:20"]),
    ],
)
def test_set_reads_a_value_as_its_setting_needs_it(name, text, value):
    assert repr(settings.parse_value(DQNRunSettings, name, text)) == repr(value)


def test_a_duel_logs_how_its_two_dqns_do_against_each_other(command):
    """With two stones, the first seat wins unless it explores."""
    game = "Stones-21 --option target=2 --option max_take=2"
    command(f"train dqn {game} --recipe duel --steps 4000 --config quick.toml --out run")
    assert float(metrics("run")[-1]["duel/first_seat_return"]) > 0.5


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        ("Counting-30", "+1 (a win with perfect play)"),
        ("Quoridor-3x3", "-1 (a loss with perfect play, so the best moves only delay it)"),
        ("Tricolore-5x5", "+0 (the average result over the game's luck)"),
    ],
)
def test_solve_says_what_the_value_means(line, meaning, command):
    assert f"Value for Red: {meaning}" in command(f"solve {line}")
