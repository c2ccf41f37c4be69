"""`sonorant revoice`."""

from pathlib import Path
from typing import Annotated

import typer

import sonorant
from sonorant.cli.common import Channel, Jobs, Redo, from_zero
from sonorant.cli.tally import finish_batch
from sonorant.cli.terminal import progress_bars


def revoice(
    audio: Annotated[list[Path], typer.Argument(metavar="AUDIO...", help="Files or folders.")],
    output: Annotated[  # not a Path, which would drop the slash that marks a folder
        str,
        typer.Option("--output", "-o", metavar="FILE|DIR", help="A file ends in .wav or .flac."),
    ],
    like: Annotated[
        list[Path] | None,
        typer.Option(metavar="TARGET", help="A file or folder of the speaker to imitate."),
    ] = None,
    pitch: Annotated[float | None, typer.Option(metavar="HZ", help="The median pitch.")] = None,
    pitch_range: Annotated[
        float | None,
        typer.Option("--range", metavar="SEMITONES", help="From the 10th to the 90th percentile."),
    ] = None,
    contour: Annotated[
        str | None, typer.Option(metavar="LIST", help="Semitones along each phrase: 2,0,-3.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(metavar="FACTOR", help="Above 1 is faster; 1 keeps the timing.")
    ] = None,
    formants: Annotated[
        float | None, typer.Option(metavar="FACTOR", help="Above 1 is a smaller speaker.")
    ] = None,
    alignments: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Where they are, if not beside the audio."),
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="To align plain transcripts.")
    ] = None,
    channel: Channel = None,
    redo: Redo = False,
    jobs: Jobs = None,
) -> None:
    """Give speech another speaker's pitch, pace and formants, or set them by hand."""
    with progress_bars() as progress:
        results = sonorant.revoice(
            audio,
            like or None,
            output=output,
            pitch=pitch,
            pitch_range=pitch_range,
            contour=contour,
            speed=speed,
            formants=formants,
            alignments=alignments or (),
            model=model,
            channel=from_zero(channel),
            redo=redo,
            jobs=jobs,
            progress=progress,
        )
    finish_batch(len(results), results.failures)
