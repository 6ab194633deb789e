"""The application: its pages, its headers, and how refusals become responses."""

import logging
from functools import cache, partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from jinja2 import FileSystemLoader
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from raterwise import __version__
from raterwise.campaign.answers import Conflict
from raterwise.campaign.campaign import Campaign
from raterwise.campaign.events import StoreError
from raterwise.errors import InputError
from raterwise.report.layout import templates
from raterwise.service import messages
from raterwise.service.background import BackgroundFit
from raterwise.service.batcher import WriteBatcher
from raterwise.service.routes import acting, rating, results

MOST_BYTES = 64 * 1024

_PAGES = Path(__file__).with_name("pages")
_TYPES = {".css": "text/css", ".js": "text/javascript"}
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; connect-src 'self'; "
        b"img-src http: https: data: blob:; media-src http: https: blob:; "
        b"style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
        b"frame-ancestors 'none'",
    ),
]
_REFUSALS: dict[int | str, dict[str, Any]] = {
    code: {"model": messages.Refusal, "description": meaning}
    for code, meaning in {
        401: "The token is missing, unknown or revoked",
        403: "The token does not allow this",
        409: "It conflicts with what is recorded, or there are no ratings yet",
        422: "A field is wrong",
        503: "The store is unavailable: send the same request again",
    }.items()
}
_REFUSALS[413] = {"description": f"The body is over {MOST_BYTES} bytes"}


def create_app(campaign: Campaign, media: Path | None = None) -> FastAPI:
    """The ASGI application. It has no interactive docs, whose scripts come from a third party."""
    app = FastAPI(
        title="raterwise",
        version=__version__,
        summary="Ask for assignments and tell the answers. Every request is safe to repeat.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=MOST_BYTES,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys([InputError, RequestValidationError, StoreError], _refuse),
    )
    app.state.batcher, app.state.media = WriteBatcher(campaign), media
    app.state.fits = cache(partial(BackgroundFit, campaign))
    for group in (rating, acting, results):
        app.include_router(group.routes, prefix="/api", responses=_REFUSALS)
    add = partial(app.add_route, include_in_schema=False)
    for path in _PAGES.iterdir():
        if path.suffix in _TYPES:
            add(f"/{path.name}", partial(_file, path.read_bytes(), _TYPES[path.suffix]))
    pages = templates.overlay(loader=FileSystemLoader(_PAGES))
    for name in ("rate", "join", "status"):
        html = pages.get_template(f"{name}.html").render(page=name)
        for address in [f"/{name}"] + ["/"] * (name == "rate"):
            add(address, partial(_file, html.encode(), "text/html"))
        add(f"/{name}/", partial(_back_to, name))
    app.add_middleware(_WithHeaders)
    return app


async def _file(content: bytes, media_type: str, request: Request) -> Response:
    return Response(content, media_type=media_type)


async def _back_to(page: str, request: Request) -> Response:
    """The address is relative, since only the browser knows a proxy's host and prefix."""
    return RedirectResponse(f"../{page}?{request.url.query}".removesuffix("?"))


async def _refuse(request: Request, error: Exception) -> Response:
    code, detail = 409 if isinstance(error, Conflict) else 422, str(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        detail = f"{'.'.join(map(str, first['loc'][:2]))}: {first['msg']}"
    elif isinstance(error, StoreError):
        logging.getLogger(__name__).error("%s", error)
        code, detail = 503, "the store is unavailable: send the same request again"
    return JSONResponse({"detail": detail}, code)


class _WithHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await self._app(scope, receive, with_headers)
