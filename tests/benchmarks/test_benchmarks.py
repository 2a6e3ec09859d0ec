"""Every benchmark runs in tiny mode and prints its figures. Nothing here looks at how fast it was."""

import ast
import multiprocessing
import os
import re
import runpy
import sys
import tempfile
from importlib.util import find_spec
from typing import NamedTuple

import pytest

import gamesenv
import gamesenv_train
from tests.support import ROOT, grhino, random_game

BENCHMARKS = ROOT / "benchmarks"
NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?"
SCORE = r"\d+-\d+-\d+, #% \(#%-#%\)"
MOVE_TIMES = "# ms a move on average, 99% within # ms, the longest # ms"


class Case(NamedTuple):
    """One run of a benchmark."""

    command: str
    """The script's path under `benchmarks/` without its suffix, and then its arguments."""
    figures: dict[str, int]
    """Regular expressions in which "#" is a number, each with how often it must be in the output."""


def with_peer(module, present, absent):
    """Return the expected figures, which depend on whether an optional library is installed."""
    return present if find_spec(module) else absent | {f"{module} is not installed, so it is left out": 1}


CASES = [
    Case("endgames problems.txt greedy", {r"([Oo]ne thread|Two threads|The engine): # \+ # = # s": 4}),
    Case(
        "environments",
        {r"\| # \| (OpenSpiel|PettingZoo) [^|]+ \| # \| # \|": 6}
        | with_peer("pgx", {r"\| # \| pgx [^|]+ \| # \| # \|": 1}, {r"\| # \| pgx [^|]+ \| - \| - \|": 1}),
    ),
    Case("files", {": # s, # s of processor, # MB": 4, "# positions, # MB": 1, "Reading # games: # ms each": 2}),
    Case("mcts 100", {"# simulations/s, OpenSpiel #: # times": 2, "ours won #, drew #, lost #: # Elo": 2}),
    Case("python_rules", {r"(\| # ){3}\| \|": 4, r"(\| # ){5}\|": 2}),
    Case(
        "review tournament games.txt",
        {"line 1: # s, # s, # moves": 1, "# of 1 games differ": 1, "review up to # s": 1},
    ),
    Case("review losses", {"2 losses: the solver confirms # of # deciding moves": 3}),
    Case("review load", {"still listed 1 games, and its memory peaked at # MB": 1}),
    Case("scaling", {r"\| # \| # \| # \| (#)? \| # \|": 3, "steps: #, #, #, #, #": 1}),
    Case("selection", {"# built in, and # with a user's rule: #%": 3}),
    Case("server", {"median # ms, slowest # ms of # moves": 2}),
    Case("simulations", {"# simulations a second": 2}),
    Case("small_batches", with_peer("envpool", {r"(\| # ){5}\|": 2}, {r"\| # \| # \| - \| - \| - \|": 2})),
    Case("solvers ffo problems.txt", {"Under # empty squares: # in # s, # GB": 1, "more empty squares: # # in # s": 1}),
    Case("solvers guided Hex 5", {r"value \+1 in # s, all best moves in # s: d1 c2 b3 a4": 1}),
    Case("solvers quoridor 5x5 0 3", {"walls: #/# in # s, # GB": 1}),
    Case("starts", {r"\| # \| # \|": 1, r"\| - \| # \|": 3}),
    Case("learning/dead_units", {r"#% are dead \(# of #": 2}),
    Case("learning/equal_arms", {"It claimed a difference in # of 1 trials": 1}),
    Case("learning/genetic league", {"league: optimal from every won count in # of # seeds; # s": 1}),
    Case("learning/genetic default", {"default: optimal from every won count in # of # seeds; # s": 5}),
    Case("learning/genetic gauntlet", {r"by gene: \[#, ": 1, "with it: #": 1, r"winning amount: \[#, ": 1}),
    Case("learning/genetic page", {r"perfect from generation \[#, #\]": 2}),
    Case("learning/genetic Tricolore-5x5", {r"seed 0, .*: # against random, worst case": 1}),
    Case("learning/genetic Reversi-4x4 1", {r"seed 1, .*: # against random, worst case \(#, #\)": 1}),
    Case("learning/genetic tic-tac-toe", {r"by seat \[ *#\.? +#\.? *\]": 1}),
    *(
        Case(f"learning/kills {agent}", {"2 kills up to round #, # in a write. Equal to the unbroken run: True": 1})
        for agent in ("dqn", "alphazero", "genetic")
    ),
    Case("learning/cores strength Stones-21 16 2 2 1", {"played # positions": 2, f"the second: {SCORE}": 1}),
    Case("learning/cores serial Reversi-6x6 16", {"# positions a second, # cores busy, #% serial work": 1}),
    Case("learning/cores waiting Reversi-4x4", {"# positions a second without waiting, and # with 1 ms a batch": 1}),
    Case("learning/cores device Reversi-4x4 cpu", {"# simulations a second": 2}),
    Case("learning/own_games alphazero ConnectFour 0", {f"against mcts:2000: {SCORE}": 1}),
    Case("learning/own_games dqn Hex 0", {f"against mcts:200: {SCORE}": 1}),
    Case("learning/pretrain pack runs/Stones-21/alphazero/0 COMMAND", {"Packed # games and # CPU minutes": 1}),
    Case("learning/pretrain measure Stones-21", {"exploitability {'@0': #, '@64': #, '@8': #}": 1}),
    Case("learning/pretrain measure Stones-21 perfect", {"perfect {'games': #, 'score': #}": 1}),
    Case("learning/pretrain measure Reversi-8x8", {r"'score': #, 'interval': \[#, #\]|gtp-rhino is not installed": 2}),
    Case("learning/results train new --agents genetic", {"Exploitability: #": 1, "in new/Stones-21/genetic/0": 1}),
    Case("learning/results score runs", {r"`Stones-21` \| (score against `\S+`|exploitability) (\| # ){3}\|": 3}),
    Case("matches/ladder", {f"@4 against @1: {SCORE}": 2}),
    Case("matches/levels", {"'level:7': #": 1, rf"\d against \w+: {SCORE}": 7, "thinks for up to # s": 1}),
    Case("matches/strength Reversi-8x8 pretrained@8 RHINO 300", {SCORE: 1, MOVE_TIMES: 2}),
    Case("matches/strength Quoridor-9x9 greedy zquoridor:checkout@200 100", {": 0-2-0, 50.0%": 1, MOVE_TIMES: 2}),
    Case("matches/threads Reversi-8x8 100 100", {"# simulations a second on one thread, and # on two": 1, SCORE: 1}),
]

STAND_IN_FOR_NODE = """
import sys
import gamesenv

print("ready", flush=True)
for number, line in enumerate(sys.stdin):
    state = gamesenv.load("Quoridor-9x9").new()
    for move in line.split():
        state = state.play(move)
    move = state.game.moves[state.mover][state.legal_actions()[0]]
    print("? repetition" if number % 3 == 2 else f"= {move}", flush=True)
"""
"""A program that speaks the protocol of `zquoridor.js`, and declares a draw in every third answer."""


def scripts():
    """Return the benchmarks, by their names in `CASES`."""
    paths = [path for path in BENCHMARKS.rglob("*.py") if path.name != "__init__.py" and path.parent.name != "common"]
    return {path.relative_to(BENCHMARKS).with_suffix("").as_posix(): path for path in paths}


def test_every_benchmark_has_a_case():
    assert {case.command.split()[0] for case in CASES} == set(scripts())


@pytest.mark.parametrize("name", sorted(scripts()))
def test_every_subcommand_in_a_benchmarks_usage_has_a_case(name):
    docstring = ast.get_docstring(ast.parse(scripts()[name].read_text(encoding="utf-8")))
    start = f"-m benchmarks.{name.replace('/', '.')}" if "/" in name else f"benchmarks/{name}.py"
    usages = re.findall(rf"^python {re.escape(start)}\b(.*?)(?:  .*)?$", docstring, re.MULTILINE)
    assert usages, "The docstring must show the command that runs the benchmark."
    words = {word for usage in usages for word in re.split("[ |]", usage)}
    subcommands = {word for word in words if re.match("[A-Z]?[a-z]", word)}  # Placeholders are in capitals.
    assert subcommands <= {word for case in CASES if case.command.split()[0] == name for word in case.command.split()}


def run_as_main(name, arguments, inputs, scratch):
    """Run a benchmark in this process as `python` would, in the folder `inputs`, with its output in `scratch`."""
    for descriptor, stream in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(scratch / stream, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(inputs)
    os.environ["PATH"] = f"{inputs / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    sys.argv[1:] = arguments
    if "/" in name:
        runpy.run_module(f"benchmarks.{name.replace('/', '.')}", run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, str(BENCHMARKS))
        runpy.run_path(str(BENCHMARKS / f"{name}.py"), run_name="__main__")


def output_of(name, arguments, inputs, scratch):
    """Run a benchmark in a new process, which must succeed, and return what it printed."""
    # Importing torch takes longer than most tiny benchmarks do, so a fork server imports it once for all of them.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "gamesenv_train", "stable_baselines3", "torch._dynamo", "scipy.stats"])
    process = context.Process(target=run_as_main, args=(name, arguments, inputs, scratch))
    process.start()
    process.join(900)
    process.kill()
    assert process.exitcode == 0, (scratch / "stderr").read_text()[-4000:]
    return (scratch / "stdout").read_text()


def othello_score(state):
    """Return Black's final margin under perfect play, by plain minimax. Empty squares go to the winner."""
    if state.done:
        black, white, empty = map(state.text()[:-1].count, "XO-")
        return black - white + empty * ((black > white) - (black < white))
    return (max, min)[state.mover](othello_score(state.play(action)) for action in state.legal_actions())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Return a folder with seeded stand-ins for the third-party files and the runs that the benchmarks read."""
    folder = tmp_path_factory.mktemp("inputs")
    states = random_game(gamesenv.load("Reversi-8x8"), seed=0)
    (folder / "games.txt").write_text("".join(move for move in states[-1].history if move != "pass") + "\n")
    with (folder / "problems.txt").open("w") as file:
        for empty in (4, 6, 7):
            state = next(state for state in states if state.text().count("-") == empty)
            scores = {a: (1, -1)[state.mover] * othello_score(state.play(a)) for a in state.legal_actions()}
            names = state.game.moves[state.mover]
            listed = " ".join(f"{names[action]}:{score:+};" for action, score in scores.items())
            board = state.text().replace(" ", "")
            print(f"{board[:64]} {board[64]}; {listed}", file=file)
    for agent, length in (("dqn", {"steps": 64}), ("genetic", {"generations": 1}), ("alphazero", {"iterations": 1})):
        gamesenv_train.train(agent, "Stones-21", out=folder / "runs/Stones-21" / agent / "0", eval_games=4, **length)
    node = folder / "bin" / "node"
    node.parent.mkdir()
    node.write_text(f"#!{sys.executable}{STAND_IN_FOR_NODE}")
    node.chmod(0o755)
    return folder


def files_that_a_full_run_may_write():
    """Return the time of the last change of each picture, each pretrained agent's file and each benchmark."""
    folders = [ROOT / "docs" / "pictures", ROOT / "agents" / "gamesenv_agents" / "pretrained", BENCHMARKS]
    paths = [path for folder in folders for path in folder.rglob("*") if "__pycache__" not in path.parts]
    return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="several benchmarks need Linux")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.command)
def test_a_benchmark_prints_its_figures_in_tiny_mode(case, inputs, tmp_path):
    name, *arguments = case.command.split()
    arguments = [f"gtp:{grhino()} --level=1 --book=0" if word == "RHINO" else word for word in arguments]
    before = files_that_a_full_run_may_write()
    own_files = {path.name for path in inputs.iterdir()} | set(arguments)

    printed = output_of(name, [*arguments, "--tiny"], inputs, tmp_path)

    assert printed.startswith("Tiny mode")
    found = {figure: len(re.findall(figure.replace("#", NUMBER), printed)) for figure in case.figures}
    assert found == case.figures, printed
    assert files_that_a_full_run_may_write() == before
    assert {path.name for path in inputs.iterdir()} <= own_files
