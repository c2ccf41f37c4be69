"""`sonorant enhance`."""

from pathlib import Path
from typing import Annotated

import typer

from sonorant.cli.common import Jobs, Redo
from sonorant.cli.tally import finish_batch
from sonorant.cli.terminal import progress_bars, say


def enhance(
    audio: Annotated[list[Path], typer.Argument(metavar="AUDIO...", help="Files or folders.")],
    output: Annotated[  # not a Path, which would drop the slash that marks a folder
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE|DIR",
            help="A file ends in .wav or .flac. With --learn, it is for the weights.",
        ),
    ],
    weights: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE",
            help="learned, minimum-variance, time-domain, least-squares, or a file from --learn.",
        ),
    ] = "learned",
    learn: Annotated[
        Path | None,
        typer.Option(metavar="CLEAN", help="Learn weights from these clean copies of the audio."),
    ] = None,
    redo: Redo = False,
    jobs: Jobs = None,
) -> None:
    """Remove noise from speech. Length, timing, rate and channels are kept."""
    from sonorant.tasks.enhance import enhance, learn_enhancement

    with progress_bars() as progress:
        if learn:
            learn_enhancement(audio, learn, output, start=weights, jobs=jobs, progress=progress)
            say(f"Saved the weights. Use them with --weights {output}")
            return
        results = enhance(
            audio, output=output, weights=weights, redo=redo, jobs=jobs, progress=progress
        )
    finish_batch(len(results), results.failures)
