"""Games from OpenSpiel in the environments, in records, in the browser and on the command line."""

import io
import re
import shlex
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import gamesenv
from gamesenv.play.web.app import create_app
from gamesenv_train import cli
from tests import measuring

pytestmark = pytest.mark.filterwarnings("ignore:.*distinct")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["breakthrough(rows=4,columns=3)", "pig(players=3,winscore=6)", "einstein_wurfelt_nicht"]
)
def test_it_passes_the_contract(name):
    gamesenv.check_game(f"openspiel:{name}")


def test_a_grade_knows_perfect_play():
    game = gamesenv.from_openspiel("nim(pile_sizes=1;2;4)")
    assert gamesenv.grade("perfect", game).exploitability == 0
    assert gamesenv.grade("random", game).exploitability > 0.5


def test_records_replay_with_their_dice_and_random_set_ups():
    game = gamesenv.from_openspiel("einstein_wurfelt_nicht")
    words = ["arena", game.name, "random", "mcts:2", "--games", "8", "--opening-plies", "0", "--records", "games.pgn"]
    assert cli.run(words) == 0
    entries = list(gamesenv.read_records("games.pgn", game))
    assert [entry.states[-1].done for entry in entries] == [True] * 8
    assert len({str(entry.states[0]) for entry in entries}) == 4
    with pytest.raises(gamesenv.GamesenvError, match="too many starts"):
        game.starts()


def test_the_terminal_shows_and_reads_openspiel_s_names(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("f3\ne5\ng4\nQh4\n"))
    assert cli.run(["play", "openspiel:chess", "--opponent", "person"]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"Moves: a3 \(\d+\)", shown)
    assert "Player 0 played Qh4#" in shown
    assert gamesenv.load("openspiel:chess").replay(shown.partition("Record: ")[2]).returns == (1, -1)


def test_the_browser_lists_it_and_keeps_a_game_with_a_random_start(tmp_path):
    game = gamesenv.from_openspiel("backgammon")
    with TestClient(create_app(tmp_path, games=[game]), "http://localhost:8000") as client:
        assert client.get("/api/games").json()[0]["name"] == game.name
        view = client.post("/api/tables", json={"game": game.name, "seats": ["person", "person"]}).json()
        label = view["board"]["targets"][0]["label"]
        view = client.post(f"/api/tables/{view['id']}/move", json={"label": label, "plies": 0}).json()
    assert view["moves"][0]["label"] == label
    with TestClient(create_app(tmp_path), "http://localhost:8000") as client:
        assert client.get(f"/api/tables/{view['id']}").json()["board"] == view["board"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "lengths", "settings"),
    [
        ("alphazero", ["--iterations=2", "--iterations=3"], ["width=16", "games=8", "search_simulations=4"]),
        ("dqn", ["--steps=300", "--steps=600"], ["envs=8", "batch_size=16", "learning_starts=50"]),
        ("genetic", ["--generations=2", "--generations=3"], ["population=8", "games=4"]),
    ],
)
def test_each_agent_trains_resumes_and_prints_a_command_that_works(agent, lengths, settings, monkeypatch, capsys):
    measuring.sparingly(monkeypatch, rows=1)
    words = ["train", agent, "openspiel:nim(pile_sizes=2;3)"]
    assert cli.run([*words, lengths[0], *(f"--set={setting}" for setting in settings)]) == 0
    assert cli.run([*words, lengths[1], "--resume"]) == 0
    (folder,) = Path("runs").glob("open*")
    assert folder.name == f"openspiel-nim-pile_sizes-2.3-{agent}-1"
    command = capsys.readouterr().out.rpartition("Next: ")[2]
    assert re.search(r"""arena (['"])openspiel:nim\(pile_sizes=2;3\)\1 """, command)
    assert cli.run([*shlex.split(command.replace("\\", "/"))[1:], "--games", "2"]) == 0
