import json
from pathlib import Path

import pytest
from PIL import Image

import gamesenv
from gamesenv.records import reader
from gamesenv_train import cli
from tests.support import DATA, ROOT, outside_data

FIRST, SECOND = "f5 d6 c3 d3 c4", "f5 f6 e6 f4"


@pytest.fixture
def analyze(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, content, status=0):
        Path("games").write_bytes(content if isinstance(content, bytes) else content.encode())
        game, *more = line.split()
        assert cli.run(["analyze", game, "games", "--json", *more]) == status
        output = capsys.readouterr()
        return json.loads(output.out or "{}") | {"stderr": output.err}

    return run


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"{FIRST}\n\n# a remark\n{SECOND}\n", [1, 4]),
        ("f5d6c3d3c4\t34-30\tWorld - 1977\nF5F6E6F4\t2-1\tCup, round 2", [1, 2]),
        ('"f5 d6 c3 d3 c4";Club\n"f5, f6, e6, f4",Club', [1, 2]),
        ("f5\td6\tc3\td3\tc4\nf5;f6;e6;f4", [1, 2]),
        ("1. f5 d6\n2. c3 d3\n3. c4\n1. f5 f6\n2. e6 f4", [1, 4]),
        ("f5\nd6\nc3\nd3\nc4\nf5\nf6\ne6\nf4", [1, 6]),
        ("f5 d6\nc3 d3\nc4\n\nf5 f6 e6\nf4", [1, 5]),
        ('[Event "a"]\n[Site "b"]\n\n1. f5 d6 {one\n\n[two]} c3\nd3 c4 *\n\n[Event "c"]\nf5 f6\ne6 f4\n', [1, 9]),
        (f'[Event "a"] {FIRST}\n[Event "b"] {SECOND}', [1, 2]),
        ("(;GM[Othello]B[f5]W[d6]\nB[c3]W[d3]B[c4];)\n2 (;GM[Othello]B[f5]W[f6]B[e6]W[f4];)", [1, 3]),
    ],
)
def test_files_of_many_games_are_told_apart(text, lines):
    entries = reader.read(gamesenv.load("Reversi-8x8"), text)
    assert [(entry.line, " ".join(entry.states[-1].history)) for entry in entries] == [
        (lines[0], FIRST),
        (lines[1], SECOND),
    ]


@pytest.mark.parametrize(
    "bad", ["f5 d6 a1", "f5\td6\ta1", "f5 d6, c3 a1", "f5d6a1\t3-0\tCup", '[Event "a"] f5 d6 a1', "(;GM[Othello]B[a1"]
)
def test_a_bad_record_is_reported_with_its_line_and_the_rest_go_on(analyze, bad):
    good = "(;GM[Othello]B[f5];)" if bad.startswith("(") else "f5"
    result = analyze("Reversi-8x8 --player greedy", f"{good}\n{bad}\n{good}\n", status=2)
    assert ([game["line"] for game in result["games"]], [error["line"] for error in result["errors"]]) == ([1, 3], [2])
    assert result["stderr"].startswith("gamesenv: games, line 2: ")
    assert result["stderr"].count("\n") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(analyze, encoding, newline):
    text = '[Event "全日本選手権 表"]\n\n\uff42\uff11\u3000a1 {ソ} a2\n'.replace("\n", newline)
    assert analyze("Reversi-4x4", text.encode(encoding))["games"][0]["moves"] == ["b1", "a1", "a2"]


def test_full_width_moves_alone_are_read_as_shift_jis(analyze):
    content = "\uff42\uff11\uff41\uff11\r\n".encode("cp932")
    assert analyze("Reversi-4x4", content)["games"][0]["moves"] == ["b1", "a1"]


def test_a_file_that_is_no_text_or_holds_nothing_says_so(analyze):
    assert "is not text" in analyze("Reversi-4x4", b"\x89PNG\0\0\0\0\xd8\xd8", status=2)["stderr"]
    assert "holds no record" in analyze("Reversi-4x4", "\n# nothing\n", status=2)["stderr"]


@pytest.mark.parametrize("judge", ["", f"--player {DATA}/dqn-format-1", f"--player {DATA}/alphazero-format-1"])
def test_the_solver_and_the_agents_find_the_move_that_throws_a_win_away(analyze, judge):
    # Of 9 stones, the winner leaves 5 and then 1. Blue leaves 6, and Red takes the chance.
    (game,) = analyze(f"Stones-21 --option target=9 {judge}", "1 2 1 1 3 1")["games"]
    assert [(m["ply"], m["seat"], m["move"], m["better"]) for m in game["mistakes"]] == [(2, 1, "2", ["3"])]


def test_losses_agree_with_published_scores(analyze):
    lines = outside_data("ffo.txt")[:4]
    scored = [[part.strip().lower().split(":") for part in line.split(";")[1:] if ":" in part] for line in lines]
    text = "\n".join(
        f'[Position "{line.split(";")[0]}"] {moves[-1][0]}' for line, moves in zip(lines, scored, strict=True)
    )
    found = [game["mistakes"][0]["score_lost"] for game in analyze("Reversi-8x8 --seconds 60", text)["games"]]
    assert found == [int(moves[0][1]) - int(moves[-1][1]) for moves in scored]


@pytest.mark.slow
def test_in_tournament_games_the_mistakes_explain_the_result(analyze):
    lines, game = outside_data("othello-games.txt"), gamesenv.load("Reversi-8x8")
    result = analyze(
        "Reversi-8x8 --seconds 0.2 --last 12", (ROOT.parent / "shared" / "data" / "othello-games.txt").read_bytes()
    )
    assert len(result["games"]) == 300
    assert sum(not found["out_of_reach"] for found in result["games"][:40]) > 30
    for line, found in zip(lines[:40], result["games"], strict=False):
        if not found["out_of_reach"]:
            black, white = map(int, line.split("\t")[1].split("-"))
            start = game.replay([move for move in found["moves"] if move != "pass"][:-12])
            perfect = gamesenv.solve(start).score * (1 - 2 * start.mover)
            assert perfect - sum(m["score_lost"] * (1 - 2 * m["seat"]) for m in found["mistakes"]) == black - white


def test_a_gif_has_a_frame_for_each_ply_and_replaces_nothing(analyze):
    analyze("Stones-21 --gif out/game.gif", "3 3 1")
    with Image.open("out/game.gif") as gif:
        assert gif.n_frames == 4
    assert "exists" in analyze("Stones-21 --gif out/game.gif", "3", status=2)["stderr"]


def test_skipped_lines_are_shown(analyze):
    result = analyze("Reversi-8x8 --player greedy", "Club games\nid,moves\n1,f5d6\n")
    assert [(each["line"], each["kind"]) for each in result["skipped"]] == [(1, "title"), (2, "header")]
    assert "line 1: skipped the title 'Club games'" in result["stderr"]


def test_the_players_are_not_blamed_for_the_arenas_opening(analyze, capsys):
    records = gamesenv.tournament(["perfect", "perfect"], "Reversi-4x4", games=20, opening_plies=4).records
    games = analyze("Reversi-4x4", "\n".join(records))["games"]
    assert len(games) == 20
    assert not any(game["mistakes"] for game in games)
    assert all(0 < game["judged"] <= len(game["moves"]) - 4 for game in games)
    data = gamesenv.dataset("Reversi-4x4", records="games", repeats="keep")
    assert len(data["actions"]) == sum(len(game["moves"]) - 4 for game in games)

    assert cli.run(["analyze", "Reversi-4x4", "games"]) == 0
    assert "Black is perfect #1. White is perfect #2." in capsys.readouterr().out

    unmarked = "\n".join(records).replace('[OpeningPlies "4"]', "")
    assert any(game["mistakes"] for game in analyze("Reversi-4x4", unmarked)["games"])
