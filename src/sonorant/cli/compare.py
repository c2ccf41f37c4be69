"""`sonorant compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sonorant
from sonorant.cli.common import Channel, Cluster, Dictionary, Jobs, Memory, Noises, from_zero
from sonorant.cli.tally import conclude
from sonorant.cli.terminal import progress_bars, say
from sonorant.features.names import FRONT_ENDS
from sonorant.training.methods import ACOUSTIC, ROBUST, TRANSFORMS, UNITS

if TYPE_CHECKING:
    from sonorant.tasks.compare import Comparison


def _axis(help: str) -> Any:
    return typer.Option(metavar="LIST", help=help)


Axis = list[str] | None


def compare(
    corpus: Annotated[
        list[Path], typer.Argument(help="Folders to train on, or a TOML file of these options.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="By default `comparison`."),
    ] = None,
    test: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="The test set. By default, every fifth speaker."),
    ] = None,
    units: Annotated[Axis, _axis(f"Any of {', '.join(UNITS)}.")] = None,
    features: Annotated[Axis, _axis(f"Any of {', '.join(FRONT_ENDS)}.")] = None,
    transform: Annotated[Axis, _axis(f"Any of {', '.join(TRANSFORMS)}.")] = None,
    acoustic: Annotated[Axis, _axis(f"Any of {', '.join(ACOUSTIC)}.")] = None,
    robust: Annotated[Axis, _axis(f"Any of {', '.join(ROBUST)}.")] = None,
    language: Annotated[Axis, _axis("A language's code, or several of its phone sets.")] = None,
    lm: Annotated[Axis, _axis("Language models or grammars, kinds to train, or own.")] = None,
    noise: Annotated[Axis, _axis("Added to the test set: none, white, files or folders.")] = None,
    snr: Annotated[Axis, _axis("Signal-to-noise ratios in dB, or clean. By default 10.")] = None,
    dictionary: Dictionary = None,
    text: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="More text for the language models. Repeatable."),
    ] = None,
    noises: Noises = None,
    gaussians: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="A cap on the models' size.")
    ] = None,
    channel: Channel = None,
    jobs: Jobs = None,
    memory: Memory = None,
    cluster: Cluster = None,
) -> None:
    """Train and score every combination of choices. If interrupted, run it again to go on.

    Lists have commas. A method's settings follow its name: `--features mfcc,ff2:rasta`.
    """
    axes = {"units": units, "features": features, "transform": transform, "acoustic": acoustic}
    axes |= {"robust": robust, "language": language, "lm": lm, "noise": noise, "snr": snr}
    with progress_bars() as progress:
        runs = sonorant.compare(
            corpus,
            output,
            test=test or None,
            **{name: ",".join(lists) for name, lists in axes.items() if lists},
            dictionary=dictionary,
            text=text or None,
            noises=noises,
            gaussians=gaussians,
            channel=from_zero(channel),
            jobs=jobs,
            memory=memory,
            cluster=cluster,
            progress=progress,
        )
    _print_table(runs)
    for failure in runs.left_out:
        say(f"failed: {failure}")
    say(f"Wrote {' and '.join(map(str, runs.files))}.")
    failed = sum(bool(run.failure) for run in runs)
    conclude(len(runs) - failed, 0, failed + len(runs.left_out))


def _print_table(runs: "Comparison") -> None:
    from sonorant.scoring.comparison import labels

    rows = [["system", "condition", "error %", "95% interval", "p, best"]]
    for label, run in zip(labels(runs), runs, strict=True):
        interval = "" if run.low is None else f"{run.low:.1f} to {run.high:.1f}"
        p = "best" if run.p_best is None else f"{run.p_best:.3f}"
        figures = ["failed", "", ""] if run.failure else [f"{run.wer:.2f}", interval, p]
        rows.append([label, str(run.condition), *figures])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
