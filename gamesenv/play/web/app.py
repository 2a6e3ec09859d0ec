"""The FastAPI application, which joins the API routes, the static pages and the error handler."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.core.jit import progress
from gamesenv.play.web import evolution_routes, record_routes
from gamesenv.play.web.guard import LocalOnlyMiddleware
from gamesenv.play.web.table_routes import TableRoutes

THINKING_SECONDS = 10.0


def _error_response(request: Request, error: Exception) -> JSONResponse:
    status = 400
    message = str(error)
    if isinstance(error, RequestValidationError):
        fields = [part for part in error.errors()[0]["loc"][1:] if isinstance(part, str)]
        what = f"the request's {fields[0][:40]}" if fields else "the request"
        message = f"The server cannot use {what}. Reload the page."
    elif isinstance(error, HTTPException):
        status = error.status_code
        message = error.detail
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


async def _compiling() -> dict[str, str]:
    """Report what is being compiled. The route is async so that it never waits for a worker thread."""
    return {"text": str(progress.current() or "")}


def create_app(runs: Path, seconds: float = THINKING_SECONDS, games: Sequence[Game] = ()) -> FastAPI:
    """Create the browser app.

    Args:
        runs: The folder of training runs that can be chosen as players. Games and populations are stored there too.
        seconds: The longest time that an agent may take for a move, a hint or an analysis.
        games: Games to list in the menu ahead of the registered ones, such as games from OpenSpiel.
    """
    app = FastAPI(openapi_url=None)  # FastAPI's documentation pages would load scripts from other sites.
    app.add_middleware(LocalOnlyMiddleware)
    for kind in (GamesenvError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _error_response)
    for routes in (TableRoutes(runs, seconds, games).router, record_routes.router, evolution_routes.create(runs)):
        app.include_router(routes)
    app.get("/api/compiling")(_compiling)
    # The Windows registry can map .js to another type, and browsers then refuse to load the modules.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
