"""The routes of games in progress. Searches hold neither a lock nor the GIL, so one tab cannot stall another."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from gamesenv.core.errors import GamesenvError, checked_int
from gamesenv.core.game import Game
from gamesenv.core.game.trials import require_fair_search
from gamesenv.core.system import workers
from gamesenv.games import catalog
from gamesenv.play.web import migrations, views
from gamesenv.play.web.player_catalog import PERSON, PlayerCatalog, adviser
from gamesenv.play.web.requests import AnalysisRequest, GameChoice, NewGameRequest, RetryRequest, Settings, TurnRequest
from gamesenv.play.web.reviewing import RunningReview
from gamesenv.play.web.session_store import SessionStore
from gamesenv.play.web.table import OpenGame, Summary
from gamesenv.play.web.views import Json
from gamesenv.search.exact.solver import is_small

MAX_OPEN_GAMES = 100
MAX_SEARCHES = 16


class TableRoutes:
    """The API routes of the play page. A table is one stored game, and `key` is its id."""

    def __init__(self, runs: Path, seconds: float, games: Sequence[Game] = ()) -> None:
        self._first_names = [game.name for game in games]
        self._seconds = seconds
        self._players = PlayerCatalog(runs)
        self._store = SessionStore(
            "game", runs, MAX_OPEN_GAMES, partial(OpenGame.restored, player_catalog=self._players)
        )
        self._searches = threading.Semaphore(MAX_SEARCHES)
        self.router = APIRouter(prefix="/api")
        self.router.get("/games")(self.games)
        self.router.post("/players")(self.players)
        self.router.get("/tables")(self.stored_games)
        self.router.post("/tables")(self.open_game)
        self.router.get("/tables/{key}")(self.look)
        actions: list[Callable[..., object]] = [self.move, self.think, self.undo, self.redo, self.settings]
        for action in [*actions, self.hint, self.analysis, self.review, self.retry, self.delete]:
            self.router.post(f"/tables/{{key}}/{action.__name__}")(action)

    @contextmanager
    def _searching(self) -> Iterator[None]:
        """Occupy one of the `MAX_SEARCHES` search slots, or respond with status 429 if none is free.

        Waiting for a slot would use up the threads that quick requests need.
        """
        if not self._searches.acquire(blocking=False):
            raise HTTPException(429, f"{MAX_SEARCHES} searches are running, which is the limit. Try again.")
        try:
            yield
        finally:
            self._searches.release()

    def _saved_view(self, key: str, opened: OpenGame, memory: bool, overtaken: bool = False) -> JSONResponse:
        """Save the game and return its view. `overtaken` tells the page that its request was for an old position."""
        warning = self._store.save(key, opened.description())
        return JSONResponse(opened.view(key, memory) | {"warning": warning, "overtaken": overtaken})

    def _game(self, key: str) -> Game:
        with self._store.using(key) as opened:
            return opened.session.game

    def games(self) -> list[Json]:
        return [views.game_json(catalog.load(name)) for name in dict.fromkeys([*self._first_names, *catalog.names()])]

    def players(self, choice: GameChoice) -> Json:
        game = choice.load()
        entries = self._players.entries(game).items()
        return {
            "seatNames": game.seat_names,
            "players": [{"id": name, "label": entry.label, "group": entry.group} for name, entry in entries],
            "rules": game.describe_rules(),
            "isSmall": is_small(game),
        }

    def _summary(self, key: str, stored: Json) -> Json | None:
        """Return a stored game's summary. Rebuild a damaged one from the game, and return None if that fails too."""
        with suppress(ValidationError):
            return Summary.model_validate(migrations.upgraded_summary(stored)).model_dump()
        with suppress(GamesenvError, HTTPException), self._store.using(key) as opened:
            return opened.summary().model_dump()
        return None

    def stored_games(self) -> list[Json]:
        """List the summaries of all stored games, with the latest played first. The one viewed last is marked."""
        summaries = ((key, self._summary(key, stored)) for key, stored in self._store.descriptions())
        listed = [summary | {"id": key} for key, summary in summaries if summary]
        marked = [summary | {"isLastViewed": index == 0} for index, summary in enumerate(listed)]
        return sorted(marked, key=lambda summary: (summary["time"], summary["id"]), reverse=True)

    def _added(self, new: OpenGame) -> JSONResponse:
        key = self._store.add(new)
        with self._store.using(key) as opened:
            return self._saved_view(key, opened, opened.settings.memory)

    def open_game(self, asked: NewGameRequest) -> JSONResponse:
        return self._added(OpenGame.opened(asked, self._players))

    def retry(self, key: str, asked: RetryRequest) -> JSONResponse:
        with self._store.using(key) as opened:
            retried = opened.retried(asked, self._players)
        return self._added(retried)

    def delete(self, key: str) -> Json:
        self._store.delete(key)
        return {}

    def look(self, key: str, ply: int | None = None, memory: bool = False, resume: bool = False) -> JSONResponse:
        """Show the position after `ply`, or the latest one. With `resume`, show the game as it was last viewed."""
        with self._store.using(key) as opened:
            if not resume:
                opened.look_at(ply)
            return self._saved_view(key, opened, opened.settings.memory if resume else memory)

    def settings(self, key: str, settings: Settings) -> JSONResponse:
        with self._store.using(key) as opened:
            opened.settings = settings
            return self._saved_view(key, opened, settings.memory)

    def move(self, key: str, turn: TurnRequest) -> JSONResponse:
        with self._store.using(key) as opened:
            overtaken = not opened.is_at(turn)
            if not overtaken and opened.session.player_to_move:
                raise GamesenvError("It is the agent's turn.")
            if not overtaken and turn.label:
                opened.session.play_label(turn.label)
            elif not overtaken:
                opened.session.play(turn.move)
            if not overtaken:
                opened.note_move()
            opened.look_at(None)
            return self._saved_view(key, opened, turn.memory, overtaken)

    def think(self, key: str, turn: TurnRequest) -> JSONResponse:
        """Let the agent whose turn it is choose and play a move. The game is not locked while it searches."""
        with self._store.using(key) as opened:
            state = opened.session.state
            player = opened.session.player_to_move
            if player is None or not opened.is_at(turn):
                return self._saved_view(key, opened, turn.memory)
        with self._searching(), workers.stop_after(self._seconds) as stop:
            action = player.act_until(state.public(), stop)
        with self._store.using(key) as opened:
            if opened.session.state.history == state.history:  # Otherwise it was taken back in the meantime.
                opened.session.play(action)
                opened.note_move()
            return self._saved_view(key, opened, turn.memory)

    def undo(self, key: str, turn: TurnRequest) -> JSONResponse:
        with self._store.using(key) as opened:
            if opened.has_passed_through(turn):  # An agent may have moved since the page last looked.
                opened.session.undo()
            opened.look_at(None)
            return self._saved_view(key, opened, turn.memory)

    def redo(self, key: str, turn: TurnRequest) -> JSONResponse:
        with self._store.using(key) as opened:
            if opened.is_at(turn):
                opened.session.redo()
            opened.look_at(None)
            return self._saved_view(key, opened, turn.memory)

    def hint(self, key: str, turn: TurnRequest) -> Json:
        """Suggest a move for the position after `turn.plies` plies."""
        with self._store.using(key) as opened:
            session = opened.session
            states = list(session.states)
        state = states[checked_int("The ply", turn.plies, 0, len(states) - 1)].public()
        require_fair_search(session.game, "A hint")
        _, player = self._players.seat("level:8", session.game) if is_small(session.game) else adviser(session.game)
        assert player is not None
        with self._searching(), workers.stop_after(self._seconds) as stop:
            move = session.game.moves[state.mover][player.act_until(state, stop)]
        return {"move": move, "label": session.game.move_label(state, move)}

    def analysis(self, key: str, question: AnalysisRequest) -> Json:
        _, analyst = self._players.seat(question.analyst, self._game(key))
        if analyst is None:
            raise GamesenvError("Choose an agent to analyse with.")
        with self._store.using(key) as opened:
            if opened.analyst is not analyst:
                opened.analyst = analyst
                opened.opinions = {}
            states = list(opened.session.states)
            known = opened.opinions
        with self._searching():
            ply = min(checked_int("The ply", question.ply, 0, 10**6), len(states) - 1)
            return views.analysis_json(states, ply, analyst, known, self._seconds)

    def review(self, key: str) -> Json:
        """Advance the game's review, and return its results so far. The page repeats this until the review is done."""
        game = self._game(key)
        require_fair_search(game, "A review")
        name, agent = adviser(game)
        with self._store.using(key) as opened:
            if opened.review is None or opened.review.states != opened.session.states:
                people = [index for index, seat in enumerate(opened.seats) if seat["id"] == PERSON]
                opened.review = RunningReview(opened.session.states, agent, name, people)
            running = opened.review
        with self._searching():
            return running.advance()
