"""`sonorant serve`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import sonorant
from sonorant.cli.common import Jobs
from sonorant.server.limits import Limits


def serve(
    host: Annotated[str, typer.Option(help="Any but this machine's needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(envvar="SONORANT_TOKEN", help="The secret that clients must give."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="The recogniser, as for transcribe."),
    ] = None,
    align_model: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="By default --model, or the bundled English one."),
    ] = None,
    lm: Annotated[
        Path | None,
        typer.Option("--lm", metavar="LM", help="For a Sonorant model, in place of its own."),
    ] = None,
    max_megabytes: Annotated[
        float, typer.Option(metavar="N", help="Of a request.")
    ] = Limits.megabytes,
    max_minutes: Annotated[
        float, typer.Option(metavar="N", help="Of a recording.")
    ] = Limits.minutes,
    max_queue: Annotated[int, typer.Option(metavar="N", help="Requests at once.")] = Limits.queue,
    jobs: Jobs = None,
) -> None:
    """Offer transcription and alignment over HTTP, and a page to drop recordings on."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a server's usual end is no failure
    with suppress(KeyboardInterrupt):
        sonorant.serve(
            host=host,
            port=port,
            token=token,
            model=model,
            align_model=align_model,
            lm=lm,
            max_megabytes=max_megabytes,
            max_minutes=max_minutes,
            max_queue=max_queue,
            jobs=jobs,
        )
