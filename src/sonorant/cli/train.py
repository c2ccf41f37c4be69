"""`sonorant train` and `sonorant info`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import sonorant
from sonorant.cli.common import Channel, Dictionary, Jobs, Language, Rules, from_zero
from sonorant.cli.tally import conclude
from sonorant.cli.terminal import progress_bars, say
from sonorant.errors import SonorantError


def train(
    corpus: Annotated[list[Path], typer.Argument(help="Folders of recordings and transcripts.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The new model.")],
    dictionary: Dictionary = None,
    language: Language = None,
    units: Annotated[str, typer.Option(help="triphone, phone or letter.")] = "triphone",
    features: Annotated[str, typer.Option(help="The front end.")] = "mfcc",
    acoustic: Annotated[str, typer.Option(help="The acoustic model.")] = "gmm",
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
) -> None:
    """Train a model for aligning and recognising. If interrupted, run it again to go on."""
    failures: list[SonorantError] = []

    def on_failure(failure: SonorantError) -> None:
        failures.append(failure)
        say(f"failed: {failure}")

    with progress_bars() as progress:
        model = sonorant.train(
            corpus,
            output,
            dictionary=dictionary,
            language=language,
            units=units,
            features=features,
            acoustic=acoustic,
            start=start,
            text=text or (),
            rules=rules,
            classes=classes,
            corrected=corrected,
            gaussians=gaussians,
            discriminative=discriminative,
            channel=from_zero(channel),
            jobs=jobs,
            progress=progress,
            on_failure=on_failure,
        )
    conclude(model.about["utterances"], 0, len(failures))


def info(
    model: Annotated[str, typer.Argument(help="A model file, or `english`.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
) -> None:
    """Describe a model."""
    facts = sonorant.info(model)
    if as_json:
        print(json.dumps(facts))
        return
    for name, value in facts.items():
        shown = " ".join(map(str, value)) if isinstance(value, list) else str(value)
        print(f"{name.replace('_', ' '):<18}{shown if shown.isprintable() else ascii(shown)}")
