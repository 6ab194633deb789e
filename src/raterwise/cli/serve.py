"""`raterwise serve`."""

import gc
import sys
from pathlib import Path
from typing import Any

from click import option

from raterwise.cli import options, terminal
from raterwise.cli.stored import opened, store


@options.command()
@store
@option("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in.")
@option("--port", default=8000, help="0 takes any free port.")
@options.path("--certificate", help="A PEM certificate, for HTTPS.")
@options.path("--key", help="The certificate's private key.")
@options.path("--media", help="The folder of the images and recordings that items name.")
def command(store: str, host: str, port: int, certificate: Path | None, **files: Any) -> None:
    """Serve a stored campaign: a JSON API, a page for each rater, and the owner's page."""
    from raterwise.service import serve

    with opened(store) as campaign:
        print("Starting. The first time on a machine, this compiles for a while.", file=sys.stderr)
        invited = any(campaign.tokens().values())

        def ready(url: str) -> None:
            terminal.line("Serving", f"{url} until Ctrl+C. The API is in {url}/openapi.json")
            if not invited:
                terminal.line("Next", "Nobody has a link yet: run raterwise campaign invite STORE")
            if certificate is None and not host.startswith(("127.", "localhost", "::1")):
                terminal.line("Warning", "Tokens travel unencrypted: use --certificate or a proxy")
            sys.stdout.flush()
            gc.freeze()  # What is loaded stays, and searching it for garbage would pause raters.

        serve(campaign, host, port, certificate=certificate, ready=ready, **files)
