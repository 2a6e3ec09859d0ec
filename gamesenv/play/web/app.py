"""The routes. Each runs in a thread, and searches hold neither a lock nor the GIL, so one tab cannot stall another."""

import mimetypes
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import APIRouter, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field, StrictInt
from starlette.exceptions import HTTPException as AnyHTTPException

from gamesenv.errors import GamesenvError, whole_number
from gamesenv.games import catalog
from gamesenv.games.game import Game
from gamesenv.games.state import State
from gamesenv.play.sitting import Sitting
from gamesenv.play.web import views
from gamesenv.play.web.guard import Guard
from gamesenv.play.web.roster import Roster
from gamesenv.play.web.shelf import Shelf
from gamesenv.play.web.views import Json
from gamesenv.players.base import Opinion, Player
from gamesenv.search import workers

MAX_TABLES, MAX_SEARCHES = 100, 16
THINKING_SECONDS = 10.0


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Choice(Body):
    game: str
    options: dict[str, StrictInt | str | None] = {}

    def load(self) -> Game:
        game = catalog.load(self.game, **self.options)
        if game != game.public:
            raise GamesenvError(f"The option {game.secret_option} is for chance to decide here.")
        return game


class NewTable(Choice):
    seats: list[str] = Field(max_length=4)
    record: str = ""
    replaces: str | None = None
    memory: bool = False


class Turn(Body):
    plies: int
    """How long the page takes the game to be, so that a double click or a second tab changes nothing twice."""
    move: str = ""
    memory: bool = False


class Question(Body):
    ply: int
    analyst: str


@dataclass
class _Table:
    sitting: Sitting
    seats: list[Json]
    lock: threading.Lock = field(default_factory=threading.Lock)
    analyst: Player | None = None
    opinions: dict[State, Opinion] = field(default_factory=dict)

    def view(self, key: str, memory: bool, ply: int | None = None) -> JSONResponse:
        last = len(self.sitting.states) - 1
        shown = last if ply is None else min(whole_number("The ply", ply, 0, 10**6), last)
        return JSONResponse({"id": key, "seats": self.seats, **views.of_sitting(self.sitting, shown, memory)})

    def is_at(self, plies: int) -> bool:
        return plies == len(self.sitting.states) - 1


def _table_routes(roster: Roster, seconds: float) -> APIRouter:
    routes, tables = APIRouter(prefix="/api"), Shelf[_Table]("game", MAX_TABLES)
    searches = threading.Semaphore(MAX_SEARCHES)

    @contextmanager
    def searching() -> Iterator[None]:
        """Refusing, where waiting would use up the threads that quick requests need."""
        if not searches.acquire(blocking=False):
            raise HTTPException(429, f"{MAX_SEARCHES} searches are running, which is the limit. Try again.")
        try:
            yield
        finally:
            searches.release()

    @routes.get("/games")
    def games() -> list[Json]:
        return [views.of_game(catalog.load(name)) for name in catalog.names()]

    @routes.post("/players")
    def players(choice: Choice) -> Json:
        game = choice.load()
        listed = [{"id": name, "label": e.label, "group": e.group} for name, e in roster.entries(game).items()]
        return {"seatNames": game.seat_names, "players": listed}

    @routes.post("/tables")
    def open_table(asked: NewTable) -> JSONResponse:
        game = asked.load()
        seated = [roster.seat(name, game) for name in asked.seats]
        seats = [{"id": name, "label": label} for name, (label, _) in zip(asked.seats, seated, strict=True)]
        table = _Table(Sitting(game, [player for _, player in seated], asked.record), seats)
        tables.remove(asked.replaces)
        return table.view(tables.add(table), asked.memory)

    @routes.get("/tables/{key}")
    def look(key: str, ply: int | None = None, memory: bool = False) -> JSONResponse:
        with (table := tables.get(key)).lock:
            return table.view(key, memory, ply)

    @routes.post("/tables/{key}/move")
    def move(key: str, turn: Turn) -> JSONResponse:
        with (table := tables.get(key)).lock:
            if table.is_at(turn.plies):
                if table.sitting.player_to_move:
                    raise GamesenvError("It is the agent's turn.")
                table.sitting.play(turn.move)
            return table.view(key, turn.memory)

    @routes.post("/tables/{key}/think")
    def think(key: str, turn: Turn) -> JSONResponse:
        with (table := tables.get(key)).lock:
            state, player = table.sitting.state, table.sitting.player_to_move
            if player is None or not table.is_at(turn.plies):
                return table.view(key, turn.memory)
        with searching(), workers.stop_after(seconds) as stop:
            action = player.act_until(state.public(), stop)
        with table.lock:
            if table.sitting.state is state:  # Otherwise it was taken back in the meantime.
                table.sitting.play(action)
            return table.view(key, turn.memory)

    @routes.post("/tables/{key}/undo")
    def undo(key: str, turn: Turn) -> JSONResponse:
        with (table := tables.get(key)).lock:
            if turn.plies <= len(table.sitting.states) - 1:  # An agent may have moved since the page last looked.
                table.sitting.undo()
            return table.view(key, turn.memory)

    @routes.post("/tables/{key}/analysis")
    def analysis(key: str, question: Question) -> Json:
        table = tables.get(key)
        _, analyst = roster.seat(question.analyst, table.sitting.game)
        if analyst is None:
            raise GamesenvError("Choose an agent to analyse with.")
        with table.lock:
            if table.analyst is not analyst:
                table.analyst, table.opinions = analyst, {}
            states, known = list(table.sitting.states), table.opinions
        with searching():
            ply = min(whole_number("The ply", question.ply, 0, 10**6), len(states) - 1)
            return views.of_analysis(states, ply, analyst, known, seconds)

    return routes


def _refusal(request: Request, error: Exception) -> JSONResponse:
    status, message = 400, str(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        message = f"{'.'.join(map(str, first['loc']))[:100]}: {first['msg']}."
    elif isinstance(error, AnyHTTPException):
        status, message = error.status_code, error.detail
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


def create_app(runs: Path, seconds: float = THINKING_SECONDS, more: Sequence[APIRouter] = ()) -> FastAPI:
    """`runs` is the folder whose runs may take a seat, and `seconds` the longest that an agent may think."""
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from elsewhere.
    app.add_middleware(Guard)
    for kind in (GamesenvError, RequestValidationError, AnyHTTPException):
        app.add_exception_handler(kind, _refusal)
    for routes in (_table_routes(Roster(runs), seconds), *more):
        app.include_router(routes)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry can say otherwise, and modules then fail to load.
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
