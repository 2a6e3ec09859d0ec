"""The widget: its answers to the page's requests, and its behaviour in a real JupyterLab."""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import pytest
from playwright.sync_api import expect

import gamesenv
from tests.play.browser import CHROMIUM, FIREFOX, MARKUP


def send(board, action, **more):
    board._answer(board, {"action": action, "plies": board.view["ply"], **more}, [])
    return board.view


def test_the_widget_ignores_a_move_from_an_earlier_position_but_answers_it():
    board = gamesenv.widget("Stones-21", "perfect", seat=1, moves="1")
    for request in [{"action": "move", "move": "1", "plies": 1}] * 2 + [{"action": "think", "plies": 2}] * 2:
        before = board.view
        board._answer(board, request, [])
        assert board.view != before  # Only a changed view reaches the page.
    assert board.state.history == ("1", "1", "2")  # The opponent leaves 17.
    board._answer(board, {"action": "restart", "plies": 2}, [])  # It was pressed while the opponent was thinking.
    assert board.state.history == ("1",)


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        (KeyError("oops"), "KeyError: 'oops'"),
        (KeyboardInterrupt(), "interrupted"),
        (SystemExit(3), "SystemExit"),
        (0, "'a1' cannot be played"),
        ("nonsense", "bad answer"),
    ],
    ids=repr,
)
def test_any_failure_of_the_opponent_is_shown_and_the_game_can_go_on(fault, shown):
    faults = [fault]

    def opponent(observation):
        answer = faults.pop() if faults else observation["action_mask"].argmax()
        if isinstance(answer, BaseException):
            raise answer
        return answer

    board = gamesenv.widget("Reversi-4x4", opponent, seat=1)
    view = send(board, "think")
    assert (shown in view["failure"], view["thinking"], board.error is None) == (True, False, False)
    assert shown in send(board, "undo")["failure"]
    assert (send(board, "think")["failure"], board.error, board.state.history) == ("", None, ("b1",))


@pytest.mark.parametrize(
    ("game", "opponent", "seat", "sides"),
    [
        ("Reversi-4x4", "greedy", 0, "You play Black. White is played by greedy."),
        ("Counting-30-3p", "random", 2, "You play Green. Red is played by random. Blue is played by random."),
        ("Reversi-4x4", None, 0, "You play both sides."),
    ],
)
def test_the_widget_says_which_side_is_yours(game, opponent, seat, sides):
    assert gamesenv.widget(game, opponent, seat=seat).view["sides"] == sides


@contextmanager
def jupyterlab(folder):
    """Start a JupyterLab that fetches nothing and keeps its files in `folder`, and yield its address."""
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


GAME_CELL = f"""import time, gamesenv
calls = []
def shaky(observation):
    calls.append(observation)
    if len(calls) == 1:
        raise ValueError({MARKUP!r})
    return observation["action_mask"].nonzero()[0][0 if len(calls) == 2 else -1]
board = gamesenv.widget("Reversi-4x4", shaky, seat=1)
board"""
BUSY_CELL = """import os
print("Working")
while not os.path.exists("go on"):
    time.sleep(0.05)"""
TRAINING_CELL = """import gamesenv_train
run = gamesenv_train.train("genetic", "Stones-21", minutes=30, out="run")
print("Finished:", run.finished)"""


@pytest.mark.slow
@pytest.mark.skipif(not (FIREFOX or CHROMIUM), reason="install Chromium")
def test_in_jupyterlab_a_game_survives_accidents_and_training_is_stopped(browser, tmp_path):
    sources = [GAME_CELL, BUSY_CELL, 'print("Record:", *board.state.history)', TRAINING_CELL]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)), metadata=kernel)
    nbformat.write(notebook, tmp_path / "game.ipynb")
    with jupyterlab(tmp_path) as address, browser.new_context(viewport={"width": 1100, "height": 1600}) as context:
        page = context.new_page()
        page.goto(address)
        page.get_by_text("(ipykernel) | Idle").wait_for(timeout=120_000)
        widget = page.locator(".gamesenv")
        status = widget.get_by_role("status")

        def run_cell(index):
            page.locator(".jp-CodeCell .cm-content").nth(index).click()
            page.keyboard.press("Control+Enter")

        def output(text):
            return page.locator(".jp-OutputArea-output", has_text=text)

        def press(name):
            widget.get_by_role("button", name=name).click()

        def click_a_move():
            mark = widget.locator(".board > g:first-child > circle").first.bounding_box()
            page.mouse.click(mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2)

        run_cell(0)
        expect(widget).to_contain_text("You play White.")
        expect(status).to_contain_text("Black could not move")
        expect(widget.get_by_role("alert")).to_have_text(f"ValueError: {MARKUP}")
        press("Try again")
        expect(status).to_contain_text("Black played b1")

        # Undo is pressed before the opponent has had time to make the new game's first move.
        widget.get_by_role("button", name=re.compile("Undo|New game")).evaluate_all(
            "([undo, restart]) => (restart.click(), undo.click())"
        )
        expect(status).to_contain_text("Black played c4")

        run_cell(1)
        expect(output("Working")).to_be_visible()
        click_a_move()
        expect(status).to_contain_text("The kernel is busy")
        (tmp_path / "go on").touch()
        expect(status).to_contain_text("White to move")
        expect(widget.get_by_role("button", name="Undo")).to_be_enabled()  # The click was played late, and not lost.

        while "to move" in (before := status.text_content()):
            click_a_move()
            expect(status).not_to_have_text(before)
            expect(status).not_to_contain_text(re.compile("thinking|busy"))
        run_cell(2)
        record = output("Record:").text_content().removeprefix("Record:")
        expect(status).to_contain_text(gamesenv.load("Reversi-4x4").replay(record).status())

        run_cell(3)
        expect(output("steps")).to_be_visible()
        page.get_by_title("Interrupt the kernel").click()
        expect(output("Stopped. All the training so far is in run.")).to_be_attached()
        expect(output("Finished: False")).to_be_attached()

        page.get_by_title("Restart the kernel", exact=True).first.click()
        with page.expect_response(re.compile("/restart")):
            page.get_by_role("button", name="Confirm Kernel Restart").click()
        press("New game")
        expect(widget.get_by_role("alert")).to_contain_text("If the kernel has restarted, run this cell again.")
        page.screenshot(path=tmp_path / "jupyterlab.png")
    assert list((tmp_path / "run" / "checkpoints").iterdir())
