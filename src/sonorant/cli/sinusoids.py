"""`sonorant sinusoids`."""

from pathlib import Path
from typing import Annotated

import typer

from sonorant.cli.common import Jobs, Redo
from sonorant.cli.tally import finish_batch
from sonorant.cli.terminal import progress_bars

sinusoids = typer.Typer(no_args_is_help=True, help="Code speech as damped sinusoids.")

# Not a Path, which would drop the slash that marks a folder.
Output = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE|DIR", help="A file needs an extension.")
]


@sinusoids.command()
def encode(
    audio: Annotated[list[Path], typer.Argument(metavar="AUDIO...", help="Files or folders.")],
    output: Output,
    bitrate: Annotated[
        float, typer.Option(metavar="KBIT", help="Kilobits a second, from 6 to 64.")
    ] = 16,
    bands: Annotated[
        int, typer.Option(metavar="N", help="1 (full-band, slow), 2, 4, 8, 16 or 32.")
    ] = 16,
    redo: Redo = False,
    jobs: Jobs = None,
) -> None:
    """Write .sinusoids files: one channel, up to 8 kHz, at the chosen bit rate."""
    from sonorant.tasks.sinusoids import sinusoids_encode

    with progress_bars() as progress:
        results = sinusoids_encode(
            audio,
            output=output,
            bitrate=bitrate,
            bands=bands,
            redo=redo,
            jobs=jobs,
            progress=progress,
        )
    finish_batch(len(results), results.failures)


@sinusoids.command()
def decode(
    coded: Annotated[list[Path], typer.Argument(metavar="CODED...", help="Files or folders.")],
    output: Output,
    redo: Redo = False,
    jobs: Jobs = None,
) -> None:
    """Write WAV or FLAC, with the original's rate, length and timing."""
    from sonorant.tasks.sinusoids import sinusoids_decode

    with progress_bars() as progress:
        results = sinusoids_decode(coded, output=output, redo=redo, jobs=jobs, progress=progress)
    finish_batch(len(results), results.failures)
