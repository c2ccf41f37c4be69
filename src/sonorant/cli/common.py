"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Dictionary = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Pronunciations: a word, then its phones.")
]
Language = Annotated[
    str | None, typer.Option(metavar="CODE", help="Such as en, nl, ru or lt:softness=no.")
]
Rules = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Rules that propose pronunciation variants.")
]
Channel = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Counted from 1. By default, wherever the speech is."),
]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="By default, all cores.")
]
Redo = Annotated[
    bool, typer.Option("--redo", help="Also do the files that an earlier run finished.")
]
Memory = Annotated[
    float | None,
    typer.Option(min=0, metavar="GB", help="For features: 0.7 by default. The rest go to disk."),
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster, or its file's."),
]
Noises = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Noise recordings, for training with noise.")
]


def from_zero(channel: int | None) -> int | None:
    return None if channel is None else channel - 1
