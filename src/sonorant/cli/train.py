"""`sonorant train` and `sonorant info`."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer

import sonorant
from sonorant.cli.common import (
    Channel,
    Cluster,
    Dictionary,
    Jobs,
    Language,
    Memory,
    Noises,
    Rules,
    from_zero,
)
from sonorant.cli.tally import Failures, conclude
from sonorant.cli.terminal import one_line, progress_bars
from sonorant.features.names import FRONT_ENDS
from sonorant.training.methods import ACOUSTIC, ROBUST, TRANSFORMS, UNITS


def _names(what: str, table: Collection[str]) -> Any:
    default, *others = table
    return typer.Option(metavar="NAME", help=f"{what}: {default} (default), {', '.join(others)}.")


def train(
    corpus: Annotated[
        list[Path],
        typer.Argument(help="Folders of recordings and transcripts, or HTK scripts and MLFs."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The new model.")],
    dictionary: Dictionary = None,
    language: Language = None,
    units: Annotated[str | None, _names("What has a model of its own", UNITS)] = None,
    features: Annotated[str | None, _names("The front end", FRONT_ENDS)] = None,
    transform: Annotated[str | None, _names("The learned transform", TRANSFORMS)] = None,
    acoustic: Annotated[str | None, _names("The acoustic model", ACOUSTIC)] = None,
    robust: Annotated[str | None, _names("The remedy for noise", ROBUST)] = None,
    noises: Noises = None,
    start: Annotated[
        str, typer.Option(help="flat, english (adapt the bundled model), or auto.")
    ] = "auto",
    text: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="More text for the stored language model. Repeatable."),
    ] = None,
    rules: Rules = None,
    classes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Phonetic classes, as the decision trees' questions."),
    ] = None,
    corrected: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Hand-corrected TextGrids, whose conventions to learn."),
    ] = None,
    gaussians: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="A cap on the model's size.")
    ] = None,
    discriminative: Annotated[
        bool, typer.Option("--discriminative", help="End with boosted MMI, for recognition.")
    ] = False,
    channel: Channel = None,
    jobs: Jobs = None,
    memory: Memory = None,
    cluster: Cluster = None,
) -> None:
    """Train a model for aligning and recognising. If interrupted, run it again to go on.

    A method's settings follow its name: `--features ff2:rasta:step=0.008`.
    """
    failures = Failures()
    with progress_bars() as progress:
        model = sonorant.train(
            corpus,
            output,
            dictionary=dictionary,
            language=language,
            units=units,
            features=features,
            transform=transform,
            acoustic=acoustic,
            robust=robust,
            noises=noises,
            start=start,
            text=text or (),
            rules=rules,
            classes=classes,
            corrected=corrected,
            gaussians=gaussians,
            discriminative=discriminative,
            channel=from_zero(channel),
            jobs=jobs,
            memory=memory,
            cluster=cluster,
            progress=progress,
            on_failure=failures,
        )
    conclude(model.about["utterances"], 0, failures.count)


def info(
    model: Annotated[str, typer.Argument(help="A model file, or `english`.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw a Kohonen map, as PNG, SVG or PDF.")
    ] = None,
) -> None:
    """Describe a model."""
    facts = sonorant.info(model, picture=picture)
    if as_json:
        print(json.dumps(facts))
        return
    for name, value in facts.items():
        if name == "adaptation":
            value = f"{', '.join(value['methods']) or 'none'}, on {value['seconds']} s"
        shown = " ".join(map(str, value)) if isinstance(value, list) else str(value)
        print(f"{name.replace('_', ' '):<18}{one_line(shown)}")
