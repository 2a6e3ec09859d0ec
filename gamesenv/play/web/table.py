"""`OpenGame`: a game in the browser app, with everything that is stored about it."""

import hashlib
import secrets
import time
from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel, FiniteFloat, TypeAdapter

from gamesenv.core.errors import GamesenvError, checked_int
from gamesenv.core.game import State
from gamesenv.core.game.verdicts import verdicts
from gamesenv.play.session import GameSession
from gamesenv.play.web import migrations, views
from gamesenv.play.web.player_catalog import PERSON, PlayerCatalog, first_opponent, next_level
from gamesenv.play.web.requests import NewGameRequest, RetryRequest, Settings, TurnRequest
from gamesenv.play.web.reviewing import RunningReview
from gamesenv.play.web.views import Json
from gamesenv.players.base import Opinion, Player

_LONGEST_NAME = 80


class Summary(BaseModel):
    """One row of the list of stored games. `time` is `OpenGame.played`."""

    game: str
    players: list[str]
    plies: int
    status: str
    result: str
    time: FiniteFloat


@dataclass
class OpenGame:
    """A game in the browser app: its session, its seats, its display settings, and its cached analysis and review."""

    session: GameSession
    seats: list[Json]
    names: list[str]
    named_agents: list[str]
    """The id of the agent that each seat's name refers to, or `PERSON` if it refers to none."""
    seed: int
    """The game's random seed. It is never sent to the browser."""
    settings: Settings
    stand_in: str
    """The player that takes the other people's seats in a retry. It is empty unless the game is only a record."""
    played: float = field(default_factory=time.time)
    """The time of the latest move, or else of the start, in seconds since the epoch."""
    ply: int | None = None
    """The ply of the earlier position that the page shows, or None if it shows the latest position."""
    analyst: Player | None = None
    opinions: dict[State, Opinion] = field(default_factory=dict)
    review: RunningReview | None = None

    @classmethod
    def new(cls, asked: NewGameRequest, player_catalog: PlayerCatalog, seed: int | None = None) -> Self:
        game = asked.load()
        seed = secrets.randbits(31) if seed is None else seed
        seated = [player_catalog.seat(name, game) for name in asked.seats]
        seats = [{"id": name, "label": label} for name, (label, _) in zip(asked.seats, seated, strict=True)]
        session = GameSession(game, [player for _, player in seated], asked.record, seed)
        names = [name[:_LONGEST_NAME].encode(errors="replace").decode() for name in asked.names]
        names = [*names, *[""] * len(seats)][: len(seats)]
        named = [(name and player_catalog.called(name, game)) or PERSON for name in names]
        if any(session.seats):  # A person who takes over an agent's seat does not take its name.
            pairs = zip(names, named, session.seats, strict=True)
            names = ["" if player is None and agent != PERSON else name for name, agent, player in pairs]
        return cls(session, seats, names, named, seed, asked.settings, asked.stand_in)

    @classmethod
    def opened(cls, asked: NewGameRequest, player_catalog: PlayerCatalog) -> Self:
        """Return the game that a page asks for. One that starts in review, with no agent, gets a `stand_in`."""
        opened = cls.new(asked, player_catalog)
        is_record = asked.settings.review and not any(opened.session.seats)
        opened.stand_in = (asked.stand_in or first_opponent(opened.session.game)) if is_record else ""
        return opened

    @classmethod
    def restored(cls, stored: Json, player_catalog: PlayerCatalog) -> Self:
        """Rebuild a game from its stored JSON. A seat whose run no longer exists is given to a person."""
        stored = migrations.upgraded_game(stored)
        asked = NewGameRequest(**{name: stored[name] for name in NewGameRequest.model_fields if name in stored})
        known = player_catalog.entries(asked.load())
        asked.seats = [name if name in known else PERSON for name in asked.seats]
        if asked.stand_in and asked.stand_in not in known:
            asked.stand_in = first_opponent(asked.load())
        opened = cls.new(asked, player_catalog, stored["seed"])
        opened.played = TypeAdapter(FiniteFloat).validate_python(stored["played"])
        opened.ply = None if stored["ply"] is None else max(int(stored["ply"]), 0)
        opened.session.undone = [list(map(str, moves)) for moves in stored["undone"]]
        return opened

    def _retry_seats(self, mover: int) -> list[str]:
        """Return the seats of a retry from a position in which `mover` is to move.

        People who played the game keep their seats. In a game of agents, the person takes the mover's seat. In a
        record, the agents that it names return, and the person takes one of the other seats, if possible the mover's.
        """
        seats = list(self.named_agents) if self.stand_in else [seat["id"] for seat in self.seats]
        own = mover if seats[mover] == PERSON or PERSON not in seats else seats.index(PERSON)
        seats = [self.stand_in or PERSON if seat == PERSON else seat for seat in seats]
        seats[own] = PERSON
        return seats

    def _retry_side(self, ply: int) -> int:
        """Return the seat that the person has in a retry from `ply`, which is the mover's if a person has that."""
        mover = self.session.states[ply].mover
        seats = self._retry_seats(mover)
        return mover if seats[mover] == PERSON else seats.index(PERSON)

    def retried(self, asked: RetryRequest, player_catalog: PlayerCatalog) -> Self:
        """Return a new game that continues from an earlier position, with the same seed."""
        game = self.session.game
        ply = checked_int("The ply", asked.ply, 0, max(self.plies - 1, 0))
        mover = self.session.states[ply].mover
        seats = self._retry_seats(mover)
        if asked.move and seats[mover] != PERSON:  # The person and the agent change places.
            seats[seats.index(PERSON)], seats[mover] = seats[mover], PERSON
        request = NewGameRequest(
            game=game.name,
            options=game.changed_options,
            seats=seats,
            record=self.session.whole_record(ply),
            settings=self.settings.model_copy(update={"review": False, "paused": False}),
        )
        retried = self.new(request, player_catalog, self.seed)
        if asked.move:
            retried.session.play(asked.move)
        return retried

    def note_move(self) -> None:
        """Record that a move has just been played."""
        self.played = time.time()

    def description(self) -> Json:
        """Return the JSON to store, which holds what `restored` reads and the summary for the list of games."""
        session = self.session
        return {
            "game": session.game.name,
            "options": session.game.changed_options,
            "seats": [seat["id"] for seat in self.seats],
            "names": self.names,
            "record": session.whole_record(self.plies),
            "seed": self.seed,
            "stand_in": self.stand_in,
            "played": self.played,
            "settings": self.settings.model_dump(),
            "ply": self.ply,
            "undone": session.undone,
            "summary": self.summary().model_dump(),
        }

    def summary(self) -> Summary:
        return Summary(
            game=str(self.session.game),
            players=[name or seat["label"] for name, seat in zip(self._names_in_a_record(), self.seats, strict=True)],
            plies=self.plies,
            status=self.session.state.status(),
            result=views.result_in_words(self.session.state, self._own_seat()),
            time=self.played,
        )

    def _own_seat(self) -> int | None:
        """Return the seat of the only person, or None if there are several or none."""
        people = [index for index, seat in enumerate(self.seats) if seat["id"] == PERSON]
        return people[0] if len(people) == 1 else None

    @property
    def plies(self) -> int:
        return len(self.session.states) - 1

    def _history_hash(self, plies: int) -> str:
        return hashlib.sha256(" ".join(self.session.state.history[:plies]).encode()).hexdigest()[:16]

    def has_passed_through(self, turn: TurnRequest) -> bool:
        """Return whether the game still begins with the moves that the page knows of."""
        return turn.plies <= self.plies and turn.line in ("", self._history_hash(turn.plies))

    def is_at(self, turn: TurnRequest) -> bool:
        """Return whether the game consists of exactly the moves that the page knows of."""
        return turn.plies == self.plies and self.has_passed_through(turn)

    def look_at(self, ply: int | None) -> None:
        if ply is not None and ply < 0:
            raise GamesenvError(f"The ply must be a whole number from 0 up, got {ply}.")
        self.ply = None if ply is None or ply >= self.plies else ply

    def _next_level(self) -> list[str] | None:
        """Return the seats of a game one level harder if the only person has just beaten a level, or else None."""
        seats = [seat["id"] for seat in self.seats]
        own = self._own_seat()
        if own is None or verdicts(self.session.state.returns)[own] <= 0:
            return None
        harder = [next_level(seat) or seat for seat in seats]
        return harder if harder != seats else None

    def _names_in_a_record(self) -> list[str]:
        """Return the names for a record. Agents are named by label, so that a continued game can reuse them."""
        return [
            name if seat["id"] == PERSON else seat["label"] for name, seat in zip(self.names, self.seats, strict=True)
        ]

    def view(self, key: str, memory: bool) -> Json:
        """Return the JSON from which the page draws this game."""
        shown = self.plies if self.ply is None else min(self.ply, self.plies)
        return {
            "id": key,
            "seats": self.seats,
            "names": self.names,
            "settings": self.settings.model_dump(),
            "line": self._history_hash(self.plies),
            "isRecord": bool(self.stand_in),
            "retrySide": self._retry_side(shown),
            "nextLevel": self._next_level(),
            **views.session_json(self.session, shown, memory),
            "record": self.session.record(self._names_in_a_record()),
        }
