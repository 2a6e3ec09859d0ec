"""Auxiliary targets: further quantities for the network to predict, each a function of how a game ended."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gamesenv import Game, GamesenvError, State
from gamesenv.core.errors import short_repr
from gamesenv.core.game.openings import random_action
from gamesenv.core.simulator.rows import Ints
from gamesenv_agents.common.augmentation import usable_symmetries

TargetFunctions = Mapping[str, Callable[[State, int], Any]]
"""The user's targets by name. Each maps a finished state and a seat to a number or an array."""
_TRIAL_GAMES = 8
_RESERVED = "hidden"


def _trial_ends(game: Game) -> list[State]:
    """Return the final states of a few random games, public and without histories, as self-play gives them."""
    rng = np.random.default_rng(0)
    ends = []
    for _ in range(_TRIAL_GAMES):
        state = game.new(rng)
        while not state.done:
            state = state.play(random_action(state, rng))
        ends.append(state.public())
    return game.simulator.states(game.stack(ends))


class Targets:
    """A user's auxiliary targets, checked on trial games. One seat's targets are joined into `size` numbers."""

    def __init__(self, functions: TargetFunctions, game: Game) -> None:
        is_mapping = isinstance(functions, Mapping)
        if not is_mapping or not all(isinstance(name, str) and name.isidentifier() for name in functions):
            raise GamesenvError(f"targets takes a dict from names to functions, got {short_repr(functions)}.")
        if _RESERVED in functions:
            raise GamesenvError(f"A target cannot be called {_RESERVED!r}, which is the network's hidden layer.")
        self.functions = dict(functions)
        self._seats = game.num_players
        ends = _trial_ends(game) if functions else []
        self.shapes = {name: np.shape(function(ends[0], 0)) for name, function in functions.items()}
        sizes = [math.prod(shape) for shape in self.shapes.values()]
        self.size = sum(sizes)
        self._starts = np.cumsum([0, *sizes])
        no_orders = np.zeros((len(usable_symmetries(game)), 0), np.int64)
        orders = [start + self._orders(name, ends, game) for name, start in zip(functions, self._starts, strict=False)]
        self.orders: Ints = np.concatenate([no_orders, *orders], axis=1)
        """The permutation of those numbers under each of the `usable_symmetries`, of shape (symmetries, size)."""

    def _flat(self, name: str, end: State, seat: int) -> NDArray[np.float32]:
        given = self.functions[name](end, seat)
        numbers = np.asarray(given, np.float32)
        if numbers.shape != self.shapes[name] or not np.isfinite(numbers).all():
            raise GamesenvError(
                f"The target {name!r} must give finite numbers of shape {self.shapes[name]}, got {short_repr(given)}."
            )
        return numbers.ravel()

    def _orders(self, name: str, ends: Sequence[State], game: Game) -> Ints:
        """Return the permutation of one target's numbers under each symmetry, by which training augments its batches.

        Trial games show whether the target is invariant, or is permuted like the observation's planes or like the
        actions. Any other target is refused.
        """
        symmetries = usable_symmetries(game)
        size = math.prod(self.shapes[name])
        unchanged = [np.arange(size)] * len(symmetries)
        as_planes = [each.observation[:size] for each in symmetries.values()]
        as_actions = [each.actions[:size] for each in symmetries.values()]
        for orders in (unchanged, as_planes, as_actions):
            if all(np.array_equal(np.sort(order), np.arange(size)) for order in orders) and all(
                np.allclose(self._flat(name, end.transformed(index), 0), self._flat(name, end, 0)[order], atol=1e-5)
                for index, order in zip(symmetries, orders, strict=True)
                for end in ends
            ):
                return np.array(orders, np.int64)
        raise GamesenvError(
            f"Training mirrors and turns the board of {game}, and the target {name!r} does not follow that. "
            "It must stay the same, or be laid out like the observation's planes or like the actions."
        )

    def of_ends(self, ends: Sequence[State]) -> NDArray[np.float32]:
        """Return every seat's targets in these final states, with the shape (games, seats, size)."""
        numbers = np.zeros((len(ends), self._seats, self.size), np.float32)
        for game, seat in np.ndindex(numbers.shape[:2]):
            numbers[game, seat] = np.concatenate([self._flat(name, ends[game], seat) for name in self.functions])
        return numbers

    def by_name(self, numbers: torch.Tensor) -> dict[str, torch.Tensor]:
        """Split a tensor of shape (n, size) into a tensor for each target, with the shape (n, *its shape)."""
        parts = numbers.tensor_split(self._starts[1:-1].tolist(), dim=1)
        return {name: part.reshape(-1, *shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=False)}
