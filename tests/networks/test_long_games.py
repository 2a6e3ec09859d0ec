"""Finding a board and a game's length takes a bounded number of moves, however long the game is."""

import gymnasium as gym
import numpy as np

import gamesenv
from gamesenv.core.game.openings import typical_length
from gamesenv.networks import boards
from tests.toys import Moves, TwoSeats


def test_a_long_game_with_pieces_on_many_planes_is_sized_up_in_few_moves():
    played = []

    class Planes(Moves):
        observation_shape = (12, 4, 4)

        def play(self, position, action):
            played.append(action)
            return (*position, action)

        def returns(self, position):
            return None if len(position) < 300 else (0, 0)

        def observe(self, position, seat):
            return np.arange(192).reshape(12, 4, 4) % 16 == sum(position) % 16

    gamesenv.register("Planes", Planes)
    game = gamesenv.load("Planes")
    assert boards.find_board(game) is None
    assert typical_length(game) == 300
    assert len(played) < 2500  # 48 games for the board and 40 for the length would take 26,400.


class Filling(TwoSeats):
    """Each move marks the next cell on the plane of its action. The game ends after five moves with action 1."""

    steps = 0

    def observation_space(self, agent):
        board = gym.spaces.Box(0, 1, (2, 4, 4), np.float32)
        return gym.spaces.Dict(observation=board, action_mask=gym.spaces.Box(0, 1, (2,), np.int8))

    def seen(self, moves):
        planes = np.zeros((2, 16))
        planes[moves, range(len(moves))] = 1
        return planes.reshape(2, 4, 4)

    def result(self, moves):
        Filling.steps += 1
        return 0 if sum(moves) == 5 or len(moves) == 16 else None


def test_an_external_environment_plays_the_games_of_a_batch_without_replaying_them(monkeypatch):
    game = gamesenv.from_pettingzoo(Filling())

    def moves():
        batches = boards._random_moves(game)
        return sorted((before.tobytes(), action) for each in batches for before, action, _ in zip(*each, strict=True))

    monkeypatch.setattr(Filling, "steps", 0)
    in_turn = moves()
    assert Filling.steps <= len(in_turn)
    monkeypatch.setattr(type(game), "plays_one_game_at_a_time", False)
    assert moves() == in_turn
