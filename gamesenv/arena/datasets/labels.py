"""The selection and labelling of the positions that go into a data set."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.arena.datasets.keys import position_keys
from gamesenv.arena.datasets.sources import Trajectory, search_policies
from gamesenv.core.game import Game, State
from gamesenv.core.simulator.rows import Ints, Row, Rows
from gamesenv.players.base import Player
from gamesenv.search.exact.graph.graph_values import TOLERANCE
from gamesenv.search.exact.solver import GIGABYTES, SECONDS, is_quick, is_small, shared_solver

Labels = Literal["outcome", "search", "solver"]
Repeats = Literal["keep", "drop", "drop-symmetric"]


class Part(NamedTuple):
    """The labelled positions of one batch of games, stored as compact rows and not yet as observations."""

    rows: Rows
    actions: Ints
    values: NDArray[np.float32]
    games: Ints
    keys: Row
    policies: NDArray[np.float32] | None
    """The policy targets, of shape (positions, actions), or None if each is one-hot on the action played."""


def _solver_labels(game: Game, states: list[State]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return policies that are uniform over the optimal moves, and the exact values for the mover."""
    policies = np.zeros((len(states), game.num_actions), np.float32)
    values = np.zeros(len(states), np.float32)
    for index, by_action in enumerate(shared_solver(game.public, SECONDS, GIGABYTES).move_values(states)):
        best = max(by_action.values())
        optimal = [action for action, value in by_action.items() if value > best - TOLERANCE]
        policies[index, optimal] = 1 / len(optimal)
        values[index] = best + 0.0
    return policies, values


class Labeller:
    """A labeller for successive batches of games, which remembers the positions seen so that it can drop repeats."""

    def __init__(
        self, game: Game, labels: Labels, repeats: Repeats, player: Player | None, rng: np.random.Generator
    ) -> None:
        self._game = game
        self._labels = labels
        self._repeats = repeats
        self._player = player
        self._rng = rng
        self._seen = set[int]()
        # With dice there are no endgames to pick, and one graph from the start serves every position.
        self._only_endgames = labels == "solver" and not is_small(game) and not game.has_dice

    def _new_indices(self, keys: Row) -> list[int]:
        new = []
        for index, key in enumerate(keys.tolist()):
            if key not in self._seen:
                self._seen.add(key)
                new.append(index)
        return new

    def part(self, games: Sequence[Trajectory], first_number: int) -> Part | None:
        """Label the positions of `games`, which are numbered from `first_number`. Return None if none is kept."""
        game = self._game
        turns = [
            (turn, number, each.state.returns[turn.state.mover])
            for number, each in enumerate(games, start=first_number)
            for turn in each.turns
            if not self._only_endgames or is_quick(turn.state)
        ]
        if not turns:
            return None
        rows = game.stack([turn.state.public() for turn, _, _ in turns])
        keys = position_keys(game, rows, up_to_symmetry=self._repeats == "drop-symmetric")
        if self._repeats != "keep":
            if not (kept := self._new_indices(keys)):
                return None
            turns = [turns[index] for index in kept]
            rows = rows[kept]
            keys = keys[kept]

        kept_turns, numbers, outcomes = zip(*turns, strict=True)
        states = [turn.state for turn in kept_turns]
        values = np.array(outcomes, np.float32)
        policies = None
        if self._labels == "solver":
            policies, values = _solver_labels(game, states)
        elif self._labels == "search" and kept_turns[0].policy is None:
            policies = search_policies(self._player, states, self._rng)[1].astype(np.float32)
        elif self._labels == "search":
            policies = np.array([turn.policy for turn in kept_turns], np.float32)
        return Part(rows, np.array([turn.action for turn in kept_turns]), values, np.array(numbers), keys, policies)
