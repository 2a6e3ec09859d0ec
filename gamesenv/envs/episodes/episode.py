"""`Episode`: a `Batch` of one game, for the environments that take one action at a time."""

import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.core.jit.decorators import EntryPoint
from gamesenv.core.simulator.rows import Ints
from gamesenv.core.system.signals import uninterrupted
from gamesenv.envs.episodes import arrays, stepping
from gamesenv.envs.episodes.arrays import GO_ON, PLAYED, REFUSED, RESET, WAITING, Outputs, Setup
from gamesenv.envs.episodes.batch import THREADS_FROM, Batch
from gamesenv.players.base import Player

ILLEGAL_ADVICE = "An illegal action loses the game: use the action mask."
_WHOLE_NUMBERS = (int, np.int64, np.int32)


class Episode(Batch):
    """A batch of one game, which draws its random numbers from the caller's generator.

    Each step overwrites the output arrays, so callers must copy what they keep.
    """

    _lender: np.random.Generator | None = None
    """The generator from which the game's random stream is borrowed."""
    watcher: Callable[[], object] | None = None
    """A callback that runs before each move of an opponent. The "human" render mode uses it."""

    def __init__(self, game: Game, opponent: Player, options: arrays.Options) -> None:
        super().__init__(game, 1, opponent, options)
        self.out = Outputs(*self._new_outputs())
        self._warned = False

    def __getstate__(self) -> dict[str, Any]:
        left_out = ("_lender", "_advance_one", "board", "mask")
        return {name: value for name, value in super().__getstate__().items() if name not in left_out}

    @cached_property
    def board(self) -> Any:
        """A view of the current observation, from the agent's point of view or, in self-play, the mover's."""
        return self.out.observations.reshape(self.game.observation_shape)

    @cached_property
    def mask(self) -> Any:
        return self.games.masks[0]

    @cached_property
    def _advance_one(self) -> EntryPoint:
        return EntryPoint(self.game.simulator.runnable(stepping.advance_one))

    def _bind(self, setup: Setup, stop: Ints) -> Any:
        # Opponents are called from Python if a watcher must see every move, or if Ctrl-C must be able to stop a long
        # search. They play the same moves either way.
        if self.watcher or self.opponent_set.effort >= THREADS_FROM:
            setup = setup._replace(members=np.full_like(setup.members, arrays.IN_PYTHON))
        keep = self.game.simulator.runnable(stepping.keep_for_one)
        return uninterrupted(keep, super()._bind(setup, stop), self.out, np.zeros(1, np.int64))

    def _borrow(self, rng: np.random.Generator) -> None:
        self.rng = self._lender = rng
        self.games.streams[0] = self.game.simulator.borrow_stream(rng)

    def _finish(self, bound: Any, setup: Setup | None) -> int:
        """Supply opponents' replies until the game stops waiting, and return the last code from `advance_one`."""
        outcome: int = WAITING
        while outcome == WAITING:
            if self.watcher:
                self.watcher()
            if self._unblock(self.out.flags):
                bound = self._bind(setup or self.setup, self._stop)
            outcome = self._advance_one.call(bound, GO_ON)
        return outcome

    def begin(self, rng: np.random.Generator, options: Mapping[str, Any] | None) -> None:
        """Start a new game from the reset options, and play up to the agent's first turn."""
        start = self._checked_start(options) if options else None
        if rng is not self._lender:
            self._borrow(rng)
        setup = self._setup_for(start, [0]) if start else None
        bound = self._bind(setup, self._stop) if setup else self._bound or self._bind_usual()
        self.ready = False
        self._memories = {}
        if self._advance_one.call(bound, RESET):
            self._finish(bound, setup)
        self.ready = True

    def play(self, action: Any, rng: np.random.Generator) -> bool:
        """Play the agent's action and the opponents' replies, and return True if the episode has ended."""
        if not self.ready:
            self.check_ready()
        if type(action) not in _WHOLE_NUMBERS or not 0 <= action < self.game.num_actions:
            action = self._as_number(action)
        if rng is not self._lender:
            self._borrow(rng)
        self.ready = False  # An exception would leave the game in mid-step, so it would need a reset.
        outcome = self._advance_one.call(self._bound or self._bind_usual(), action)
        if outcome == WAITING:
            outcome = self._finish(self._bound, None)
        self.ready = True
        if outcome == PLAYED:
            return False
        if outcome == REFUSED:
            self._refuse(0, action)
        if self.was_illegal and not self._warned:
            self._warned = True
            warnings.warn(f"Action {action} is not legal here. {ILLEGAL_ADVICE}", stacklevel=3)
        return True

    @property
    def was_illegal(self) -> bool:
        """True if the agent's latest action was illegal."""
        return bool(self.out.flags.item(arrays.ILLEGAL))

    def _as_number(self, action: Any) -> int:
        number = self.state(0).action(action)  # This raises for an action outside the action space.
        if isinstance(action, str):
            raise GamesenvError(f"step takes an action number; {action!r} is {number} here.")
        return number

    def _refuse(self, index: int, action: int) -> None:
        if self.games.status[index, arrays.PHASE] != arrays.READY:
            raise ResetNeeded("The episode is over: call reset() before step().")
        self.state(index).play(int(action))  # This raises an error that explains why the action is illegal.
