"""`Batch`: many games and their opponents, in the arrays that the stepping kernel works on."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.jit.decorators import EntryPoint
from gamesenv.core.simulator import streams
from gamesenv.core.simulator.move_log import first_length, logged_state, widened
from gamesenv.core.simulator.row_loops import draw_start
from gamesenv.core.simulator.rows import MOVER, Flags, Ints, Mask, Observation
from gamesenv.core.system import workers
from gamesenv.core.system.signals import uninterrupted
from gamesenv.envs.episodes import arrays, bound, stepping
from gamesenv.envs.episodes.array_pool import ArrayPool
from gamesenv.envs.episodes.arrays import (
    CHOSEN,
    OVER,
    PHASE,
    PLIES,
    REPLY,
    SEAT,
    SEATED,
    START,
    Games,
    PlainOutputs,
    Setup,
)
from gamesenv.envs.episodes.opponents import OpponentSet
from gamesenv.envs.episodes.starts import chosen_start
from gamesenv.players.base import Player, RowPlayer, ask, ask_rows

THREADS_FROM = 8000
"""The number of positions visited in a step from which threads save more time than starting them costs."""
_NO_ACTIONS = np.empty(0, np.int64)
_NO_RETURNS = np.empty((0, 0))
_BOOL = np.dtype(bool)
_INT = np.dtype(np.int64)


class Batch:
    """A batch of games and their opponents. It runs the stepping kernel, and queries opponents that need Python."""

    _bound: Any = None
    """The cached struct that passes `setup` and `games` to the kernel. It is rebuilt when either is replaced."""

    def __init__(self, game: Game, size: int, opponent: Player, options: arrays.Options) -> None:
        simulator = game.simulator
        self.game = game
        self.size = size
        self.opponent_set = OpponentSet([opponent])
        self.rng = np.random.default_rng()
        """The generator for `random_actions` and for opponents that run in Python, which move in many games at once."""
        self._chosen_starts: dict[int, State] = {}
        """The start of each game for which the caller chose one, by game index."""
        self.setup = Setup(simulator.starts, False, self.opponent_set.spans, self.opponent_set.kinds, *options)
        rows = np.tile(game.stack([game.new(0)]), (size, 1))
        self.games = Games(
            rows=rows,
            status=np.zeros((size, SEATED + game.num_players), np.int32),
            streams=simulator.new_streams(size),
            masks=np.zeros((size, game.num_actions), np.int8),
            log=np.zeros((size, max(first_length(game), options.opening_plies + 1)), np.uint16),
        )
        self._observations = ArrayPool((size, game.observation_size), np.float32)
        self._final_rows = np.empty((size, rows.shape[1] + 1), rows.dtype)
        self._stop = workers.new_stop()
        self._memories: dict[int, dict[int, Player]] = {}
        """The opponent instances that `Player.for_episode` made for a single game, by game index and seat."""
        self.ready = False

    def __getstate__(self) -> dict[str, Any]:
        left_out = ("_bound", "_bind_call", "_advance_call", "_sample_call")
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def opponent_of(self, index: int) -> Player:
        opponent: Player = self.opponent_set.opponents[self.games.status[index, arrays.OPPONENT]]
        return opponent

    def close(self) -> None:
        for member in self.opponent_set.members:
            member.close()

    def set_opponent(self, opponent: Player, indices: Ints) -> None:
        """Make `opponent` play in the games at `indices`, starting at each game's next reset."""
        self.use(self.opponent_set.with_opponent(opponent, indices, self.games.status))

    def use(self, opponent_set: OpponentSet) -> None:
        """Replace the set of opponents. The indices in `games.status` must be valid for the new set."""
        self.opponent_set = opponent_set
        self.setup = self.setup._replace(opponents=opponent_set.spans, members=opponent_set.kinds)
        self._bound = None

    def checkpoint(self) -> list[Any] | None:
        """Return the arrays of `games` for a checkpoint, or None if the positions cannot be stored as numbers."""
        return None if self.game.simulator.stored(self.games.rows) is None else list(self.games)

    def restore(self, stored: Sequence[Any]) -> None:
        """Load the arrays that `checkpoint` returned between two steps of a batch with same-step resets.

        Raises:
            ValueError: If the arrays do not fit this batch, or hold impossible values.
        """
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
        limits[START] = len(self.game.possible_secrets())
        limits[SEATED:] = len(self.opponent_set.members)
        # A stream whose last word is zero counts as borrowed, so its other words would be used as pointers.
        if (games.status < 0).any() or (games.status >= limits).any() or not games.streams[:, -1].all():
            raise ValueError("the stored games are impossible")
        games.status[:, REPLY] = arrays.NO_REPLY
        _, masks = self.game.simulator.observe(self.game.simulator.checked(games.rows))
        self.games = Games._make(np.require(array, requirements=["C", "W"]) for array in games._replace(masks=masks))
        self._bound = None

    def check_ready(self) -> None:
        if not self.ready:
            raise ResetNeeded("Call reset() before using the environment.")

    def state(self, index: int) -> State:
        status = self.games.status[index].tolist()
        game = self.game
        start = self._chosen_starts[index] if status[CHOSEN] else None
        if start is None and game.has_dice:
            start = game.start_state(status[START])
        return logged_state(game, start, self.games.log[index, : status[PLIES]], self.games.rows[index])

    def seats(self) -> Ints:
        return self.games.status[:, SEAT].astype(np.int64)

    def finals(self, indices: Ints) -> tuple[Observation, Mask, Ints]:
        """Return the final observations, masks and seats of games that the latest step ended and reset."""
        seats = self._final_rows[indices, -1].astype(np.int64)
        observations, masks = self.game.simulator.observe(self._final_rows[indices, :-1], seats)
        return observations, masks, seats

    def random_actions(self) -> Ints:
        self.check_ready()
        actions = np.empty(self.size, _INT)
        self._sample_call.call(self._bound or self._bind_usual(), self.rng.bit_generator.random_raw() >> 1, actions)
        return actions

    def _checked_start(self, options: Mapping[str, Any] | None) -> Callable[[int], State] | None:
        """Return `chosen_start` for the reset options. Invalid options raise now, before anything has changed."""
        if (start := chosen_start(self.game, options)) is None:
            return None
        start = cache(start)
        start(self.game.possible_secrets()[0])
        return start

    def _setup_for(self, start: Callable[[int], State], indices: Sequence[int]) -> Setup:
        """Draw a secret for each game at `indices`, and return a setup whose `starts` has each game's chosen start."""
        game = self.game
        simulator = game.simulator
        draw = partial(simulator.runnable(draw_start), simulator.starts, simulator.secrets)
        secrets = game.possible_secrets()
        states = [start(secrets[draw(self.games.streams[index])]) for index in indices]
        self._chosen_starts |= zip(indices, states, strict=True)
        rows = self.games.rows.copy()
        rows[indices] = game.stack(states)
        return self.setup._replace(starts=rows, chosen=True)

    def reset(self, indices: Ints, seeds: Sequence[int | None], options: Mapping[str, Any] | None) -> Observation:
        """Restart the games at `indices`, each with its entry of `seeds`, and return the observations of all games."""
        simulator = self.game.simulator
        if len(indices) < self.size:
            self.check_ready()
        given = {index: seed for index, seed in zip(indices.tolist(), seeds, strict=True) if seed is not None}
        seeded = {index: simulator.seeded_stream(seed) for index, seed in given.items()}
        start = self._checked_start(options)
        for index, stream in seeded.items():
            self.games.streams[index] = stream
        if given:
            self.rng = np.random.default_rng(streams.seeded(next(iter(given.values()))))
        setup = self._setup_for(start, indices.tolist()) if start else None
        self.games.status[indices, PHASE] = arrays.NEW
        self.games.status[indices, arrays.ATTEMPTS] = 0
        observations, *_ = self.step(_NO_ACTIONS, setup)
        if len(indices) < self.size:  # Only the games that were reset have been observed.
            observations, _ = simulator.observe(self.games.rows, self.seats())
        return observations

    def step(self, actions: Ints, setup: Setup | None = None) -> PlainOutputs:
        """Play one action in each game, followed by the opponents' replies and any automatic resets.

        If an action is rejected, an error is raised and no game has changed.

        Args:
            actions: The agents' actions, of shape (size,). An empty array only starts the games that are marked `NEW`.
            setup: A setup to use in place of `self.setup` for this call.

        Returns:
            The fields of `arrays.Outputs`, as a plain tuple.
        """
        if not self.ready and len(actions):
            self.check_ready()
        out = self._new_outputs()
        self.ready = False  # An exception would leave games in mid-step, so they would need a reset.
        while waiting := self._advance(setup, out, actions):
            if waiting < 0:
                self._refuse(-1 - waiting, actions[-1 - waiting])
            self._unblock(out[1])
            actions = _NO_ACTIONS
        if self._memories:
            self._forget_earlier_games(out[1])
        self.ready = True
        return out

    def _new_outputs(self) -> PlainOutputs:
        size = self.size
        return (
            self._observations.take(),
            np.zeros((arrays.FLAGS, size), _BOOL),
            np.empty(size, _INT),
            np.zeros(size),
            np.zeros((size, self.game.num_players)) if self.setup.seat == arrays.EVERY_SEAT else _NO_RETURNS,
            self._final_rows,
        )

    @cached_property
    def _advance_call(self) -> EntryPoint:
        return EntryPoint(self.game.simulator.runnable(stepping.advance))

    @cached_property
    def _sample_call(self) -> EntryPoint:
        return EntryPoint(self.game.simulator.runnable(stepping.sample))

    @cached_property
    def _bind_call(self) -> EntryPoint:
        return EntryPoint(self.game.simulator.runnable(stepping.bind))

    def _bind(self, setup: Setup, stop: Ints) -> Any:
        """Pack the batch into the struct that the stepping kernel takes. Each thread needs its own, for scratch."""
        simulator = self.game.simulator
        kinds = setup.members[:, 0].tolist()
        searches = simulator.runnable(bound.searches)(arrays.ALPHABETA in kinds, arrays.MCTS in kinds)
        actions = self.game.num_actions
        spare = np.empty_like(self.games.rows[:1])
        buffers = np.empty(actions, _INT), np.empty(actions, np.int8), spare, np.empty(1, np.uint64)
        scratch = *buffers, simulator.secrets, self.game.start_bounds
        return uninterrupted(self._bind_call.call, simulator.rules, searches, setup, self.games, stop, scratch)

    def _bind_usual(self) -> Any:
        self._bound = self._bind(self.setup, self._stop)
        return self._bound

    def _refuse(self, index: int, action: int) -> None:
        self.ready = True
        if self.games.status[index, PHASE] == OVER:
            raise ResetNeeded(f"Environment {index} is over: reset it with options={{'reset_mask': ...}}.")
        self._raise_illegal(index, action, f"Environment {index}:")

    def _raise_illegal(self, index: int, action: int, prefix: str) -> None:
        """Raise the error that `State.play` gives for an illegal action, with `prefix` before its message."""
        try:
            self.state(index).play(int(action))
        except GamesenvError as error:
            raise GamesenvError(f"{prefix} {error}") from None

    def _advance(self, setup: Setup | None, out: PlainOutputs, actions: Ints) -> int:
        """Run `stepping.advance` on all games and return its result. Use several threads if that is faster."""
        effort = self.opponent_set.effort
        advance = self._advance_call
        # A search runs in a thread even on one core, so that Ctrl-C can stop it.
        if self.size * effort < THREADS_FROM or (effort == 1 and workers.cores() == 1):
            bound = self._bind(setup, self._stop) if setup else self._bound or self._bind_usual()
            count: int = advance.call(bound, out, actions, 0, self.size)
            return count
        games = self.games
        refused = stepping.first_refused(games.status, games.masks, actions, self.setup.mode, self.setup.strict)
        if refused >= 0:
            return -1 - refused
        waiting: list[int] = []

        def advance_part(part: slice, stop: Ints) -> None:
            waiting.append(advance.call(self._bind(setup or self.setup, stop), out, actions, part.start, part.stop))

        workers.parallel_for(self.size, advance_part, smallest=THREADS_FROM / (2 * effort))
        return sum(waiting)

    def _unblock(self, flags: Flags) -> bool:
        """Give the waiting games what they need to continue: a longer move log, or else their opponents' replies.

        Returns:
            True if the log was widened, in which case the batch must be bound again.
        """
        games = self.games
        by_member: dict[int, list[int]] = {}
        for index in np.flatnonzero(games.status[:, PHASE] > OVER).tolist():
            status = games.status[index].tolist()
            if status[PHASE] == arrays.STUCK:
                raise GamesenvError(f"From this start, {self.game} ends before seat {status[SEAT]} has a turn.")
            if status[PLIES] == games.log.shape[1]:
                self.games = games._replace(log=widened(games.log))
                self._bound = None
                return True
            by_member.setdefault(status[SEATED + games.rows.item(index, MOVER)], []).append(index)
        self._forget_earlier_games(flags)
        for member, indices in sorted(by_member.items()):
            self._ask(self.opponent_set.members[member], indices)
        return False

    def _forget_earlier_games(self, flags: Flags) -> None:
        """Drop the per-episode opponents of games that have restarted, and clear the `STARTED` flags."""
        started = flags[arrays.STARTED]
        self._memories = {index: seated for index, seated in self._memories.items() if not started[index]}
        started.fill(False)

    def _ask_in_one_game(self, opponent: Player, index: int) -> int:
        state = self.state(index)
        seated = self._memories.setdefault(index, {})
        if state.mover not in seated:
            seated[state.mover] = opponent.for_episode(self.rng)
        return ask(seated[state.mover], [state], self.rng)[0]

    def _ask(self, opponent: Player, indices: list[int]) -> None:
        """Get the opponent's actions in the games at `indices`, and store them in the `REPLY` column.

        The opponent is called once for all these games, unless it needs a separate instance for each episode.
        """
        rows = self.games.rows[indices]
        if opponent.has_memory or type(opponent).for_episode is not Player.for_episode:
            replies = np.array([self._ask_in_one_game(opponent, index) for index in indices], _INT)
        elif isinstance(opponent, RowPlayer):
            replies = ask_rows(opponent, rows, self.rng)
        else:
            replies = np.array(ask(opponent, [self.state(index) for index in indices], self.rng), _INT)
        legal = self.game.simulator.are_legal(rows, replies).tolist()
        if not all(legal):
            first = legal.index(False)
            self._raise_illegal(indices[first], replies[first], f"The opponent {opponent} broke the rules.")
        self.games.status[indices, REPLY] = replies
