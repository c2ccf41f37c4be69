"""`sonorant htk`."""

from pathlib import Path
from typing import Annotated

import typer

import sonorant
from sonorant.cli.common import Channel, Dictionary, Jobs, Language, Redo, from_zero
from sonorant.cli.tally import finish_batch
from sonorant.cli.terminal import progress_bars, say

htk = typer.Typer(no_args_is_help=True, help="Exchange models and feature files with HTK.")

Config = Annotated[
    Path | None, typer.Option("--config", "-C", metavar="FILE", help="The configuration of HCopy.")
]


@htk.command("import")
def import_(
    definitions: Annotated[
        list[Path], typer.Argument(metavar="MMF...", help="hmmdefs and macros, or their folder.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The new model.")],
    config: Config = None,
    tied_list: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The list of models, with tied triphones.")
    ] = None,
    dictionary: Dictionary = None,
    language: Language = None,
    silence: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model of silence, if not sil or sp.")
    ] = None,
    rate: Annotated[
        int | None,
        typer.Option(metavar="HZ", help="Of its training audio. By default SOURCERATE, or 16000."),
    ] = None,
    step: Annotated[
        float | None,
        typer.Option(min=0.001, max=0.1, metavar="SECONDS", help="By default TARGETRATE, or 0.01."),
    ] = None,
) -> None:
    """Make a model of HTK's text definitions. To hear audio, it needs HCopy's --config."""
    model = sonorant.htk_import(
        definitions,
        output,
        config=config,
        tied_list=tied_list,
        dictionary=dictionary,
        language=language,
        silence=silence,
        rate=rate,
        step=step,
    )
    say(f"{len(model.hmms.phones)} phones, {model.scorer.state_count} states")


@htk.command()
def export(
    model: Annotated[str, typer.Argument(help="A model file, or `english`.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For its files.")],
) -> None:
    """Write hmmdefs, tiedlist, dict and config. They score what `features --model` writes."""
    for path in sonorant.htk_export(model, output).values():
        print(path)


@htk.command()
def features(
    audio: Annotated[
        list[Path], typer.Argument(metavar="AUDIO...", help="Files, folders or scripts.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="By default, a script's second column."),
    ] = None,
    config: Config = None,
    kind: Annotated[
        str | None, typer.Option(help="In place of TARGETKIND. By default MFCC_0_D_A.")
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="NAME", help="A front end of `train`, written as USER.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Write what this model scores.")
    ] = None,
    compress: Annotated[bool, typer.Option("--compress", help="As SAVECOMPRESSED does.")] = False,
    channel: Channel = None,
    redo: Redo = False,
    jobs: Jobs = None,
) -> None:
    """Write feature files, as HCopy does, and print their paths as a script."""
    with progress_bars() as progress:
        paths = sonorant.htk_features(
            audio,
            output=output,
            config=config,
            kind=kind,
            features=features,
            model=model,
            compress=compress,
            channel=from_zero(channel),
            redo=redo,
            jobs=jobs,
            progress=progress,
        )
    for path in paths:
        print(path)
    finish_batch(len(paths), paths.failures)
