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

from gamesenv.core.errors import GamesenvError, checked_int
from gamesenv.core.game import Game, State
from gamesenv.games import catalog
from gamesenv.play.session import GameSession
from gamesenv.play.web import views
from gamesenv.play.web.guard import LocalOnlyMiddleware
from gamesenv.play.web.player_catalog import PlayerCatalog
from gamesenv.play.web.session_store import SessionStore
from gamesenv.play.web.views import Json
from gamesenv.players.base import Opinion, Player
from gamesenv.search import workers

MAX_OPEN_GAMES = 100
MAX_SEARCHES = 16
THINKING_SECONDS = 10.0


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class GameChoice(RequestBody):
    game: str
    options: dict[str, StrictInt | str | None] = {}

    def load(self) -> Game:
        game = catalog.load(self.game, **self.options)
        if game != game.public:
            raise GamesenvError(f"The option {game.secret_option} is for chance to decide here.")
        return game


class NewGameRequest(GameChoice):
    seats: list[str] = Field(max_length=4)
    record: str = ""
    replaces: str | None = None
    memory: bool = False


class TurnRequest(RequestBody):
    plies: int
    """How long the page takes the game to be, so that a double click or a second tab changes nothing twice."""
    move: str = ""
    memory: bool = False


class AnalysisRequest(RequestBody):
    ply: int
    analyst: str


@dataclass
class _OpenGame:
    session: GameSession
    seats: list[Json]
    lock: threading.Lock = field(default_factory=threading.Lock)
    analyst: Player | None = None
    opinions: dict[State, Opinion] = field(default_factory=dict)

    def view(self, key: str, memory: bool, ply: int | None = None) -> JSONResponse:
        last = len(self.session.states) - 1
        shown = last if ply is None else min(checked_int("The ply", ply, 0, 10**6), last)
        return JSONResponse({"id": key, "seats": self.seats, **views.session_json(self.session, shown, memory)})

    def is_at(self, plies: int) -> bool:
        return plies == len(self.session.states) - 1


def _game_routes(player_catalog: PlayerCatalog, seconds: float) -> APIRouter:
    routes = APIRouter(prefix="/api")
    open_games = SessionStore[_OpenGame]("game", MAX_OPEN_GAMES)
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
        return [views.game_json(catalog.load(name)) for name in catalog.names()]

    @routes.post("/players")
    def players(choice: GameChoice) -> Json:
        game = choice.load()
        listed = [
            {"id": name, "label": entry.label, "group": entry.group}
            for name, entry in player_catalog.entries(game).items()
        ]
        return {"seatNames": game.seat_names, "players": listed}

    @routes.post("/tables")
    def open_game(asked: NewGameRequest) -> JSONResponse:
        game = asked.load()
        seated = [player_catalog.seat(name, game) for name in asked.seats]
        seats = [{"id": name, "label": label} for name, (label, _) in zip(asked.seats, seated, strict=True)]
        opened = _OpenGame(GameSession(game, [player for _, player in seated], asked.record), seats)
        open_games.remove(asked.replaces)
        return opened.view(open_games.add(opened), asked.memory)

    @routes.get("/tables/{key}")
    def look(key: str, ply: int | None = None, memory: bool = False) -> JSONResponse:
        opened = open_games.get(key)
        with opened.lock:
            return opened.view(key, memory, ply)

    @routes.post("/tables/{key}/move")
    def move(key: str, turn: TurnRequest) -> JSONResponse:
        opened = open_games.get(key)
        with opened.lock:
            if opened.is_at(turn.plies):
                if opened.session.player_to_move:
                    raise GamesenvError("It is the agent's turn.")
                opened.session.play(turn.move)
            return opened.view(key, turn.memory)

    @routes.post("/tables/{key}/think")
    def think(key: str, turn: TurnRequest) -> JSONResponse:
        opened = open_games.get(key)
        with opened.lock:
            state = opened.session.state
            player = opened.session.player_to_move
            if player is None or not opened.is_at(turn.plies):
                return opened.view(key, turn.memory)
        with searching(), workers.stop_after(seconds) as stop:
            action = player.act_until(state.public(), stop)
        with opened.lock:
            if opened.session.state is state:  # Otherwise it was taken back in the meantime.
                opened.session.play(action)
            return opened.view(key, turn.memory)

    @routes.post("/tables/{key}/undo")
    def undo(key: str, turn: TurnRequest) -> JSONResponse:
        opened = open_games.get(key)
        with opened.lock:
            if turn.plies <= len(opened.session.states) - 1:  # An agent may have moved since the page last looked.
                opened.session.undo()
            return opened.view(key, turn.memory)

    @routes.post("/tables/{key}/analysis")
    def analysis(key: str, question: AnalysisRequest) -> Json:
        opened = open_games.get(key)
        _, analyst = player_catalog.seat(question.analyst, opened.session.game)
        if analyst is None:
            raise GamesenvError("Choose an agent to analyse with.")
        with opened.lock:
            if opened.analyst is not analyst:
                opened.analyst = analyst
                opened.opinions = {}
            states = list(opened.session.states)
            known = opened.opinions
        with searching():
            ply = min(checked_int("The ply", question.ply, 0, 10**6), len(states) - 1)
            return views.analysis_json(states, ply, analyst, known, seconds)

    return routes


def _error_response(request: Request, error: Exception) -> JSONResponse:
    status = 400
    message = str(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        message = f"{'.'.join(map(str, first['loc']))[:100]}: {first['msg']}."
    elif isinstance(error, AnyHTTPException):
        status = error.status_code
        message = error.detail
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


def create_app(runs: Path, seconds: float = THINKING_SECONDS, more: Sequence[APIRouter] = ()) -> FastAPI:
    """`runs` is the folder whose runs may take a seat, and `seconds` the longest that an agent may think."""
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from elsewhere.
    app.add_middleware(LocalOnlyMiddleware)
    for kind in (GamesenvError, RequestValidationError, AnyHTTPException):
        app.add_exception_handler(kind, _error_response)
    for routes in (_game_routes(PlayerCatalog(runs), seconds), *more):
        app.include_router(routes)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry can say otherwise, and modules then fail to load.
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
