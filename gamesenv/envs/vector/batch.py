"""`Batch`: many games and their opponents, in the arrays that the stepping kernel works on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from gamesenv.core.batch import are_legal
from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.jit import EntryPoint
from gamesenv.core.move_log import first_length, logged_moves, widened
from gamesenv.core.rows import MOVER, Ints, Mask, Observation
from gamesenv.envs.base import chosen_starts
from gamesenv.envs.vector import arrays, stepping, streams
from gamesenv.envs.vector.array_pool import ArrayPool
from gamesenv.envs.vector.arrays import (
    CHOSEN,
    OVER,
    PHASE,
    PLIES,
    REPLY,
    SEAT,
    SEATED,
    START,
    Games,
    Outputs,
    PlainOutputs,
    Setup,
)
from gamesenv.envs.vector.bound import Bound, bind
from gamesenv.envs.vector.opponents import OpponentSet
from gamesenv.players.base import Player, RowPlayer, ask, ask_rows
from gamesenv.search import workers

_THREADS_FROM = 8000
"""Positions visited in a step. With fewer, starting threads takes as long as they save."""
_NO_ACTIONS = np.empty(0, np.int64)
_NO_RETURNS = np.empty((0, 0))
_BOOL = np.dtype(bool)
_INT = np.dtype(np.int64)


_advance = EntryPoint(stepping.advance)
_sample = EntryPoint(stepping.sample)


class Batch:
    _bound: Bound | None = None
    """Of `setup` and `games`. It is made again when either has been replaced."""

    def __init__(self, game: Game, size: int, opponent: Player, options: arrays.Options) -> None:
        self.game = game
        self.size = size
        self.opponent_set = OpponentSet([opponent])
        self.rng = np.random.default_rng()
        """For opponents in Python, which are asked for many games at once."""
        self._starts = [game.start_state(secret) for secret in game.possible_secrets()]
        self._begun_from: dict[int, list[State]] = {}
        """The starts that `reset` was last given for a game."""
        starts = game.stack(self._starts)
        self.setup = Setup(starts, False, self.opponent_set.spans, self.opponent_set.kinds, *options)
        log_length = max(first_length(game), options.opening_plies + 1)
        self.games = Games(
            rows=np.tile(starts[0], (size, 1)),
            status=np.zeros((size, SEATED + game.num_players), np.int32),
            streams=streams.unseeded(size),
            masks=np.zeros((size, game.num_actions), np.int8),
            log=np.zeros((size, log_length), np.uint16),
        )
        self._observations = ArrayPool((size, game.observation_size), np.float32)
        self._final_rows = np.empty((size, starts.shape[1] + 1), np.uint64)
        self._stop = workers.new_stop()
        self._memories: dict[int, dict[int, Player]] = {}
        """By game and seat, the opponents with memory."""
        self.ready = False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_bound": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "lineup" in state:  # Its name in pickles of version 0.1.
            state["opponent_set"] = state.pop("lineup")
        vars(self).update({"_memories": {}, **state})

    @property
    def masks(self) -> Mask:
        return self.games.masks

    def opponent_of(self, index: int) -> Player:
        opponent: Player = self.opponent_set.opponents[self.games.status[index, arrays.OPPONENT]]
        return opponent

    def close(self) -> None:
        for member in self.opponent_set.members:
            member.close()

    def set_opponent(self, opponent: Player, indices: Ints) -> None:
        """It plays in each of those games from its next reset on."""
        self.use(self.opponent_set.with_opponent(opponent, indices, self.games.status))

    def use(self, opponent_set: OpponentSet) -> None:
        self.opponent_set = opponent_set
        self.setup = self.setup._replace(opponents=opponent_set.spans, members=opponent_set.kinds)
        self._bound = None

    def restore(self, stored: Sequence[Any]) -> None:
        """Take over `games` from a checkpoint, as they were between two steps with same-step resets."""
        games = Games(*stored)
        while games.log.shape[1] < self.games.log.shape[1] and games.log.size:
            games = games._replace(log=widened(games.log))
        like = self.games._replace(log=np.empty((self.size, games.log.shape[1] or 1), np.uint16))
        if [(a.shape, a.dtype) for a in games] != [(a.shape, a.dtype) for a in like]:
            raise ValueError("the stored games are of another shape")
        games.status[:, REPLY] = 0
        limits = np.full(games.status.shape[1], np.iinfo(np.int64).max)
        limits[[PHASE, CHOSEN, arrays.OPPONENT]] = 1
        limits[SEAT] = self.game.num_players
        limits[PLIES] = games.log.shape[1] + 1
        limits[START] = len(self._starts)
        limits[SEATED:] = len(self.opponent_set.members)
        if (games.status < 0).any() or (games.status >= limits).any():
            raise ValueError("the stored games are impossible")
        games.status[:, REPLY] = arrays.NO_REPLY
        _, masks = self.game.observe_rows(self.game.checked_rows(games.rows))
        self.games = Games._make(np.require(array, requirements=["C", "W"]) for array in games._replace(masks=masks))
        self._bound = None

    def check_ready(self) -> None:
        if not self.ready:
            raise ResetNeeded("Call reset() before using the environment.")

    def state(self, index: int) -> State:
        status = self.games.status[index]
        earlier_moves = self._begun_from[index][status[START]].history if status[CHOSEN] else ()
        moves = logged_moves(self.game, self.games.log[index, : status[PLIES]])
        return State(self.game, self.games.rows[index].copy(), earlier_moves + moves)

    def seats(self) -> Ints:
        return self.games.status[:, SEAT].astype(np.int64)

    def finals(self, indices: Ints) -> tuple[Observation, Mask, Ints]:
        """The last observations, masks and seats of games that the latest step ended and reset."""
        seats = self._final_rows[indices, -1].astype(np.int64)
        observations, masks = self.game.observe_rows(self._final_rows[indices, :-1], seats)
        return observations, masks, seats

    def random_actions(self) -> Ints:
        self.check_ready()
        actions = np.empty(self.size, _INT)
        _sample.call(self._bound or self._bind_usual(), self.rng.bit_generator.random_raw() >> 1, actions)
        return actions

    def reset(self, indices: Ints, seeds: Sequence[int | None], options: Mapping[str, Any] | None) -> Observation:
        """Start those games anew, and return the observations of all games."""
        if len(indices) < self.size:
            self.check_ready()
        chosen = chosen_starts(self.game, options, self.game.possible_secrets())
        seeded = {index: streams.seeded(seed) for index, seed in zip(indices, seeds, strict=True) if seed is not None}
        for index, stream in seeded.items():
            self.games.streams[index] = stream
        if seeded:
            self.rng = np.random.default_rng(next(iter(seeded.values())))
        setup = None
        if chosen:
            setup = self.setup._replace(starts=self.game.stack(chosen), chosen=True)
            self._begun_from |= dict.fromkeys(indices.tolist(), chosen)
        self.games.status[indices, PHASE] = arrays.NEW
        self.games.status[indices, arrays.ATTEMPTS] = 0
        observations, *_ = self._complete_step(_NO_ACTIONS, setup)
        if len(indices) < self.size:  # Only the games that were reset have been observed.
            observations, _ = self.game.observe_rows(self.games.rows, self.seats())
        return observations

    def step(self, actions: Ints) -> PlainOutputs:
        """If an action is refused, nothing has changed."""
        if not self.ready:
            self.check_ready()
        return self._complete_step(actions)

    def _bind(self, setup: Setup) -> Bound:
        bound: Bound = bind(self.game.rules, self.opponent_set.searches, setup, self.games)
        return bound

    def _bind_usual(self) -> Bound:
        self._bound = self._bind(self.setup)
        return self._bound

    def _refuse(self, index: int, action: int) -> None:
        self.ready = True
        if self.games.status[index, PHASE] == OVER:
            raise ResetNeeded(f"Environment {index} is over: reset it with options={{'reset_mask': ...}}.")
        self._raise_illegal(index, action, f"Environment {index}:")

    def _raise_illegal(self, index: int, action: int, prefix: str) -> None:
        """`State.play` words the error."""
        try:
            self.state(index).play(int(action))
        except GamesenvError as error:
            raise GamesenvError(f"{prefix} {error}") from None

    def _complete_step(self, actions: Ints, setup: Setup | None = None) -> PlainOutputs:
        """`setup` stands in for the usual one."""
        bound = self._bind(setup) if setup else self._bound or self._bind_usual()
        size = self.size
        out = (
            self._observations.take(),
            np.zeros((arrays.FLAGS, size), _BOOL),
            np.empty(size, _INT),
            np.zeros(size),
            np.zeros((size, self.game.num_players)) if self.setup.seat == arrays.EVERY_SEAT else _NO_RETURNS,
            self._final_rows,
        )
        self.ready = False  # An error on the way leaves games in mid-step.
        while waiting := self._advance(bound, out, actions):
            if waiting < 0:
                self._refuse(-1 - waiting, actions[-1 - waiting])
            self._forget_earlier_games(out)
            if self._widen_full_log():
                bound = self._bind(setup or self.setup)
            else:
                self._ask_opponents()
            actions = _NO_ACTIONS
        if self._memories:
            self._forget_earlier_games(out)
        self.ready = True
        return out

    def _widen_full_log(self) -> bool:
        games = self.games
        is_full = (games.status[:, PLIES] == games.log.shape[1]) & (games.status[:, PHASE] > OVER)
        if is_full.any():
            self.games = games._replace(log=widened(games.log))
            self._bound = None
        return bool(is_full.any())

    def _forget_earlier_games(self, out: PlainOutputs) -> None:
        started = Outputs(*out).flags[arrays.STARTED]
        self._memories = {index: seated for index, seated in self._memories.items() if not started[index]}
        started.fill(False)

    def _ask_with_memory(self, opponent: Player, index: int) -> int:
        state = self.state(index)
        seated = self._memories.setdefault(index, {})
        if state.mover not in seated:
            seated[state.mover] = opponent.for_episode(self.rng)
        return ask(seated[state.mover], [state], self.rng)[0]

    def _advance(self, bound: Bound, out: PlainOutputs, actions: Ints) -> int:
        """Run the kernel, on all cores if that pays. Returns what `stepping.advance` does."""
        effort = self.opponent_set.effort
        # A search runs in a thread even on one core, so that Ctrl-C can stop it.
        if self.size * effort < _THREADS_FROM or (effort == 1 and workers.cores() == 1):
            count: int = _advance.call(bound, out, actions, 0, self.size, self._stop)
            return count
        games = self.games
        if (
            refused := stepping.first_refused(games.status, games.masks, actions, self.setup.mode, self.setup.strict)
        ) >= 0:
            return -1 - refused
        waiting: list[int] = []

        def advance(part: slice, stop: Ints) -> None:
            waiting.append(_advance.call(bound, out, actions, part.start, part.stop, stop))

        workers.parallel_for(self.size, advance)
        return sum(waiting)

    def _ask_opponents(self) -> None:
        """Ask each opponent in Python once, for all the games that wait for it."""
        rows = self.games.rows
        status = self.games.status
        waiting = np.flatnonzero(status[:, PHASE] > OVER)
        stuck = waiting[status[waiting, PHASE] == arrays.STUCK]
        if len(stuck):
            raise GamesenvError(f"From this start, {self.game} ends before seat {status[stuck[0], SEAT]} has a turn.")
        members = status[waiting, SEATED + rows[waiting, MOVER].astype(np.int64)]
        for member in sorted(set(members.tolist())):
            opponent = self.opponent_set.members[member]
            indices = waiting[members == member]
            if opponent.has_memory:
                replies = np.array([self._ask_with_memory(opponent, index) for index in indices.tolist()], np.int64)
            elif isinstance(opponent, RowPlayer):
                replies = ask_rows(opponent, rows[indices], self.rng)
            else:
                replies = np.array(ask(opponent, [self.state(index) for index in indices], self.rng), np.int64)
            legal = are_legal(self.game.rules, rows[indices], replies)
            if not legal.all():
                first = legal.argmin()
                self._raise_illegal(indices[first], replies[first], f"The opponent {opponent} broke the rules.")
            status[indices, REPLY] = replies
