"""What holds in every position of every game, tried on seeded random play."""

import copy
import pickle

import numpy as np
import pytest
from scipy import stats

import gamesenv
from tests.support import every_variant, random_game


@every_variant
def test_returns_are_paid_at_the_end_and_sum_to_zero(game):
    for seed in range(10):
        *live, end = random_game(game, seed)
        assert all(not any(state.returns) and state.legal_actions() for state in live)
        assert all("pass" not in state.legal_moves() or state.legal_moves() == ["pass"] for state in live)
        assert sum(end.returns) == pytest.approx(0)
        assert end.legal_actions() == []


@every_variant
def test_symmetries_commute_with_play(game):
    for state in random_game(game, 0)[:40]:
        for index, symmetry in enumerate(game.symmetries):
            image = state.transformed(index)
            assert np.array_equal(image.observation().ravel(), state.observation().ravel()[symmetry.observation])
            assert np.array_equal(image.action_mask(), state.action_mask()[symmetry.actions])
            for action in image.legal_actions()[:: 1 + game.num_actions // 20]:
                assert image.play(action) == state.play(symmetry.actions[action]).transformed(index)


@pytest.mark.parametrize(
    ("name", "count"), [("Reversi-6x6", 8), ("Tricolore-6x6", 8), ("Quoridor-5x5", 2), ("Quoridor-9x9-4p", 1)]
)
def test_symmetries_are_distinct(name, count):
    assert len({tuple(symmetry.actions) for symmetry in gamesenv.load(name).symmetries}) == count


@every_variant
def test_names_and_numbers_round_trip(game):
    for seat in range(game.num_players):
        assert [game.actions[seat][move] for move in game.moves[seat]] == list(range(game.num_actions))
    for state in random_game(game, 1)[:30]:
        for move, action in zip(state.legal_moves(), state.legal_actions(), strict=True):
            assert state.play(move) == state.play(np.uint8(action))


@every_variant
def test_text_and_history_rebuild_the_state(game):
    for state in random_game(game, 2)[::3]:
        assert game.position(state.text()).public() == state.public()
        assert game.replay(" ".join(state.history), seed=2) == state


@every_variant
def test_states_are_values(game):
    state = random_game(game, 3)[1]
    before = state.text()
    for clone in (pickle.loads(pickle.dumps(state)), copy.deepcopy(state)):
        assert (clone, hash(clone), clone.history) == (state, hash(state), state.history)
    state.row[:] = 0
    state.legal_actions().clear()
    state.play(state.legal_actions()[0])
    assert state.text() == before
    with pytest.raises(AttributeError):
        state.mover = 1


@every_variant
def test_batched_observations_equal_single_ones(game):
    states = random_game(game, 4)
    observations, masks = game.observe(states)
    assert np.array_equal(observations, [state.observation() for state in states])
    assert np.array_equal(masks, [state.action_mask() for state in states])


@every_variant
def test_compiled_sampling_is_uniform_over_legal_actions(game):
    words = np.random.default_rng(0).bit_generator.random_raw(3000)
    for state in random_game(game, 5)[:-1][:24:3]:
        row, legal = state.row, state.legal_actions()
        drawn = np.bincount([game.kernels.sample(game.params, row, word) for word in words], minlength=game.num_actions)
        assert np.flatnonzero(drawn).tolist() == legal
        assert len(legal) == 1 or stats.chisquare(drawn[legal]).pvalue > 1e-5


@every_variant
def test_picture_tags_every_legal_move_and_keeps_its_size(game):
    states = random_game(game, 6)[::4]
    pictures = [game.picture(state) for state in states]
    for state, picture in zip(states, pictures, strict=True):
        assert {getattr(shape, "move", None) for shape in picture.shapes} - {None} == set(state.legal_moves()) - {
            "pass"
        }
    assert len({(picture.width, picture.height) for picture in pictures}) == 1
