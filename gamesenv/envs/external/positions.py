"""An external environment's rules as a `PythonGame`.

A search must be able to restore earlier positions. To do so, the environment is reset with the game's seed and the
actions are replayed. If that does not reproduce a game, each position keeps its own copy of the environment. Replaying
is slow, so the results of recent moves are cached.
"""

import contextlib
import math
import uuid
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from gamesenv.core.errors import GamesenvError, checked_int
from gamesenv.core.python_games.python_game import PythonGame
from gamesenv.core.simulator.move_log import MOST_ENTRIES
from gamesenv.core.simulator.rows import Observation
from gamesenv.core.system.notices import announcing
from gamesenv.envs.external.driver import STEPPING, Driver, View
from gamesenv.envs.external.snapshots import attributes_digest, copy_of
from gamesenv.envs.external.spaces import Layout
from gamesenv.envs.external.trials import run_trials

CANNOT_GO_BACK = (
    "This environment cannot be searched: it cannot be copied in mid-game, "
    "and reset(seed) with the same actions does not repeat a game. It needs one of the two."
)
_REMEMBERED_BYTES = 100_000_000
"""The approximate memory limit of each cache of positions."""
_BYTES_BESIDE_ARRAYS = 1000


@dataclass(frozen=True)
class Position:
    """A position of an external environment, with what is needed to restore it."""

    identity: Hashable
    """The key that positions are compared by, since equal observations do not imply equal positions.

    It holds the view's digest, and either a digest of the environment's attributes or the seed and the actions.
    """
    view: View = field(compare=False)
    seed: int = field(compare=False)
    actions: tuple[int, ...] = field(compare=False)
    """One sequence of actions that leads to this position from `reset(seed)`."""
    copy: Driver | None = field(compare=False)
    """A copy of the environment in this position, or None if the position is restored by replaying."""

    def __repr__(self) -> str:
        return f"after the actions {list(self.actions)}"


class ExternalRules(PythonGame):
    """The rules of an AEC environment, played on a copy of it if it can be copied."""

    max_plies = 10_000

    def __init__(self, env: Any) -> None:
        self._layout = Layout.of([(env.observation_space(a), env.action_space(a)) for a in env.possible_agents])
        self.num_players = len(env.possible_agents)
        self.num_actions = checked_int("The actions", self._layout.actions, 1, MOST_ENTRIES // self.num_players)
        self.observation_shape = self._layout.shape
        self.observation_bounds = self._layout.bounds
        with STEPPING:
            with contextlib.suppress(Exception):  # Copying can fail in any way. We then play on the caller's object.
                env = copy_of(env)
            self._driver = Driver(env, self._layout)
            with announcing(f"playing trial games of {env} to see whether it has chance and can be copied"):
                self.findings = run_trials(self._driver)
        self._make_caches()

    def _make_caches(self) -> None:
        view_bytes = 4 * self.num_players * math.prod(self.observation_shape) + _BYTES_BESIDE_ARRAYS
        size = _REMEMBERED_BYTES // view_bytes if self.findings.repeats else 0
        self._driver_at: Position | None = None
        self.start_from = lru_cache(size)(self._reset)
        self._step_from = lru_cache(size)(self._step)

    def fingerprint(self) -> bytes | None:
        """Return a digest of the environment's attributes after a reset, or None if they cannot be pickled."""
        with STEPPING:
            self._driver_at = None
            self._driver.reset(0)
            with contextlib.suppress(Exception):
                return attributes_digest(self._driver.env)
            return None

    def _position(self, driver: Driver, seed: int, actions: tuple[int, ...], keep: bool) -> Position:
        """Return the driver's current position. With `keep`, the position stores the driver as its `copy`."""
        view = driver.view()
        state = driver.state_digest() if self.findings.states_tell else None
        position = Position((state or (seed, actions), view.digest), view, seed, actions, driver if keep else None)
        if not keep:
            self._driver_at = position
        return position

    def _reset(self, seed: int) -> Position:
        with STEPPING:
            self._driver_at = None
            self._driver.reset(seed)
            keep = self.findings.copies and not self.findings.repeats
            return self._position(self._driver.copy() if keep else self._driver, seed, (), keep)

    def position_of(self, env: Any) -> Position:
        """Return the position that a running environment is in. Raise `GamesenvError` if it cannot be copied."""
        if not self.findings.copies:
            raise GamesenvError("This environment cannot be copied in mid-game: give the actions so far and the seed.")
        unknown_past = -uuid.uuid4().int  # This stands in for the seed, and differs from that of every other game.
        return self._position(Driver(copy_of(env), self._layout), unknown_past, (), keep=True)

    def _drive_to(self, position: Position) -> None:
        """Bring the driver to `position` by replaying its actions, unless the driver is known to be there.

        An environment that could not be copied is replayed whenever possible, because other code may have stepped it.
        """
        if self._driver_at is position and (self.findings.copies or not self.findings.repeats):
            return
        if not self.findings.repeats:
            raise GamesenvError(CANNOT_GO_BACK)
        self._driver_at = None
        self._driver.reset(position.seed)
        for action in position.actions:
            self._driver.step(action)

    def _step(self, position: Position, action: int) -> Position:
        with STEPPING:
            if position.copy:
                driver = position.copy.copy()
            else:
                self._drive_to(position)
                self._driver_at = None
                driver = self._driver
            driver.step(action)
            return self._position(driver, position.seed, (*position.actions, action), keep=bool(position.copy))

    def play(self, position: Position, action: int) -> Position:
        return self._step_from(position, action)

    def start(self) -> Position:
        return self.start_from(0)

    def mover(self, position: Position) -> int:
        return position.view.mover

    def legal_actions(self, position: Position) -> tuple[int, ...]:
        return position.view.legal_actions

    def returns(self, position: Position) -> tuple[float, ...] | None:
        return None if position.view.legal_actions else position.view.rewards

    def observe(self, position: Position, seat: int) -> Observation:
        observation: Observation = position.view.observations[seat]
        return observation

    def diagram(self, position: Position) -> str:
        """Return seat 0's observation as text, with its planes side by side.

        The last of three axes is taken to hold the planes if it is shorter than the first.
        """
        board = position.view.observations[0]
        if board.ndim == 3 and board.shape[2] < board.shape[0]:
            board = board.transpose(2, 0, 1)
        planes = board.reshape(-1, *board.shape[-2:]) if board.ndim > 1 else board[None, None]
        rows = planes.swapaxes(0, 1).tolist()
        return "\n".join("   ".join(" ".join(f"{cell:.2g}" for cell in line) for line in row) for row in rows)

    @property
    def layout(self) -> Layout:
        """The environment's own observation space and number of actions."""
        return self._layout

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_driver_at": None, "start_from": None, "_step_from": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_caches()
