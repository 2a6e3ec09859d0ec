"""The browser app's routes, without a browser."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

import gamesenv
from gamesenv.core.system.workers import stop_after
from gamesenv.play.web import app, evolution_routes, session_store, table_routes
from gamesenv.players.baselines import RandomPlayer
from tests.support import DATA, every_id


@pytest.fixture
def client(tmp_path):
    with TestClient(app.create_app(tmp_path, 0.3), "http://localhost:8000") as client:
        yield client


def post(client, path, status=200, **body):
    response = client.post(f"/api/{path}", json=body)
    assert response.status_code == status, response.text
    return response.json()


def opened(client, game, *seats, **more):
    return post(client, "tables", game=game, seats=seats or ["person"] * 2, **more)


def turn(client, view, what, status=200, **more):
    return post(client, f"tables/{view['id']}/{what}", status, plies=len(view["moves"]), **more)


@every_id
def test_a_game_goes_to_its_end_and_its_record_replays(client, env_id):
    game = gamesenv.load(env_id)
    view = opened(client, game.name, "person", *["greedy"] * (game.num_players - 1))
    while not view["done"]:
        assert sorted(t["move"] for t in view["board"]["targets"] if "refusal" not in t) == sorted(view["legal"])
        view = turn(client, view, "think") if view["agentToMove"] else turn(client, view, "move", move=view["legal"][0])
    assert list(game.replay(view["record"]).returns) == view["returns"]


def test_a_pass_is_made_announced_and_taken_back_with_the_move_before_it(client):
    view = turn(client, opened(client, "Reversi-4x4", record="a2 a3 a4 c1 d1 a1"), "move", move="b1")
    assert view["news"] == ["Black played b1.", "White has no move and passes."]
    assert len(turn(client, view, "undo")["moves"]) == 6


def test_a_move_sent_twice_is_played_once(client):
    view = opened(client, "Stones-21")
    assert [len(turn(client, view, "move", move="2")["moves"]) for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    ("record", "wall", "reason"),
    [
        ("a1h", "a1v", "cross another"),
        ("a1h", "b1h", "overlap another"),
        ("a1h c1h", "d1v", "leave Red no way"),
        ("a4h a3h a2h c4 c4h c3", "d2v", "Red has no walls left"),
    ],
)
def test_a_refused_wall_comes_with_its_reason(client, record, wall, reason):
    view = opened(client, "Quoridor-5x5", record=record)
    (target,) = [target for target in view["board"]["targets"] if target["move"] == wall]
    assert reason in target["refusal"]
    assert reason in turn(client, view, "move", 400, move=wall)["error"]


@pytest.mark.parametrize("memory", [False, True])
def test_no_reply_depends_on_the_unturned_centre(client, memory, monkeypatch):
    lines = [[]]
    for line in lines:  # Every line of up to two plies that leaves the centre alone.
        state = gamesenv.load("Tricolore-5x5").replay(line)
        lines += [[*line, move] for move in state.legal_moves() if len(line) < 2 and "?" in state.play(move).text()]
    assert len(lines) > 3
    for line in lines:
        replies = []
        for centre in (0, 1):
            monkeypatch.setattr(gamesenv.Game, "draw_secret", lambda self, seed, centre=centre: centre)
            view = opened(client, "Tricolore-5x5", record=" ".join(line), settings={"memory": memory})
            analysis = post(client, f"tables/{view['id']}/analysis", ply=len(line), analyst="perfect")
            replies.append((view | {"id": ""}, analysis, turn(client, view, "move", 400, move="c3")))
        assert replies[0] == replies[1]
    assert "for chance to decide" in post(client, "players", 400, game="Tricolore-5x5", options={"centre": 0})["error"]


def test_backs_show_only_with_the_memory_aid(client):
    key = opened(client, "Tricolore-6x6", record="e3")["id"]
    boards = [client.get(f"/api/tables/{key}?memory={aid}").json()["board"] for aid in ("false", "true")]
    assert [sum(shape.get("piece") == "d3" for shape in board["shapes"]) for board in boards] == [2, 3]


def test_analysis_gives_the_agents_view_and_the_solvers(client, tmp_path):
    for name in ("dqn", "alphazero"):
        shutil.copytree(DATA / f"{name}-format-1", tmp_path / "old" / name)
    view = opened(client, "Stones-21", options={"target": 9}, record="2")
    for analyst, are_values in (("run:old/dqn", True), ("run:old/alphazero", False)):
        analysis = post(client, f"tables/{view['id']}/analysis", ply=1, analyst=analyst)
        assert {move["move"]: move["verdict"] for move in analysis["moves"]} == {"1": -1, "2": 1, "3": -1}
        assert (analysis["moves"][0]["move"], analysis["areValues"]) == ("2", are_values)
        assert [red < 0 for red, _ in analysis["values"]] == [True, True]


def test_only_listed_players_take_a_seat(client, tmp_path):
    shutil.copytree(DATA / "dqn-format-1", tmp_path / "mine")
    for name in (f"gtp:touch {tmp_path}/sprung", str(tmp_path / "mine"), "run:../mine", "mcts:99999999", "run:mine"):
        assert "Unknown player" in post(client, "tables", 400, game="Reversi-4x4", seats=["person", name])["error"]
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost:8000"}, 200),
        ({"Host": "127.0.0.1:8000"}, 200),
        ({"Host": "localhost.example:8000"}, 403),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_it_answers_only_its_own_pages(client, headers, status):
    assert client.post("/api/players", json={"game": "Stones-21"}, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b'{"game": "Stones-21", "seats": [], "record": "' + b"1 " * 40_000 + b'"}', 413),
        (b"{", 400),
        (b"[" * 30_000, 400),
        (b'{"game": "\\ud800", "seats": []}', 400),
        (b'{"game": "Stones-21", "seats": ["person"]}', 400),
        (b'{"game": "Stones-21", "seats": ["person", "person"], "options": {"target": true}}', 400),
    ],
    ids=range(6),
)
def test_a_bad_request_is_refused_in_words(client, content, status):
    response = client.post("/api/tables", content=iter([content]), headers={"Content-Type": "application/json"})
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_a_game_that_has_left_memory_comes_back_from_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(table_routes, "MAX_OPEN_GAMES", 2)
    with TestClient(app.create_app(tmp_path, 0.3), "http://localhost:8000") as client:
        first = turn(client, opened(client, "Stones-21"), "move", move="2")
        for _ in range(3):
            opened(client, "Stones-21")
        assert client.get(f"/api/tables/{first['id']}").json()["record"] == first["record"]


def test_a_game_and_a_population_of_format_1_open_whole(client, tmp_path):
    shutil.copytree(DATA / "serve-format-1", tmp_path / session_store.FOLDER)
    view = client.get("/api/tables/stored?resume=true").json()
    assert (view["game"], view["options"], view["ply"], view["names"]) == ("Quoridor-5x5", {"walls": 2}, 1, ["A", "B"])
    assert [move["move"] for move in view["moves"]] == ["c2", "a1h"]
    population = client.get("/api/evolutions/stored").json()
    assert (population["game"], population["seed"], population["generation"]) == ("Stones-21", 3, 2)


def test_thinking_is_cut_short_and_holds_up_no_other_game(client, monkeypatch):
    began, other_answered = threading.Event(), threading.Event()

    def until_stopped(self, state, stop):
        began.set()
        assert other_answered.wait(60)
        while not stop[0]:
            other_answered.wait()
        return 0

    monkeypatch.setattr(RandomPlayer, "act_until", until_stopped)
    with ThreadPoolExecutor() as pool:
        thought = pool.submit(turn, client, opened(client, "Stones-21", "random", "person"), "think")
        assert began.wait(60)
        assert turn(client, opened(client, "Stones-21"), "move", move="1")["ply"] == 1
        other_answered.set()
        assert thought.result()["ply"] == 1


@pytest.mark.parametrize("spec", ["mcts:100000000", "alphabeta:60", "pretrained@100000"])
def test_a_stopped_search_still_gives_a_legal_move(spec):
    state = gamesenv.load("Quoridor-5x5").new()
    for seconds in (0, 0.05):
        with stop_after(seconds) as stop:
            assert state.is_legal(gamesenv.player(spec, state.game).act_until(state, stop))


def test_evolution_steps_by_each_unit_and_resets(client):
    first = post(client, "evolutions", game="Stones-21", recipe="gauntlet")
    views = [post(client, f"evolutions/{first['id']}/step", unit=unit) for unit in ("game", "individual", "generation")]
    assert [(view["generation"], view["progress"]["played"]) for view in views] == [(0, 1), (0, 100), (1, 0)]
    assert gamesenv.load("Stones-21").replay(views[0]["lastGame"]["moves"]).status() == views[0]["lastGame"]["status"]
    earlier = client.get(f"/api/evolutions/{first['id']}?generation=0").json()
    assert (earlier["genes"], earlier["wins"][0]) == (first["genes"], views[1]["wins"][0])
    assert earlier["shares"][0] == [sum(genes[0] == amount for genes in first["genes"]) / 100 for amount in (1, 2, 3)]
    assert post(client, f"evolutions/{first['id']}/step", unit="reset") == first
    post(client, "evolutions", 400, game="Reversi-4x4", recipe="default")


def server(folder):
    return TestClient(app.create_app(folder, 0.3), "http://localhost:8000")


def test_two_servers_on_one_folder_see_each_others_work(tmp_path):
    one, other = server(tmp_path), server(tmp_path)
    view = opened(one, "Reversi-8x8")
    population = post(one, "evolutions", game="Stones-21", recipe="gauntlet")
    for number, move in enumerate(["f5", "d6", "c3"], start=1):
        other.get(f"/api/tables/{view['id']}")
        other.get(f"/api/evolutions/{population['id']}")
        view = turn(one, view, "move", move=move)
        post(one, f"evolutions/{population['id']}/step", unit="generation")
        assert len(other.get(f"/api/tables/{view['id']}").json()["moves"]) == number
        assert other.get(f"/api/evolutions/{population['id']}").json()["generation"] == number
    assert server(tmp_path).get("/api/tables").json()[0]["plies"] == 3


def test_no_number_of_new_games_deletes_one_that_was_played(tmp_path):
    store = session_store.SessionStore("game", tmp_path, 2, dict)
    keys = [store.add({}) for _ in range(1010)]
    for key in keys:
        store.save(key, {"key": key})
    with session_store.SessionStore("game", tmp_path, 2, dict).using(keys[0]) as first:
        assert first["key"] == keys[0]


@pytest.mark.parametrize("what", ["move", "undo"])
def test_a_stale_tab_changes_nothing_in_another_line_of_the_same_length(client, what):
    stale = opened(client, "Reversi-8x8", record="f5 d6")
    view = turn(client, turn(client, stale, "undo"), "move", move="f4")
    answer = turn(client, stale, what, move="c3", line=stale["line"])
    assert answer["moves"] == view["moves"]
    assert turn(client, view, what, move="c3", line=view["line"])["moves"] != view["moves"]


@pytest.mark.parametrize("summary", [None, [], "text", {}, {"plies": None}])
def test_a_game_with_a_damaged_summary_is_still_listed(client, tmp_path, summary):
    key = opened(client, "Reversi-8x8", record="f5 d6")["id"]
    path = tmp_path / session_store.FOLDER / "games" / f"{key}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"summary": summary}))
    assert [(each["id"], each["plies"]) for each in client.get("/api/tables").json()] == [(key, 2)]


def test_a_stored_population_has_the_genes_that_its_release_gave_it(client, tmp_path):
    folder = tmp_path / session_store.FOLDER / "populations"
    shutil.copytree(DATA / "serve-format-1" / "populations", folder)
    expected = json.loads((DATA / "serve-format-1" / "champions.json").read_text())
    for key, champion in expected.items():
        for reader in (client, server(tmp_path)):  # The first look stores it in today's format.
            assert "".join(reader.get(f"/api/evolutions/{key}").json()["champion"]["marks"]) == champion


def test_a_game_and_a_population_of_format_2_open_whole(client, tmp_path):
    shutil.copytree(DATA / "serve-format-2", tmp_path / session_store.FOLDER)
    view = client.get("/api/tables/stored?resume=true").json()
    assert (view["game"], view["settings"]["review"], view["canRedo"]) == ("Tricolore-5x5", True, True)
    assert '[Centre "1"]' in turn(client, view, "redo")["record"]
    population = client.get("/api/evolutions/stored").json()
    assert (population["generation"], "".join(population["champion"]["marks"])) == (2, "322313111221122113211")


@pytest.mark.parametrize("centre", [0, 1])
def test_the_centre_stays_the_same_after_an_undo_a_restart_and_a_retry(client, tmp_path, centre, monkeypatch):
    monkeypatch.setattr(gamesenv.Game, "draw_secret", lambda self, seed: 1 - centre)
    tag = f'[Centre "{centre}"]'
    played = opened(client, "Tricolore-5x5", record=f"{tag} c1")
    retried = post(client, f"tables/{played['id']}/retry", ply=0)
    undone = turn(client, played, "undo")
    for view in (retried, undone):
        assert "Centre" not in view["record"]
        assert tag in turn(server(tmp_path), view, "move", move="c1")["record"]


@pytest.mark.parametrize(
    ("seats", "more", "expected"),
    [
        (["person", "level:4"], {}, ["person", "level:4"]),
        (["person", "person"], {}, ["person", "person"]),
        (["greedy", "level:4"], {}, ["greedy", "person"]),
        (["person"] * 2, {"settings": {"review": True}}, ["level:1", "person"]),
        (["person"] * 2, {"settings": {"review": True}, "names": ["Ann", "Level 3"]}, ["person", "level:3"]),
    ],
)
def test_the_seats_of_a_retry_from_the_second_seats_move(client, tmp_path, seats, more, expected):
    view = opened(client, "Stones-21", *seats, record="1 1 1", **more)
    retried = post(server(tmp_path), f"tables/{view['id']}/retry", ply=1)
    assert ([seat["id"] for seat in retried["seats"]], len(retried["moves"])) == (expected, 1)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_game_keeps_its_time_until_a_move_is_played(client, tmp_path, version):
    shutil.copytree(DATA / f"serve-format-{version}", tmp_path / session_store.FOLDER)
    stored = json.loads((DATA / f"serve-format-{version}" / "games" / "stored.json").read_text())["summary"]["time"]
    assert client.get("/api/tables").json()[0]["time"] == stored
    view = client.get("/api/tables/stored").json()
    assert server(tmp_path).get("/api/tables").json()[0]["time"] == stored
    turn(client, view, "move", move=view["legal"][0])
    assert client.get("/api/tables").json()[0]["time"] != stored


def test_a_game_and_a_population_of_format_3_open_whole(client, tmp_path):
    shutil.copytree(DATA / "serve-format-3", tmp_path / session_store.FOLDER)
    retried = post(client, "tables/stored/retry", ply=1)
    assert [seat["id"] for seat in retried["seats"]] == ["level:3", "person"]
    assert client.get("/api/evolutions/stored").json()["generation"] == 1
    assert client.get("/api/evolutions/all").json()[0]["started"] == 1798900000.0


def test_a_finished_game_of_format_2_is_listed_with_its_result(client, tmp_path):
    key = opened(client, "Stones-21", "person", "level:1", record="2 1", options={"target": 3})["id"]
    path = tmp_path / session_store.FOLDER / "games" / f"{key}.json"
    stored = json.loads(path.read_text())
    del stored["played"], stored["stand_in"], stored["summary"]["result"]
    path.write_text(json.dumps(stored | {"format": 2}))
    assert client.get("/api/tables").json()[0]["result"] == "You won as Red"


def test_a_deleted_game_does_not_come_back_from_another_servers_memory(client, tmp_path):
    view = opened(client, "Stones-21")
    post(server(tmp_path), f"tables/{view['id']}/delete")
    assert "deleted" in turn(client, view, "move", 404, move="1")["error"]
    assert client.get("/api/tables").json() == []


def test_evolution_stays_at_its_limit_without_an_error(client, monkeypatch):
    monkeypatch.setattr(evolution_routes, "MAX_GENERATIONS", 1)
    key = post(client, "evolutions", game="Stones-21")["id"]
    views = [post(client, f"evolutions/{key}/step", unit="generation") for _ in range(2)]
    assert [(view["generation"], view["atLimit"]) for view in views] == [(1, True)] * 2


@pytest.mark.slow
@pytest.mark.learning
@pytest.mark.parametrize("game", ["Counting-30", "Stones-21"])
def test_evolution_becomes_perfect_with_a_target_of_100(client, game):
    view = post(client, "evolutions", game=game, options={"target": 100})
    while not (view["rule"]["perfect"] or view["atLimit"]):
        view = post(client, f"evolutions/{view['id']}/step", unit="generation")
    assert view["rule"]["perfect"]
