import math
import re
import sys
from itertools import combinations

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.arena.datasets import dataset
from gamesenv.arena.datasets.keys import _lower_keys
from gamesenv_train import cli
from tests.support import DATA, ROOT, SEED, run

NAMES = {"observations", "action_masks", "actions", "policies", "values", "seats", "games", "keys"}


def test_the_command_writes_games_that_replay_and_a_seed_repeats_them(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        line = f"dataset Reversi-6x6 --player random --games 20 --opening-plies 0 --repeats keep --seed {seed} --out"
        assert cli.run([*line.split(), str(tmp_path / f"{name}.npz")]) == 0
    first, same, other = (dict(np.load(tmp_path / f"{name}.npz", allow_pickle=False)) for name in "abc")
    assert set(first) == NAMES | {"format", "game"}
    assert all(np.array_equal(first[name], same[name]) for name in NAMES)
    assert not np.array_equal(first["actions"], other["actions"])
    for number in range(20):
        state = gamesenv.load("Reversi-6x6").new()
        rows = np.flatnonzero(first["games"] == number)
        for row in rows:
            assert np.array_equal(first["observations"][row], state.observation())
            assert np.array_equal(first["action_masks"][row], state.action_mask())
            assert (first["seats"][row], first["policies"][row].argmax()) == (state.mover, first["actions"][row])
            state = state.play(first["actions"][row])
        assert first["values"][rows].tolist() == [state.returns[seat] for seat in first["seats"][rows]]


def test_solver_labels_mark_all_optimal_moves():
    data = gamesenv.dataset("Stones-21", "random", games=300, labels="solver", repeats="drop")
    game = gamesenv.load("Stones-21")
    for stones in range(1, 22):
        observation = game.position(f"{stones} 0").observation()
        (row,) = [row for row, each in enumerate(data["observations"]) if np.array_equal(each, observation)]
        winning = [take - 1 for take in (1, 2, 3) if take == (stones - 1) % 4]  # Leave 1, 5, 9, ...
        optimal = winning or np.flatnonzero(data["action_masks"][row]).tolist()
        assert np.flatnonzero(data["policies"][row]).tolist() == optimal
        assert (data["values"][row], data["policies"][row].sum()) == (1 if winning else -1, pytest.approx(1))


def test_keys_are_equal_for_equal_positions_and_repeats_can_be_dropped():
    sets = [
        gamesenv.dataset("Reversi-4x4", "random", games=300, opening_plies=0, repeats=repeats)
        for repeats in ("keep", "drop", "drop-symmetric")
    ]
    boards = [each.tobytes() for each in sets[0]["observations"]]
    assert len(set(zip(boards, sets[0]["keys"], strict=True))) == len(set(sets[0]["keys"])) == len(sets[1]["keys"])
    after_one_move = [int((each["observations"].sum(axis=(1, 2, 3)) == 5).sum()) for each in sets]
    assert after_one_move == [300, 4, 1]


def test_search_labels_are_distributions_over_legal_moves():
    data = gamesenv.dataset("Tricolore-5x5", "pretrained@8", games=4, labels="search")
    assert data["policies"].sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert not data["policies"][data["action_masks"] == 0].any()
    assert (data["policies"].max(axis=1) < 0.99).any()


def test_positions_come_from_any_file_of_records():
    data = gamesenv.dataset("Reversi-8x8", records=DATA / "archives" / "federation.wtb")
    assert set(data["games"]) == {0, 1, 2}
    assert data["actions"][0] == gamesenv.load("Reversi-8x8").new().action("d3")


def test_bad_use_is_refused_and_writes_nothing(tmp_path, monkeypatch):
    (tmp_path / "mine.npz").write_text("mine")
    monkeypatch.setattr(dataset, "MAX_BYTES", 10_000)
    for keywords, message in (
        ({"out": tmp_path / "mine.npz"}, "a new file"),
        ({"labels": "search"}, "a player that searches"),
        ({"labels": "solvr"}, "Did you mean 'solver'"),
        ({"out": tmp_path / "large.npz"}, "pass the limit"),
    ):
        with pytest.raises(GamesenvError, match=message):
            gamesenv.dataset("Reversi-4x4", "random", games=100, **keywords)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_boards_that_differ_in_up_to_three_cells_have_different_keys():
    chosen = np.array(list(combinations(range(131), 3)))  # Three of the cells lie outside the board.
    boards = np.zeros((len(chosen), 131), np.float32)
    np.put_along_axis(boards, chosen, 1, axis=1)
    keys = np.full(len(boards), np.iinfo(np.uint64).max, np.uint64)
    _lower_keys(boards.view(np.uint32), np.arange(128), keys)
    assert len(np.unique(keys)) == sum(math.comb(128, cells) for cells in range(4))


def test_a_stored_set_of_format_1_equals_what_its_records_give():
    stored = np.load(DATA / "dataset-format-1.npz", allow_pickle=False)
    data = gamesenv.dataset("Stones-21", records=b"3 3 3 3 3 3 2 1")
    assert (stored["format"], stored["game"]) == (1, "Stones-21")
    assert all(np.array_equal(stored[name], data[name]) for name in NAMES)


@pytest.mark.slow
@pytest.mark.learning
def test_the_script_learns_moves_that_hold_in_unseen_positions(tmp_path):
    output = run(sys.executable, ROOT / "train" / "scripts" / "supervised.py", 20, SEED, cwd=tmp_path)
    assert float(re.search(r"([\d.]+)% optimal moves in \S+ test", output)[1]) > 85


@pytest.mark.parametrize("name", ["Stones-21", "Reversi-4x4", "Tricolore-5x5", "Quoridor-3x3"])
def test_by_default_no_split_can_hold_a_position_or_its_mirror_image_twice(name):
    game = gamesenv.load(name)
    arrays = gamesenv.dataset(game, "random", games=200)
    flat = arrays["observations"].reshape(len(arrays["keys"]), -1)
    images = [
        {(board[s.observation].tobytes(), mask[s.actions].tobytes()) for s in game.symmetries}
        for board, mask in zip(flat, arrays["action_masks"], strict=True)
    ]
    assert len(set().union(*images)) == sum(map(len, images))


def test_a_second_command_cannot_take_the_file_that_one_is_working_on(tmp_path):
    out = tmp_path / "set.npz"
    statuses = []

    def others(games, positions):
        statuses.append(cli.run(["dataset", "Stones-21", "--player", "random", "--games", "2", "--out", str(out)]))
        statuses.append(cli.run(["arena", "Stones-21", "random", "random", "--games", "2", "--records", str(out)]))

    arrays = gamesenv.dataset("Reversi-4x4", "random", games=5, out=out, progress=others)
    assert statuses == [2, 2]
    assert np.array_equal(np.load(out)["keys"], arrays["keys"])
    assert list(tmp_path.iterdir()) == [out]
