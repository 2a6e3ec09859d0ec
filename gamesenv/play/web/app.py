"""The browser app: its routes, its pages, and its errors in words."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from gamesenv.core.errors import GamesenvError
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
    """It is answered without a thread, and so at once."""
    return {"text": str(progress.current() or "")}


def create_app(runs: Path, seconds: float = THINKING_SECONDS) -> FastAPI:
    """The runs in `runs` may take a seat, and games are stored there. An agent thinks for `seconds` at most."""
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from elsewhere.
    app.add_middleware(LocalOnlyMiddleware)
    for kind in (GamesenvError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _error_response)
    for routes in (TableRoutes(runs, seconds).router, record_routes.router, evolution_routes.create(runs)):
        app.include_router(routes)
    app.get("/api/compiling")(_compiling)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry can say otherwise, and modules then fail to load.
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
