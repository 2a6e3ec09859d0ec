import re
from itertools import pairwise

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.arena.matches import play_games
from gamesenv.core.game.game import replay_states
from gamesenv.players.baselines import MCTSPlayer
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


@pytest.mark.parametrize("name", ["Counting-30", "Counting-30-3p", "Stones-21"])
@pytest.mark.parametrize("target", [12, 31, 58])
def test_with_another_target_the_top_levels_never_lose_a_won_position(name, target):
    game = gamesenv.load(name, target=target)
    players = game.num_players
    # Whoever reaches the target loses. With two seats, the winner stops 1, 5, 9 and so on short of it.
    live = [game.replay(["1"] * count) for count in range(target - 1)]
    for level in (7, 8):
        player = gamesenv.player(f"level:{level}", game, seed=0)
        for count, (state, action) in enumerate(zip(live, player.act_batch(live), strict=True)):
            left = target - count
            if players == 2 and left % 4 != 1:
                assert (left - action - 1) % 4 == 1
            elif gamesenv.solve(state).value > 0:
                assert gamesenv.solve(state.play(action)).seat_values[state.mover] > 0


@pytest.mark.parametrize("name", ["Reversi-6x6", "Quoridor-5x5"])
@pytest.mark.parametrize("level", [5, 6, 7])
def test_a_win_against_a_level_can_seldom_be_replayed(name, level):
    game = gamesenv.load(name)
    player = gamesenv.player(f"level:{level}", game)
    seating = [player, gamesenv.player("pretrained@800", game)]  # The second seat wins both games.
    ends = (play_games([game.new(0)], [seating], np.random.default_rng(seed))[0].state for seed in range(20))
    states = replay_states(game, next(end for end in ends if end.returns[0] < 0).history, 0)
    later_turns = [(state, after) for state, after in pairwise(states[1:]) if state.mover == 0]
    chances = [player.probabilities([state])[0, state.action(after.history[-1])] for state, after in later_turns]
    assert np.prod(chances) < 0.1


def test_weights_that_read_the_backs_do_not_play_where_those_are_hidden():
    game = gamesenv.load("Tricolore-6x6", backs="hidden")
    with pytest.raises(GamesenvError, match="no pretrained player"):
        gamesenv.player("pretrained", game)
    assert isinstance(gamesenv.player("level:7", game), MCTSPlayer)
