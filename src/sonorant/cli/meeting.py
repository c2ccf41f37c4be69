"""`sonorant meeting`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import sonorant
from sonorant.cli.common import Jobs, Language
from sonorant.cli.tally import finish
from sonorant.cli.terminal import progress_bars
from sonorant.cli.transcribe import print_results
from sonorant.errors import UsageError


def _option(name: str, metavar: str, help: str, *short: str) -> Any:
    return typer.Option(name, *short, metavar=metavar, help=help)


def meeting(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="AUDIO...", help="One meeting: 1 to 16 channels, in any files."),
    ],
    mics: Annotated[
        str | None,
        _option("--mics", "close|room", "Worn, or in the room. By default, it is found out."),
    ] = None,
    output: Annotated[
        Path | None, _option("--output", "DIR", "By default, the transcript is printed.", "-o")
    ] = None,
    formats: Annotated[
        str | None,
        _option(
            "--formats",
            "LIST",
            "By default txt, srt and rttm. Also vtt, json, textgrid, eaf, csv, ctm, stm, mlf, "
            "html. With rttm alone, nothing is recognised.",
            "-f",
        ),
    ] = None,
    names: Annotated[
        str | None,
        _option(
            "--names", "LIST", "Close: the wearers, with commas. By default, the files' names."
        ),
    ] = None,
    detector: Annotated[
        str, _option("--detector", "NAME", "Close: the features that find a wearer's speech.")
    ] = "mlp",
    speakers: Annotated[
        int | None, _option("--speakers", "N", "Room: how many speak. By default, it is found out.")
    ] = None,
    voice: Annotated[
        list[str] | None,
        _option("--voice", "NAME=FILE", "Room: a sample that names a speaker. May be repeated."),
    ] = None,
    combine: Annotated[str, _option("--combine", "HOW", "Room: how channels are joined.")] = "auto",
    overlap: Annotated[str, _option("--overlap", "HOW", "Room: how overlap is found.")] = "auto",
    separate: Annotated[
        str, _option("--separate", "HOW", "Room: how overlapping voices are parted.")
    ] = "auto",
    model: Annotated[
        str | None, _option("--model", "MODEL", "The recogniser, as for `transcribe`.")
    ] = None,
    lm: Annotated[Path | None, _option("--lm", "ARPA", "For a Sonorant model.")] = None,
    language: Language = None,
    vocabulary: Annotated[
        Path | None, _option("--vocabulary", "FILE", "Names and terms to favour, one a line.")
    ] = None,
    align_model: Annotated[
        str | None, _option("--align-model", "MODEL", "Times the words, as for `transcribe`.")
    ] = None,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Keep hesitations and stutters in subtitles.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Find who said what, from close or room microphones."""
    from sonorant.corpus.recording import Corpus
    from sonorant.tasks.batch import Outputs

    wanted = Outputs(output, formats or ("txt,srt,rttm" if output else "txt"), Corpus()).formats
    if output is None and (len(wanted) > 1 or "html" in wanted):
        raise UsageError("these results cannot be printed as one", "Name a folder with -o.")
    samples = dict(map(_named_sample, voice or []))
    if len(samples) < len(voice or []):
        raise UsageError("two voice samples have the same name", "Give one for each person.")
    with progress_bars() as progress:
        results = sonorant.meeting(
            sources,
            mics=mics,
            output=output,
            formats=wanted,
            names=None if names is None else [name.strip() for name in names.split(",")],
            detector=detector,
            speakers=speakers,
            voices=samples,
            combine=combine,
            overlap=overlap,
            separate=separate,
            model=model,
            lm=lm,
            language=language,
            vocabulary=vocabulary,
            align_model=align_model,
            verbatim=verbatim,
            jobs=jobs,
            progress=progress,
        )
    if output is None:
        print_results(results, wanted[0], several=False, verbatim=verbatim)
    finish(results)


def _named_sample(option: str) -> tuple[str, Path]:
    name, _, path = option.partition("=")
    if not (name.strip() and path):
        raise UsageError(f"{option!r} names no voice sample", "Give --voice NAME=FILE.")
    return name.strip(), Path(path).expanduser()
