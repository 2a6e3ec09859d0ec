"""Checks of rules that are written in Python."""

import copy
from typing import Any

from gamesenv.core.game import Game
from gamesenv.envs.contract.support import expect, random_states, where


def positions_are_hashable(game: Game) -> None:
    for state in random_states(game, games=3):
        hash(state)


def every_action_has_outcomes_that_keep_the_rules(game: Game) -> None:
    """Play every legal action, so that `InterpretedGame` validates the rules' answers and names any broken rule."""
    for state in random_states(game):
        for action in state.legal_actions():
            for _, after in state.chances(action):
                after.legal_actions()


def the_rules_give_the_same_answer_twice(game: Game) -> None:
    if game.hides_chance:
        return
    state: Any
    for state in random_states(game, games=5):
        before = copy.deepcopy(state.position)
        for action in state.legal_actions():
            same = state.chances(action) == state.chances(action)
            expect(same, f"action {action} does not {where(state)}. State chance in outcomes, and give positions ==.")
        expect(state.position == before, f"playing changes the position {where(state)}.")


def observations_keep_their_bounds(game: Game) -> None:
    low, high = game.observation_bounds
    for state in random_states(game):
        for seat in range(game.num_players):
            observation = state.observation(seat)
            in_range = (observation >= low) & (observation <= high)
            expect(in_range.all(), f"entry {in_range.argmin()} is not from {low:g} to {high:g} {where(state)}.")


def the_heuristic_lies_between_a_loss_and_a_win(game: Any) -> None:
    state: Any
    for state in random_states(game, games=5):
        if not state.done:
            values = [game.definition.heuristic(state.position, seat) for seat in range(game.num_players)]
            expect(all(-1 <= value <= 1 for value in values), f"it gives {values} {where(state)}.")


CHECKS = [
    positions_are_hashable,
    every_action_has_outcomes_that_keep_the_rules,
    the_rules_give_the_same_answer_twice,
    observations_keep_their_bounds,
    the_heuristic_lies_between_a_loss_and_a_win,
]
