"""What a notebook shows, the manual's two notebooks, and what an interrupt does in a notebook."""

import html
import pydoc
import re
import signal

import nbclient
import nbformat
import pytest

import gamesenv
import gamesenv_agents
import gamesenv_train
from gamesenv.games import kit
from tests import measuring
from tests.play.browser import MARKUP
from tests.support import ROOT


def test_results_show_as_pictures_or_tables_and_names_stay_text(tmp_path):
    (tmp_path / "game.pgn").write_text(f'[Black "{MARKUP}"] b1 a1')
    game = gamesenv.load("Reversi-4x4")
    named = gamesenv.player("random", game)
    named.name = MARKUP
    (entry,) = gamesenv.read_records(tmp_path / "game.pgn", game)
    analysis = gamesenv.player("pretrained@8", game).analyze(game.new())
    pictures = [each._repr_html_() for each in (game.new(), entry, analysis)]
    results = gamesenv.tournament([named, "greedy"], game, games=4), gamesenv.evaluate(named, game, games=40)
    tables = [each._repr_html_() for each in (*results, gamesenv.grade("greedy", game, positions=5), entry, analysis)]
    assert all('src="data:image/png' in each for each in pictures)
    assert all("<table" in each and MARKUP not in each for each in tables)
    assert f"It plays {game.moves[0][analysis.action]}" in pictures[2]
    assert "&lt;img src=x" in tables[0]


@pytest.mark.parametrize("module", [gamesenv, gamesenv_agents, gamesenv_train, kit])
def test_help_says_what_each_public_name_does(module):
    text = " ".join(pydoc.render_doc(module, renderer=pydoc.plaintext).replace("|", " ").split())
    described = [name for name in module.__all__ if callable(getattr(module, name))]
    first_lines = {name: (getattr(module, name).__doc__ or "?").splitlines()[0] for name in described}
    assert [name for name, line in first_lines.items() if line == "?" or line not in text] == []


SETUP = """
import os, signal, threading, time
import pytest
import gamesenv, gamesenv_train
from gamesenv_train.training import final_evaluation
from tests import measuring

measuring.sparingly(pytest.MonkeyPatch())
final_evaluation.GAMES = final_evaluation.GAMES_WITH_SEARCH = final_evaluation.GAMES_AGAINST_GREEDY = 4
final_evaluation.POSITIONS = 10

def interrupting(times=1, signal_number=signal.SIGINT):
    calls = []
    def progress(share, remark):
        calls.append(share)
        for _ in range(times if len(calls) == 2 else 0):
            signal.raise_signal(signal_number)
    return progress
"""


class Kernel:
    """A running kernel that the tests share, since it takes seconds to import torch."""

    def __init__(self, client):
        self.client = client

    def run(self, source):
        """Run a cell, and return its outputs."""
        cell = nbformat.v4.new_code_cell(source)
        self.client.nb.cells.append(cell)
        return self.client.execute_cell(cell, len(self.client.nb.cells) - 1).outputs

    def shown(self, source):
        """Run a cell that must not fail, and return its HTML and its printed text."""
        outputs = self.run(source)
        assert [output.traceback for output in outputs if output.output_type == "error"] == []
        return "".join(output.get("text") or output.get("data", {}).get("text/html", "") for output in outputs)

    def error(self, source):
        """Run a cell that must fail, and return the lines of its traceback."""
        (traceback,) = [output.traceback for output in self.run(source) if output.output_type == "error"]
        return "\n".join(traceback).splitlines()


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    resources = {"metadata": {"path": tmp_path_factory.mktemp("notebook")}}
    client = nbclient.NotebookClient(nbformat.v4.new_notebook(), timeout=900, allow_errors=True, resources=resources)
    client.reset_execution_trackers()
    with client.setup_kernel():
        kernel = Kernel(client)
        kernel.shown(f"import sys; sys.path.append({str(ROOT)!r})\n{SETUP}")
        yield kernel


def cells_of(name, kind):
    notebook = nbformat.read(ROOT / "docs" / f"{name}.ipynb", as_version=4)
    return [cell.source for cell in notebook.cells if cell.cell_type == kind]


SUGGESTIONS = re.findall(r"^- `(.+?)`", cells_of("first-hour", "markdown")[-1], re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("change", ['AGENT = "alphazero"', *SUGGESTIONS])
def test_the_first_notebook_runs_with_each_change_that_it_suggests(change, kernel):
    first, *others = cells_of("first-hour", "code")
    first, replaced = re.subn(rf"^{change.split()[0]} = .*", change, first, flags=re.MULTILINE)
    assert (len(SUGGESTIONS), replaced) == (3, 1)
    shown = [kernel.shown(source.replace("minutes=1", "minutes=0.002")) for source in (first, *others)]
    assert any('<progress value="1.000"' in each for each in shown)
    assert "<table" in shown[-1]
    kernel.shown("assert returns[better_seat] >= 0 and run.path.name.startswith(f'{GAME}-{AGENT}')")


@pytest.mark.slow
def test_the_experiment_notebook_runs(kernel):
    cheaper = {
        "seeds=3, minutes=1": "seeds=1, iterations=1, games=8, eval_opponents=[], eval_simulations=0",
        "elo=True": "elo=True, games=2",
        "Reversi-6x6": "Reversi-4x4",
    }
    sources = cells_of("experiment", "code")
    assert all(old in "".join(sources) for old in cheaper)
    shown = [kernel.shown(re.sub("|".join(cheaper), lambda old: cheaper[old[0]], source)) for source in sources]
    assert any('<progress value="1.000"' in each for each in shown)
    assert re.search("Measure: Elo.*How sure.*<table.*<img", shown[-1], re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("interrupts", [1, 2])
@pytest.mark.parametrize(
    ("agent", "length"),
    [("genetic", "generations=6"), ("dqn", "steps=12_000"), ("alphazero", "iterations=4, games=8, eval_opponents=[]")],
)
def test_an_interrupt_returns_the_saved_run_and_a_call_that_finishes_it(agent, length, interrupts, kernel):
    shown = kernel.shown(
        f"run = gamesenv_train.train({agent!r}, gamesenv.load('Stones-21', target=9), {length}, "
        f"out='my runs/{agent} {interrupts}', progress=interrupting({interrupts}))\nrun"
    )
    assert ("All the training so far" if interrupts == 1 else "The last checkpoint") in shown
    assert "stopped early" in shown
    kernel.shown("""
from gamesenv_agents.runs import folders
stored = folders.read(run).tensors
assert all(stored[name].equal(tensor) for name, tensor in run.agent.tensors().items())
assert not run.finished and gamesenv.evaluate(run.agent, run.game, games=2).games == 2
""")
    call = html.unescape(re.search("To continue: (.*?)</p>", shown)[1])
    kernel.shown(f"again = {call}\nassert again.finished and again.path == run.path and again.against_random")


@pytest.mark.slow
def test_an_interrupt_also_ends_a_loop_of_trainings_but_the_cell_can_be_run_again(kernel):
    cell = """
runs = []
for seed in range(2):
    runs.append(gamesenv_train.train("genetic", "Stones-21", generations=4, seed=seed, progress=progress))
"""
    kernel.shown("progress = interrupting()")
    assert kernel.error(cell) == ["The previous training of this loop was interrupted, so the loop stops here."]
    assert kernel.shown("print([run.finished for run in runs])") == "[False]\n"
    kernel.shown(cell)
    assert kernel.shown("print([run.finished for run in runs])") == "[True, True]\n"


@pytest.mark.slow
def test_an_interrupt_before_or_after_the_training_has_no_long_traceback(kernel):
    cell = """
with pytest.MonkeyPatch.context() as patch:
    patch.setattr("gamesenv_train.training.{}", lambda *any, **more: signal.raise_signal(signal.SIGINT))
    run = gamesenv_train.train("genetic", "Stones-21", generations=2, out="edges", overwrite=True)
run
"""
    assert "only its final evaluation is missing" in kernel.shown(cell.format("final_evaluation.evaluate"))
    assert len(kernel.error(cell.format("training_run.folders.create"))) == 1  # The folder's old run is not returned.
    assert "edges: 0 steps" in kernel.shown(cell.format("monitor.Monitor._evaluate"))
    assert "SIGTERM" in "".join(
        kernel.error("gamesenv_train.train('genetic', 'Stones-21', progress=interrupting(1, signal.SIGTERM))")
    )


@pytest.mark.slow
def test_an_interrupted_sweep_returns_the_runs_that_have_started(kernel):
    shown = kernel.shown("""
def progress(share, remark):
    if os.path.exists("stopped/a/seed-0/metrics.csv"):
        signal.raise_signal(signal.SIGINT)

runs = gamesenv_train.sweep("genetic", "Stones-21", arms={"a": {}}, minutes=9, jobs=1, out="stopped", progress=progress)
print([(run.seed, run.finished) for run in runs])
""")
    assert "0 of 3 runs are finished" in shown
    assert shown.endswith("[(0, False)]\n")


@pytest.mark.parametrize(("at", "note"), [(0, "To continue: gamesenv_train.train"), (1, "had finished")])
def test_outside_a_notebook_an_interrupt_is_raised_even_after_the_last_round(at, note, tmp_path, monkeypatch):
    measuring.sparingly(monkeypatch)
    signals = [signal.SIGINT]

    def progress(share, remark):
        if share >= at and signals:
            signal.raise_signal(signals.pop())

    with pytest.raises(KeyboardInterrupt, match=note):
        gamesenv_train.train("genetic", "Stones-21", generations=4, out=tmp_path, progress=progress)
