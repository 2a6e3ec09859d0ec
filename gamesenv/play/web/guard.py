"""Middleware that protects the local server from other sites and from oversized requests."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gamesenv.records.reader import MAX_FILE_BYTES

MAX_BODY_BYTES = 65_536
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _reason_to_refuse(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "").lower()
    if not _LOOPBACK.fullmatch(host):  # This blocks DNS rebinding, where another site's name points at 127.0.0.1.
        return "This server answers only as localhost."
    from_other_site = headers.get("sec-fetch-site") in ("cross-site", "same-site") and scope["path"].startswith("/api")
    if from_other_site or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "This server answers only its own pages."
    return None


class LocalOnlyMiddleware:
    """ASGI middleware that rejects foreign hosts, foreign origins and large bodies, and adds security headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                await self._app(scope, receive, send)
            return
        if reason := _reason_to_refuse(scope):
            await JSONResponse({"error": reason}, 403)(scope, receive, send)
            return
        limit = MAX_FILE_BYTES if scope["path"] == "/api/records" else MAX_BODY_BYTES
        body = bytearray()
        more = True
        while more and len(body) <= limit:
            message = await receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
        if len(body) > limit:
            await JSONResponse({"error": f"That is over the limit of {limit:,} bytes."}, 413)(scope, receive, send)
            return
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._app(scope, replay, send_guarded)
