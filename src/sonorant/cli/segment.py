"""`sonorant segment`."""

from pathlib import Path
from typing import Annotated

import typer

import sonorant
from sonorant.cli.common import Channel, Jobs, Redo, from_zero
from sonorant.cli.tally import finish
from sonorant.cli.terminal import progress_bars


def segment(
    sources: Annotated[list[Path], typer.Argument(metavar="AUDIO...", help="Files or folders.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the results.")],
    tiers: Annotated[
        str, typer.Option(metavar="LIST", help="Broad classes, a model's phones, or both.")
    ] = "classes,phones",
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="For the phones. By default, English."),
    ] = None,
    formats: Annotated[
        str,
        typer.Option("--formats", "-f", metavar="LIST", help="Any of textgrid, eaf, json, csv."),
    ] = "textgrid",
    channel: Channel = None,
    redo: Redo = False,
    jobs: Jobs = None,
) -> None:
    """Find the sounds in speech that has no transcript."""
    with progress_bars() as progress:
        results = sonorant.segment(
            sources,
            output=output,
            formats=formats,
            tiers=tiers,
            model=model,
            channel=from_zero(channel),
            redo=redo,
            jobs=jobs,
            progress=progress,
        )
    finish(results)
