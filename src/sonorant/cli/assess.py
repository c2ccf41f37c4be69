"""`sonorant assess`."""

from pathlib import Path
from typing import Annotated

import typer

import sonorant
from sonorant.cli.common import Channel, Dictionary, Jobs, Language, Redo, from_zero
from sonorant.cli.tally import conclude
from sonorant.cli.terminal import progress_bars, say


def assess(
    source: Annotated[
        Path, typer.Argument(metavar="AUDIO|CORPUS", help="One recording, or a corpus folder.")
    ],
    text: Annotated[
        str | None, typer.Argument(help="What each learner was to read: a file, or the words.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="For a JSON file and a page each. Without it, JSON is printed.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="By default the bundled English one."),
    ] = None,
    dictionary: Dictionary = None,
    language: Language = None,
    channel: Channel = None,
    redo: Redo = False,
    jobs: Jobs = None,
) -> None:
    """Score a learner's pronunciation and stress."""
    from sonorant.tasks.assess import as_json

    with progress_bars() as progress:
        results = sonorant.assess(
            source,
            text,
            output=output,
            model=model,
            dictionary=dictionary,
            language=language,
            channel=from_zero(channel),
            redo=redo,
            jobs=jobs,
            progress=progress,
        )
    for result in results:
        if output is None:
            print(as_json(result))
        if result.score is None:
            say(f"not scored: {result.audio}: the learner seems to say {result.verdict}")
    for failure in results.failures:
        say(f"failed: {failure}")
    unscored = sum(result.score is None for result in results)
    conclude(len(results) - unscored, unscored, len(results.failures))
