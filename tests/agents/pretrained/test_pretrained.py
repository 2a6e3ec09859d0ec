import json

import pytest

import gamesenv
from gamesenv.search.exact.solver import is_small
from gamesenv_agents import pretrained
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import read_config
from tests.support import every_id


@every_id
def test_every_id_has_small_weights_and_a_card(env_id):
    folder = pretrained.folder_for(gamesenv.load(env_id))
    card = json.loads((folder / folders.CARD).read_text())
    assert (folder / folders.WEIGHTS).stat().st_size < 2_000_000
    assert all(card[key] for key in ("commands", "cpu_minutes", "games", "strength"))
    assert card["seed"] == read_config(folder).training["seed"]


def test_all_the_weights_together_are_small():
    assert sum(path.stat().st_size for path in pretrained.FOLDER.rglob(folders.WEIGHTS)) < 12_000_000


@every_id
def test_it_cannot_be_exploited_in_a_small_game_and_beats_a_baseline_in_the_others(env_id):
    game = gamesenv.load(env_id)
    if game.num_players == 2 and is_small(game):
        assert gamesenv.grade("pretrained", game, positions=1).exploitability == 0
    else:
        # With more seats, luck and the others' moves decide too much for a short match against `greedy`.
        others = ["greedy"] if game.num_players == 2 else ["random"] * (game.num_players - 1)
        standings = gamesenv.tournament(["pretrained@16", *others], game, games=24).standings
        assert [standing.wins > 12 for standing in standings if standing.player == "pretrained@16"] == [True]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Counting-30-3p", "Quoridor-9x9-4p"])
def test_with_more_seats_it_does_better_than_each_greedy(name):
    game = gamesenv.load(name)
    standings = gamesenv.tournament(["pretrained@16", *["greedy"] * (game.num_players - 1)], game, games=600).standings
    best = max(standings, key=lambda standing: standing.mean_return)
    assert best.player == "pretrained@16"
    assert best.wins > 1.1 * 600 / game.num_players


def wins_of_four(player, rival, games):
    standings = gamesenv.tournament([player, *[rival] * 3], "Quoridor-9x9-4p", games=games).standings
    return next(standing.wins for standing in standings if standing.player == player)


@pytest.mark.slow
def test_at_a_table_of_four_it_beats_rivals_that_it_has_not_met():
    assert wins_of_four("pretrained@200", "alphabeta:2", 300) >= 0.36 * 300


@pytest.mark.slow
def test_at_a_table_of_four_search_adds_strength():
    assert wins_of_four("pretrained@200", "greedy", 400) >= max(wins_of_four("pretrained@0", "greedy", 400) + 20, 220)
