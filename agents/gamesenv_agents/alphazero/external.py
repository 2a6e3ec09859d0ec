"""An external turn-based AEC environment as a `Simulator`, through PettingZoo's API alone.

Search must come back to a position. It copies the environment if copies go on as the original
does, and otherwise resets it with the game's seed and plays the moves again. Either is slow,
so what the latest lines of play led to is remembered.
"""

import contextlib
import copy
import math
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from gamesenv import GamesenvError
from gamesenv.core.errors import checked_int, short_repr
from gamesenv.core.rows import Floats, Ints, Mask, Observation
from gamesenv.search.guided.simulator import Positions, Simulator, Status
from gamesenv_agents.alphazero.actor import sample_actions
from gamesenv_agents.external import board_and_mask, board_space, checked_mask, counts_from_zero

_TRIAL_GAMES = 3
_TRIAL_PLIES = 30
_UNKNOWN_SEED = -1
_VIEW_BYTES = 100_000_000
_BYTES_BESIDE_ARRAYS = 1000


class _View(NamedTuple):
    observation: Observation
    mask: Mask
    mover: int
    done: bool
    returns: Floats
    cut_short: bool


class _EnvCopy(NamedTuple):
    env: Any
    plies: int
    returns: Floats


class _Position(NamedTuple):
    view: _View
    seed: int
    actions: tuple[int, ...]
    copy: _EnvCopy | None
    """Made at this position or on the way to it, if the environment can be copied."""


def _pack(items: Sequence[_Position]) -> Positions:
    return np.fromiter(items, object, len(items))


class ExternalSimulator(Simulator):
    def __init__(self, env: Any) -> None:
        self._agents = list(env.possible_agents)
        self.seats = len(self._agents)
        self._read_spaces(env)
        self._env = env
        with contextlib.suppress(Exception):  # An environment of our own leaves the caller's game alone.
            self._env = copy.deepcopy(env)
        self.copies = False
        trials = [self._random_game(seed) for seed in range(_TRIAL_GAMES)]
        self.copies = all(self._copying_works(len(trial), trial[0].seed) for trial in trials)
        if not self.copies and not all(map(self._replaying_works, trials)):
            raise GamesenvError(
                "AlphaZero cannot search this environment: a copy made by copy.deepcopy does not go on as the "
                "original does, and reset(seed) with the same actions does not repeat a game. It needs one of the two."
            )
        # Without chance all games can share one seed, and so what is remembered.
        self._has_chance = not all(self._replaying_works(trial, _TRIAL_GAMES) for trial in trials)
        self._views = OrderedDict[tuple[int, tuple[int, ...]], _View]()
        self._most_views = _VIEW_BYTES // (4 * math.prod(self.observation_shape) + self.actions + _BYTES_BESIDE_ARRAYS)

    def _read_spaces(self, env: Any) -> None:
        found = set()
        for agent in self._agents:
            space = env.observation_space(agent)
            actions = env.action_space(agent)
            if not counts_from_zero(actions) or not (shape := getattr(board_space(space), "shape", None)):
                raise GamesenvError(
                    f"AlphaZero needs array observations and Discrete actions, got {space} and {actions}."
                )
            found.add((tuple(shape), int(actions.n)))
        if len(found) != 1:
            raise GamesenvError(f"AlphaZero needs the same spaces for every agent, got {sorted(found)}.")
        self.observation_shape, self.actions = found.pop()

    def _view(self, env: Any, returns: Floats, cut_short: bool = False) -> _View:
        if np.abs(returns).max() > 1 + 1e-6:
            raise GamesenvError(f"AlphaZero needs returns from -1 to 1, got {returns.tolist()}. Scale the rewards.")
        if not env.agents:
            return _View(np.empty(0, np.float32), np.empty(0, np.int8), 0, True, returns, cut_short)
        observation, _, _, _, info = env.last()
        board, mask = board_and_mask(observation, info)
        mask = checked_mask(mask, self.actions, "AlphaZero")
        mover = self._agents.index(env.agent_selection)
        return _View(np.array(board, np.float32).ravel(), mask, mover, False, returns, False)

    def _step(self, env: Any, action: int, returns: Floats) -> tuple[Floats, bool]:
        """Play an action and retire finished agents. Returns the rewards so far, and whether any was truncated."""
        env.step(action)
        returns = returns + [env.rewards.get(agent, 0.0) for agent in self._agents]
        truncated = any(env.truncations.values())
        while env.agents and (env.terminations[env.agent_selection] or env.truncations[env.agent_selection]):
            env.step(None)
        return returns, truncated

    def _played(self, env: Any, actions: Sequence[int], returns: Floats) -> _View:
        truncated = False
        for action in actions:
            returns, truncated = self._step(env, action, returns)
        return self._view(env, returns, truncated)

    def _replayed(self, seed: int, actions: tuple[int, ...]) -> _Position:
        self._env.reset(seed=seed)
        view = self._played(self._env, actions, np.zeros(self.seats))
        kept = _EnvCopy(copy.deepcopy(self._env), len(actions), view.returns) if self.copies else None
        return _Position(view, seed, actions, kept)

    def _after(self, position: _Position, action: int) -> _Position:
        seed = position.seed
        actions = (*position.actions, action)
        key = (seed, actions)
        if key in self._views:
            self._views.move_to_end(key)
            return _Position(self._views[key], seed, actions, position.copy)
        if position.copy is None:
            after = self._replayed(seed, actions)
        else:
            env = copy.deepcopy(position.copy.env)
            view = self._played(env, actions[position.copy.plies :], position.copy.returns)
            after = _Position(view, seed, actions, _EnvCopy(env, len(actions), view.returns))
        if seed != _UNKNOWN_SEED:
            self._views[key] = after.view
            if len(self._views) > self._most_views:
                self._views.popitem(last=False)
        return after

    def _random_game(self, seed: int) -> list[_Position]:
        rng = np.random.default_rng(seed)
        game = [self._replayed(seed, ())]
        while not game[-1].view.done and len(game) < _TRIAL_PLIES:
            view = game[-1].view
            action = int(rng.choice(np.flatnonzero(game[-1].view.mask)))
            after = self._played(self._env, [action], view.returns)
            game.append(_Position(after, seed, (*game[-1].actions, action), None))
        return game

    def _replaying_works(self, game: list[_Position], shift: int = 0) -> bool:
        with contextlib.suppress(Exception):  # A game that went another way may refuse the moves.
            again = (self._replayed(position.seed + shift, position.actions).view for position in game)
            return all(data_equivalence(view, p.view, exact=True) for view, p in zip(again, game, strict=True))
        return False

    def _copying_works(self, plies: int, seed: int) -> bool:
        """Whether a copy shows the same position, and can be played on without moving the original."""
        view = self._replayed(seed, ()).view
        with contextlib.suppress(Exception):  # Copying can fail in any way, or give an environment that needs a reset.
            for _ in range(plies - 1):
                if view.done:
                    break
                twin = copy.deepcopy(self._env)
                action = int(view.mask.argmax())
                twin_view = self._view(twin, view.returns)
                self._step(twin, action, view.returns)
                original_view = self._view(self._env, view.returns)
                if not all(data_equivalence(each, view, exact=True) for each in (twin_view, original_view)):
                    return False
                view = self._played(self._env, [action], view.returns)
            return True
        return False

    def openings(self, plies: Ints, rng: np.random.Generator) -> Positions:
        """It has no kernels for the compiled openings to call."""
        positions = self.starts(len(plies), rng)
        opening = np.flatnonzero(plies)
        for ply in range(int(plies.max())):
            opening = opening[plies[opening] > ply]
            _, masks = self.observe(positions[opening])
            moved = self.play_with_chance(positions[opening], sample_actions(masks, rng), rng)
            live = ~self.status(moved).done
            opening = opening[live]
            positions[opening] = moved[live]
        return positions

    def at(self, env: Any) -> Positions:
        """The position that a live environment is in."""
        if not self.copies:
            raise GamesenvError("This environment cannot be copied in mid-game: give the actions so far and the seed.")
        view = self._view(env, np.zeros(self.seats))
        return _pack([_Position(view, _UNKNOWN_SEED, (), _EnvCopy(copy.deepcopy(env), 0, view.returns))])

    def after(self, actions: Sequence[int], seed: int) -> Positions:
        position = self._replayed(checked_int("The seed", seed, 0, 2**64 - 1), ())
        for number, action in enumerate(actions, start=1):
            if action not in np.flatnonzero(position.view.mask).tolist():
                raise GamesenvError(f"Action {number} of the list, {short_repr(action)}, is not legal there.")
            position = self._after(position, int(action))
        return _pack([position])

    def starts(self, count: int, rng: np.random.Generator) -> Positions:
        if not self._has_chance:
            return _pack([self._replayed(0, ())] * count)
        return _pack([self._replayed(int(seed), ()) for seed in rng.integers(2**31, size=count)])

    def play(self, positions: Positions, actions: Ints, outcomes: Ints) -> tuple[Positions, Ints]:
        after = [self._after(position, int(action)) for position, action in zip(positions, actions, strict=True)]
        return _pack(after), np.ones(len(after), np.int64)

    def status(self, positions: Positions) -> Status:
        views = [position.view for position in positions]
        return Status(
            np.array([view.mover for view in views], np.int64),
            np.array([view.done for view in views], bool),
            np.array([view.returns for view in views], np.float64).reshape(-1, self.seats),
            np.array([view.cut_short for view in views], bool),
        )

    def observe(self, positions: Positions) -> tuple[Observation, Mask]:
        size = math.prod(self.observation_shape)
        return (
            np.array([position.view.observation for position in positions], np.float32).reshape(-1, size),
            np.array([position.view.mask for position in positions], np.int8).reshape(-1, self.actions),
        )
