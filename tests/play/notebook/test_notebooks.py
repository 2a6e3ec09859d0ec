"""What a notebook shows, the manual's two notebooks, and the widget in a real JupyterLab."""

import os
import pydoc
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import nbclient
import nbformat
import pytest
from playwright.sync_api import expect

import gamesenv
import gamesenv_agents
import gamesenv_train
from gamesenv.games import kit
from tests.play.browser import CHROMIUM, FIREFOX, MARKUP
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
    assert all('src="data:image/png' in html for html in pictures)
    assert all("<table" in html and MARKUP not in html for html in tables)
    assert f"It plays {game.moves[0][analysis.action]}" in pictures[2]
    assert "&lt;img src=x" in tables[0]


@pytest.mark.parametrize("module", [gamesenv, gamesenv_agents, gamesenv_train, kit])
def test_help_says_what_each_public_name_does(module):
    text = " ".join(pydoc.render_doc(module, renderer=pydoc.plaintext).replace("|", " ").split())
    described = [name for name in module.__all__ if callable(getattr(module, name))]
    first_lines = {name: (getattr(module, name).__doc__ or "?").splitlines()[0] for name in described}
    assert [name for name, line in first_lines.items() if line == "?" or line not in text] == []


def test_the_widget_ignores_a_request_from_an_earlier_position():
    board = gamesenv.widget("Stones-21", "perfect", seat=1, moves="1")
    for request in [{"action": "move", "move": "1", "plies": 1}] * 2 + [{"action": "think", "plies": 2}] * 2:
        board._answer(board, request, [])
    assert board.state.history == ("1", "1", "2")  # The opponent leaves 17.


@pytest.mark.slow
@pytest.mark.parametrize(("name", "last_words"), [("first-hour", "<table"), ("experiment", "is stronger")])
def test_a_notebook_of_the_manual_runs(name, last_words, tmp_path):
    notebook = nbformat.read(ROOT / "docs" / f"{name}.ipynb", as_version=4)
    for cell in notebook.cells:
        cell.source = re.sub(r"minutes=[\d.]+", "minutes=0.02, eval_games=4", cell.source).replace("seeds=3", "seeds=1")
        cell.source = cell.source.replace("elo=True", "elo=True, games=2")
    nbclient.NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output["data"]["text/html"] for output in outputs if "text/html" in output.get("data", {})]
    assert any('<progress value="1.000"' in html for html in shown)
    assert last_words in shown[-1]


@contextmanager
def jupyterlab(folder):
    """It fetches nothing, and keeps its own files in the folder."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"]
    flags += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    flags += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    places = {f"JUPYTER_{kind}_DIR": str(folder / ".jupyter") for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "jupyterlab", *flags]
    with subprocess.Popen(command, cwd=folder, env=os.environ | places, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not list(folder.glob(".jupyter/jpserver-*-open.html")):
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/lab/tree/game.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.mark.slow
@pytest.mark.skipif(not (FIREFOX or CHROMIUM), reason="install Chromium")
def test_in_jupyterlab_a_game_is_clicked_to_its_end_and_training_is_stopped(browser, tmp_path):
    sources = [
        'import gamesenv, gamesenv_train\nboard = gamesenv.widget("Reversi-4x4", "greedy", seed=0)\nboard',
        'print("Record:", *board.state.history)',
        'gamesenv_train.train("genetic", "Stones-21", minutes=30, out="run")',
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)), metadata=kernel)
    nbformat.write(notebook, tmp_path / "game.ipynb")
    with jupyterlab(tmp_path) as address, browser.new_context(viewport={"width": 1100, "height": 1100}) as context:
        page = context.new_page()
        page.goto(address)
        page.get_by_text("(ipykernel) | Idle").wait_for(timeout=120_000)

        def run_cell(index):
            page.locator(".jp-CodeCell .cm-content").nth(index).click()
            page.keyboard.press("Control+Enter")

        run_cell(0)
        status = page.locator(".gamesenv [role=status]")
        expect(status).to_contain_text("Black to move")
        while "to move" in (before := status.text_content()):
            mark = page.locator(".gamesenv .board > g:first-child > circle").first.bounding_box()
            page.mouse.click(mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2)
            expect(status).not_to_have_text(before)
            expect(status).not_to_contain_text("thinking")
        run_cell(1)
        record = page.locator(".jp-OutputArea-output", has_text="Record:").text_content().removeprefix("Record:")
        expect(status).to_contain_text(gamesenv.load("Reversi-4x4").replay(record).status())

        run_cell(2)
        expect(page.locator(".jp-OutputArea-output", has_text="steps")).to_be_visible()
        page.get_by_title("Interrupt the kernel").click()
        expect(page.get_by_text("Stopped. The last checkpoint is in run.")).to_be_attached()
        page.screenshot(path=tmp_path / "jupyterlab.png")
    assert list((tmp_path / "run" / "checkpoints").iterdir())
