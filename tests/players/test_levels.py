import re

import pytest

import gamesenv
from gamesenv import GamesenvError
from tests.support import every_variant, random_game


def mean_return(player, opponent, game):
    return gamesenv.evaluate(player, game, opponent, games=100, opening_plies=4).mean_return


def test_a_level_beats_the_one_two_below_it_and_level_1_loses_to_greedy():
    assert mean_return("level:1", "greedy", "Reversi-8x8") < 0
    for level in (3, 4, 5):
        assert mean_return(f"level:{level}", f"level:{level - 2}", "Reversi-8x8") > 0.3


@pytest.mark.filterwarnings("ignore:pretrained was trained")
@every_variant
def test_every_level_plays_every_game(game):
    *live, _ = random_game(game, 0)
    for level in range(1, 9):
        assert live[-1].is_legal(gamesenv.player(f"level:{level}", game).act(live[-1]))


@every_variant
def test_every_game_says_its_rules_with_its_options_and_who_ended_it(game):
    numbers = [str(game.options[name]) for name in ("target", "walls") if game.options.get(name, 0) > 1]
    assert len(game.describe_rules().split()) > 15
    assert all(number in game.describe_rules() for number in numbers)
    for seed in range(5):
        end = random_game(game, seed)[-1]
        said = game.describe_ending(end)
        named = [seat for seat, name in enumerate(game.seat_names) if name in said]
        if game.name.startswith(("Reversi", "Tricolore")):
            counts = [int(end.observation(0)[seat].sum()) for seat in (0, 1)]
            assert re.findall(r"has (\d+)", said) == list(map(str, counts))
        elif game.name.startswith("Quoridor"):
            assert named == [seat for seat, value in enumerate(end.returns) if value > 0]
        else:
            assert named == [end.returns.index(-1)]


def test_the_lowest_level_still_takes_a_win_at_once():
    game = gamesenv.load("Quoridor-5x5")
    state = game.replay("c2 b5 c3 a5 c4 a4")
    assert set(gamesenv.player("level:1", game).act_batch([state] * 50)) == {state.action("c5")}


@pytest.mark.parametrize("spec", ["level:0", "level:9", "level:easy"])
def test_other_levels_are_refused(spec):
    with pytest.raises(GamesenvError, match="from 1 to 8"):
        gamesenv.player(spec, "Stones-21")
