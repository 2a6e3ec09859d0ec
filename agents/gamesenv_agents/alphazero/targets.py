"""Further things for the network to predict, each a function of how a game ended."""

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
"""By name: from a finished state and a seat to a number or an array."""
_TRIAL_GAMES = 8
_RESERVED = "hidden"


def _trial_ends(game: Game) -> list[State]:
    """As self-play gives them: public, and without their histories."""
    rng = np.random.default_rng(0)
    ends = []
    for _ in range(_TRIAL_GAMES):
        state = game.new(rng)
        while not state.done:
            state = state.play(random_action(state, rng))
        ends.append(state.public())
    return game.simulator.states(game.stack(ends))


class Targets:
    """Its numbers for one seat lie in one flat array."""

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
        """For each of the `usable_symmetries`, the permutation that gives the numbers of a game's image."""

    def _flat(self, name: str, end: State, seat: int) -> NDArray[np.float32]:
        given = self.functions[name](end, seat)
        numbers = np.asarray(given, np.float32)
        if numbers.shape != self.shapes[name] or not np.isfinite(numbers).all():
            raise GamesenvError(
                f"The target {name!r} must give finite numbers of shape {self.shapes[name]}, got {short_repr(given)}."
            )
        return numbers.ravel()

    def _orders(self, name: str, ends: Sequence[State], game: Game) -> Ints:
        """Training turns each position by a symmetry. A target stays as it is, or turns as planes or actions do."""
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
        """Shape (games, seats, size)."""
        numbers = np.zeros((len(ends), self._seats, self.size), np.float32)
        for game, seat in np.ndindex(numbers.shape[:2]):
            numbers[game, seat] = np.concatenate([self._flat(name, ends[game], seat) for name in self.functions])
        return numbers

    def by_name(self, numbers: torch.Tensor) -> dict[str, torch.Tensor]:
        """From the shape (n, size)."""
        parts = numbers.tensor_split(self._starts[1:-1].tolist(), dim=1)
        return {name: part.reshape(-1, *shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=False)}
