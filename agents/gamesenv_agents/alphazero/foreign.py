"""Someone else's turn-based AEC environment as a world for search, through PettingZoo's API alone.

Search must come back to a position. It copies the environment if copies go on as the original
does, and otherwise resets it with the game's seed and plays the moves again.
"""

import contextlib
import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from gamesenv import GamesenvError
from gamesenv.errors import quoted
from gamesenv.games.rows import Floats, Ints, Mask, Observation
from gamesenv.search.guided.world import Positions, Status, World

_TRIAL_GAMES, _TRIAL_PLIES = 3, 30


class _View(NamedTuple):
    observation: Observation
    mask: Mask
    mover: int
    done: bool
    returns: Floats
    cut_short: bool


class _Position(NamedTuple):
    view: _View
    seed: int
    actions: tuple[int, ...]
    env: Any
    """A copy at this position, if the environment can be copied."""


def _pack(items: Sequence[_Position]) -> Positions:
    return np.fromiter(items, object, len(items))


class ForeignWorld(World):
    def __init__(self, env: Any) -> None:
        self._agents = list(env.possible_agents)
        self.seats = len(self._agents)
        self._shapes(env)
        self._env = env
        with contextlib.suppress(Exception):  # An environment of our own leaves the caller's game alone.
            self._env = copy.deepcopy(env)
        self.copies = False
        trials = [self._random_game(seed) for seed in range(_TRIAL_GAMES)]
        self.copies = all(self._copies_hold(len(trial), trial[0].seed) for trial in trials)
        if not self.copies and not all(map(self._replay_holds, trials)):
            raise GamesenvError(
                "AlphaZero cannot search this environment: a copy made by copy.deepcopy does not go on as the "
                "original does, and reset(seed) with the same actions does not repeat a game. It needs one of the two."
            )

    def _shapes(self, env: Any) -> None:
        found = set()
        for agent in self._agents:
            space, actions = env.observation_space(agent), env.action_space(agent)
            board = space.spaces.get("observation") if isinstance(space, spaces.Dict) else space
            if not isinstance(actions, spaces.Discrete) or actions.start or not getattr(board, "shape", None):
                raise GamesenvError(
                    f"AlphaZero needs array observations and Discrete actions, got {space} and {actions}."
                )
            found.add((tuple(getattr(board, "shape", ())), int(actions.n)))
        if len(found) != 1:
            raise GamesenvError(f"AlphaZero needs the same spaces for every agent, got {sorted(found)}.")
        self.observation_shape, self.actions = found.pop()

    def _view(self, env: Any, returns: Floats, cut_short: bool = False) -> _View:
        if np.abs(returns).max() > 1 + 1e-6:
            raise GamesenvError(f"AlphaZero needs returns from -1 to 1, got {returns.tolist()}. Scale the rewards.")
        if not env.agents:
            return _View(np.empty(0, np.float32), np.empty(0, np.int8), 0, True, returns, cut_short)
        observation, _, _, _, info = env.last()
        named = observation if isinstance(observation, dict) else {"observation": observation}
        mask = named.get("action_mask", info.get("action_mask"))
        if mask is None or not np.any(mask):
            raise GamesenvError("AlphaZero needs an 'action_mask' with a legal action, in the observation or the info.")
        board, mover = np.array(named["observation"], np.float32).ravel(), self._agents.index(env.agent_selection)
        return _View(board, (np.asarray(mask) > 0).astype(np.int8), mover, False, returns, False)

    def _step(self, env: Any, action: int, returns: Floats) -> tuple[Floats, bool]:
        """Play an action and retire finished agents. Returns the rewards so far, and whether any was truncated."""
        env.step(action)
        returns = returns + [env.rewards.get(agent, 0.0) for agent in self._agents]
        truncated = any(env.truncations.values())
        while env.agents and (env.terminations[env.agent_selection] or env.truncations[env.agent_selection]):
            env.step(None)
        return returns, truncated

    def _replayed(self, seed: int, actions: tuple[int, ...]) -> _Position:
        self._env.reset(seed=seed)
        reached: tuple[Floats, bool] = np.zeros(self.seats), False
        for action in actions:
            reached = self._step(self._env, action, reached[0])
        return _Position(
            self._view(self._env, *reached), seed, actions, copy.deepcopy(self._env) if self.copies else None
        )

    def _after(self, position: _Position, action: int) -> _Position:
        actions = (*position.actions, action)
        if position.env is None:
            return self._replayed(position.seed, actions)
        env = copy.deepcopy(position.env)
        return _Position(self._view(env, *self._step(env, action, position.view.returns)), position.seed, actions, env)

    def _random_game(self, seed: int) -> list[_Position]:
        rng, game = np.random.default_rng(seed), [self._replayed(seed, ())]
        while not game[-1].view.done and len(game) < _TRIAL_PLIES:
            view, action = game[-1].view, int(rng.choice(np.flatnonzero(game[-1].view.mask)))
            after = self._view(self._env, *self._step(self._env, action, view.returns))
            game.append(_Position(after, seed, (*game[-1].actions, action), None))
        return game

    def _replay_holds(self, game: list[_Position]) -> bool:
        with contextlib.suppress(Exception):  # A game that went another way may refuse the moves.
            return all(data_equivalence(self._replayed(p.seed, p.actions).view, p.view, exact=True) for p in game)
        return False

    def _copies_hold(self, plies: int, seed: int) -> bool:
        """Whether a copy shows the same position, and can be played on without moving the original."""
        view = self._replayed(seed, ()).view
        with contextlib.suppress(Exception):  # Copying can fail in any way, or give an environment that needs a reset.
            while not view.done and (plies := plies - 1) > 0:
                twin, action = copy.deepcopy(self._env), int(view.mask.argmax())
                seen = [self._view(twin, view.returns)]
                self._step(twin, action, view.returns)
                if not all(data_equivalence(v, view, exact=True) for v in (*seen, self._view(self._env, view.returns))):
                    return False
                view = self._view(self._env, *self._step(self._env, action, view.returns))
            return True
        return False

    def at(self, env: Any) -> Positions:
        """The position that a live environment is in."""
        if not self.copies:
            raise GamesenvError("This environment cannot be copied in mid-game: give the actions so far and the seed.")
        return _pack([_Position(self._view(env, np.zeros(self.seats)), 0, (), copy.deepcopy(env))])

    def after(self, actions: Sequence[int], seed: int) -> Positions:
        position = self._replayed(seed, ())
        for number, action in enumerate(actions, start=1):
            if action not in np.flatnonzero(position.view.mask).tolist():
                raise GamesenvError(f"Action {number} of the list, {quoted(action)}, is not legal there.")
            position = self._after(position, int(action))
        return _pack([position])

    def starts(self, count: int, rng: np.random.Generator) -> Positions:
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
        size = int(np.prod(self.observation_shape))
        return (
            np.array([position.view.observation for position in positions], np.float32).reshape(-1, size),
            np.array([position.view.mask for position in positions], np.int8).reshape(-1, self.actions),
        )
