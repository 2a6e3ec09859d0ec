"""`Batch`: many games and their opponents, in the arrays that the stepping kernel works on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from gamesenv.envs.table import chosen_starts
from gamesenv.envs.vector import stepping, streams
from gamesenv.envs.vector.lineup import Lineup
from gamesenv.envs.vector.recycling import Recycler
from gamesenv.envs.vector.stepping import ATTEMPTS, CHOSEN, NEW, OVER, PHASE, PLIES, REPLY, SEAT, SEATED, START, STUCK
from gamesenv.errors import GamesenvError
from gamesenv.games.batch import are_legal, sample_rows
from gamesenv.games.game import Game
from gamesenv.games.rows import MOVER, Ints, Mask, Observation
from gamesenv.games.state import State
from gamesenv.players.base import Player, RowPlayer, ask, ask_rows
from gamesenv.search import workers

_WORTH_THREADS = 8000
"""Positions visited in a step. With fewer, starting threads takes as long as they save."""
_NO_ACTIONS = np.empty(0, np.int64)


class Batch:
    def __init__(self, game: Game, size: int, opponent: Player, **settings: Any) -> None:
        """`settings` are the last fields of `stepping.Setup`."""
        self.game, self.size, self.lineup = game, size, Lineup([opponent])
        self.rng = np.random.default_rng()
        """For opponents that are not built in, which are asked for many games at once."""
        self._starts = [State(game, game.start_row(secret)) for secret in game.possible_secrets()]
        self._begun_from: dict[int, list[State]] = {}
        """The starts that `reset` was last given for a game."""
        self.setup = stepping.Setup(game.stack(self._starts), False, self.lineup.spans, self.lineup.kinds, **settings)
        longest = game.max_plies or game.observation_size + 2 * game.num_actions
        self.games = stepping.Games(
            np.tile(self.setup.starts[0], (size, 1)),
            np.zeros((size, SEATED + game.num_players), np.int32),
            streams.unseeded(size),
            np.zeros((size, game.num_actions), np.int8),
            np.zeros((size, longest), np.uint16),
        )
        self._observations = Recycler((size, game.observation_size), np.float32)
        self._final_rows = np.empty((size, self.games.rows.shape[1] + 1), np.uint64)
        self._stop, self.ready = workers.new_stop(), False

    def seat_opponent(self, opponent: Player, indices: Ints) -> None:
        """From each of those games' next reset on."""
        self.use(self.lineup.with_opponent(opponent, indices, self.games.book))

    def use(self, lineup: Lineup) -> None:
        self.lineup, self.setup = lineup, self.setup._replace(opponents=lineup.spans, members=lineup.kinds)

    def restore(self, stored: Sequence[Any]) -> None:
        """Take over `games` from a file, as they were between two steps with same-step resets."""
        games = stepping.Games(*stored)
        if [(a.shape, a.dtype) for a in games] != [(a.shape, a.dtype) for a in self.games]:
            raise ValueError("the stored games are of another shape")
        limits = np.full(games.book.shape[1], np.iinfo(np.int64).max)
        limits[[PHASE, SEAT, PLIES, CHOSEN]] = 1, self.game.num_players, 1 + games.log.shape[1], 1
        limits[[START, stepping.OPPONENT]], limits[SEATED:] = (len(self._starts), 1), len(self.lineup.members)
        if (np.delete(games.book, REPLY, axis=1) < 0).any() or (games.book >= limits).any():
            raise ValueError("the stored games are impossible")
        games.book[:, REPLY] = stepping.NO_REPLY
        self.games = games._replace(masks=self.game.observe_rows(self.game.checked_rows(games.rows))[1])

    def check_ready(self) -> None:
        if not self.ready:
            raise ResetNeeded("Call reset() before using the environment.")

    def state(self, index: int) -> State:
        game, line = self.game, self.games.book[index]
        before = self._begun_from[index][line[START]].history if line[CHOSEN] else ()
        plies = (divmod(entry, game.num_players) for entry in self.games.log[index, : line[PLIES]].tolist())
        return State(game, self.games.rows[index].copy(), (*before, *(game.moves[seat][a] for a, seat in plies)))

    def finals(self, indices: Ints) -> tuple[Observation, Mask, Ints]:
        """The last observations, masks and seats of games that the latest step ended and reset."""
        seats = self._final_rows[indices, -1].astype(np.int64)
        return *self.game.observe_rows(self._final_rows[indices, :-1], seats), seats

    def random_actions(self) -> Ints:
        self.check_ready()
        return sample_rows(self.game.rules, self.games.rows, self.rng.bit_generator.random_raw() >> 1)

    def reset(self, indices: Ints, seeds: Sequence[int | None], options: Mapping[str, Any] | None) -> Observation:
        """Begin those games anew, and return all games' observations."""
        if len(indices) < self.size:
            self.check_ready()
        chosen, setup = chosen_starts(self.game, options), self.setup
        seeded = {index: streams.seeded(seed) for index, seed in zip(indices, seeds, strict=True) if seed is not None}
        for index, stream in seeded.items():
            self.games.streams[index] = stream
        if seeded:
            self.rng = np.random.default_rng(next(iter(seeded.values())))
        if chosen:
            setup = setup._replace(starts=self.game.stack(chosen), chosen=True)
            self._begun_from |= dict.fromkeys(indices.tolist(), chosen)
        self.games.book[indices, PHASE], self.games.book[indices, ATTEMPTS] = NEW, 0
        observations = self._complete(setup, _NO_ACTIONS).observations
        return observations if len(indices) == self.size else self.game.observe_rows(self.games.rows, self.seats())[0]

    def seats(self) -> Ints:
        return self.games.book[:, SEAT].astype(np.int64)

    def step(self, actions: Ints) -> stepping.Outputs:
        """If an action is refused, nothing has changed."""
        self.check_ready()
        book, setup = self.games.book, self.setup
        if (index := stepping.first_refused(book, self.games.masks, actions, setup.mode, setup.strict)) >= 0:
            if book[index, PHASE] == OVER:
                raise ResetNeeded(f"Environment {index} is over: reset it with options={{'reset_mask': ...}}.")
            try:
                self.state(index).play(int(actions[index]))
            except GamesenvError as error:
                raise GamesenvError(f"Environment {index}: {error}") from None
        return self._complete(setup, actions)

    def _complete(self, setup: stepping.Setup, actions: Ints) -> stepping.Outputs:
        size, seats = self.size, self.game.num_players if setup.seat == stepping.EVERY_SEAT else 0
        flags, returns = np.zeros((3, size), bool), np.zeros((size, seats))
        observations, seen_from = self._observations.take(), np.empty(size, np.int64)
        out = stepping.Outputs(observations, flags, seen_from, np.zeros(size), returns, self._final_rows)
        flat, self.ready = (*setup, *self.games, *out), False  # An error on the way leaves games in mid-step.
        while self._advance(flat, actions):
            self._ask_opponents()
            actions = _NO_ACTIONS
        self.ready = True
        return out

    def _advance(self, flat: tuple[Any, ...], actions: Ints) -> int:
        rules, searches, effort = self.game.rules, self.lineup.searches, self.lineup.effort
        if self.size * effort < _WORTH_THREADS or (effort == 1 and workers.cores() == 1):
            return stepping.advance(rules, searches, flat, actions, 0, self.size, self._stop)
        waiting: list[int] = []

        def advance(part: slice, stop: Ints) -> None:
            waiting.append(stepping.advance(rules, searches, flat, actions, part.start, part.stop, stop))

        workers.run_over(self.size, advance)
        return sum(waiting)

    def _ask_opponents(self) -> None:
        """Each once, for all the games that wait for it."""
        rows, book = self.games.rows, self.games.book
        waiting = np.flatnonzero(book[:, PHASE] > OVER)
        if len(stuck := waiting[book[waiting, PHASE] == STUCK]):
            raise GamesenvError(f"From this start, {self.game} ends before seat {book[stuck[0], SEAT]} has a turn.")
        members = book[waiting, SEATED + rows[waiting, MOVER].astype(np.int64)]
        for member in sorted(set(members.tolist())):
            opponent, indices = self.lineup.members[member], waiting[members == member]
            if isinstance(opponent, RowPlayer):
                replies = ask_rows(opponent, rows[indices], self.rng)
            else:
                replies = np.array(ask(opponent, [self.state(index) for index in indices], self.rng), np.int64)
            if not (legal := are_legal(self.game.rules, rows[indices], replies)).all():
                try:
                    self.state(indices[legal.argmin()]).play(int(replies[legal.argmin()]))
                except GamesenvError as error:
                    raise GamesenvError(f"The opponent {opponent} broke the rules. {error}") from None
            book[indices, REPLY] = replies
