"""`sonorant align`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

import sonorant
from sonorant.cli.common import Channel, Cluster, Dictionary, Jobs, Language, Redo, Rules, from_zero
from sonorant.cli.tally import finish
from sonorant.cli.terminal import progress_bars


def align(
    source: Annotated[
        Path, typer.Argument(metavar="CORPUS|AUDIO", help="A folder, HTK script or one recording.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the results.")],
    text: Annotated[Path | None, typer.Argument(help="Its transcript or MLF.")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="By default the bundled English one, or else one trained on the corpus.",
        ),
    ] = None,
    dictionary: Dictionary = None,
    language: Language = None,
    formats: Annotated[
        str,
        typer.Option(
            "--formats",
            "-f",
            metavar="LIST",
            help="Any of textgrid, eaf, json, csv, ctm, stm, srt, vtt, mlf, rttm, txt, html.",
        ),
    ] = "textgrid",
    tiers: Annotated[
        str, typer.Option(metavar="LIST", help="Further tiers: syllables, classes, free-phones.")
    ] = "",
    units: Annotated[
        str | None, typer.Option(help="Train on the corpus, with these units: letter, for one.")
    ] = None,
    rules: Rules = None,
    enhance: Annotated[bool, typer.Option("--enhance", help="Remove noise first.")] = False,
    channel: Channel = None,
    redo: Redo = False,
    cluster: Cluster = None,
    jobs: Jobs = None,
) -> None:
    """Find when each word and phone of a transcript was said."""
    # The imports make most of a short run's objects, and none of its garbage.
    gc.disable()
    task = sonorant.align
    gc.freeze()
    gc.enable()
    with progress_bars() as progress:
        results = task(
            source,
            text,
            output=output,
            model=model,
            dictionary=dictionary,
            language=language,
            formats=formats,
            tiers=tiers,
            units=units,
            rules=rules,
            enhance=enhance,
            channel=from_zero(channel),
            redo=redo,
            cluster=cluster,
            jobs=jobs,
            progress=progress,
        )
    finish(results)
