"""Run the application under uvicorn."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from typing import Any

from raterwise.campaign.campaign import Campaign
from raterwise.campaign.events import Settings
from raterwise.engine.compiled import compile_from_now_on
from raterwise.errors import InputError, examples, require

LOOPBACK = "127.0.0.1"


def serve(
    campaign: Campaign,
    host: str = LOOPBACK,
    port: int = 8000,
    *,
    certificate: str | PathLike[str] | None = None,
    key: str | PathLike[str] | None = None,
    media: str | PathLike[str] | None = None,
    ready: Callable[[str], object] = lambda url: None,
) -> None:
    """Serve until interrupted, over HTTPS if there is a `certificate`. `ready` gets the URL.

    `media` is the folder that holds those images and recordings that items name by a path.
    """
    with _prepared(campaign, host, port, certificate, key, media) as (server, listener, url):
        ready(url)
        with suppress(KeyboardInterrupt):
            server.run([listener])


@contextmanager
def serving(
    campaign: Campaign,
    host: str = LOOPBACK,
    port: int = 0,
    *,
    media: str | PathLike[str] | None = None,
) -> Iterator[str]:
    """Serve on a thread while the block runs, and give the URL. Port 0 is any free one."""
    with _prepared(campaign, host, port, None, None, media) as (server, listener, url):
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _prepared(
    campaign: Campaign,
    host: str,
    port: int,
    certificate: str | PathLike[str] | None,
    key: str | PathLike[str] | None,
    media: str | PathLike[str] | None,
) -> Iterator[tuple[Any, socket.socket, str]]:
    uvicorn = require("uvicorn", "server")
    require("fastapi", "server")
    from raterwise.service.app import create_app
    from raterwise.service.media import checked_folder

    if key and not certificate:
        raise InputError("a key needs its certificate: give both")
    config = uvicorn.Config(
        create_app(campaign, checked_folder(campaign, media)),
        access_log=False,
        log_config=None,
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=10,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(
            f"cannot use the certificate {certificate} ({error.strerror}): "
            "give a PEM certificate and its key"
        ) from error
    campaign.warm_up()
    _rehearse(campaign.settings)
    with _listening(host, port) as listener:
        place = f"[{host}]" if ":" in host else host
        url = f"{'https' if certificate else 'http'}://{place}:{listener.getsockname()[1]}"
        yield uvicorn.Server(config), listener, url


def _listening(host: str, port: int) -> socket.socket:
    if not host.strip():  # To a socket this means every interface, but it is an unset variable.
        raise InputError(f"the host is empty: give {LOOPBACK}, or 0.0.0.0 for every interface")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        reason = str(error).partition(" (while")[0]
        raise InputError(
            f"cannot listen on {examples([host])}, port {port} ({reason}): "
            "choose another host or port"
        ) from error
    # Connections inherit this. Without it, each response waits 40 ms between headers and body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _rehearse(settings: Settings) -> None:
    """A policy compiles some of its code only once answers have come, so give it made-up ones."""
    compile_from_now_on()
    domain = settings.domain
    rehearsal = Campaign(
        range(20), range(3), policy=settings.policy.name, budget=40, **domain.options
    )
    for turn in range(60):
        for item, rater in rehearsal.ask(1, [turn % 3]):
            rehearsal.tell(item, rater, domain.examples[(hash(item) + (turn % 7 == 0)) % 2])
