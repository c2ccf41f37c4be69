"""`sonorant transcribe`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sonorant
from sonorant.cli.common import Channel, Cluster, Jobs, Language, Redo, from_zero
from sonorant.cli.tally import finish
from sonorant.cli.terminal import progress_bars
from sonorant.errors import UsageError

if TYPE_CHECKING:
    from sonorant.tasks.batch import Results


def transcribe(
    sources: Annotated[
        list[Path], typer.Argument(metavar="AUDIO_OR_DIR...", help="Audio, video, or folders.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="By default, the result is printed."),
    ] = None,
    formats: Annotated[
        str,
        typer.Option(
            "--formats",
            "-f",
            metavar="LIST",
            help="Any of txt, srt, vtt, json, textgrid, eaf, csv, ctm, stm, mlf, rttm, html.",
        ),
    ] = "txt",
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="A folder of Parakeet weights, a Sonorant model, or `english`. "
            "By default Parakeet TDT v3, which is downloaded once (2.5 GB).",
        ),
    ] = None,
    lm: Annotated[
        Path | None, typer.Option(metavar="LM", help="For a Sonorant model, in place of its own.")
    ] = None,
    grammar: Annotated[
        Path | None, typer.Option(metavar="JSGF", help="A grammar, in place of a language model.")
    ] = None,
    rescore: Annotated[
        Path | None, typer.Option(metavar="LM", help="A second language model, for the lattices.")
    ] = None,
    rescore_weight: Annotated[
        float, typer.Option(metavar="W", help="Its share of the language score, from 0 to 1.")
    ] = 1.0,
    nbest: Annotated[
        int | None, typer.Option(metavar="N", help="Also list the N best texts.")
    ] = None,
    lattices: Annotated[
        bool, typer.Option("--lattices", help="Also write lattices, as HTK SLF.")
    ] = False,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="For templates: also draw each match's path.")
    ] = False,
    language: Language = None,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Names and terms to favour, one a line.")
    ] = None,
    align_model: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Times the words. By default the bundled one, for English; or `none`.",
        ),
    ] = None,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Keep hesitations and stutters in subtitles.")
    ] = False,
    speakers: Annotated[
        bool, typer.Option("--speakers", help="Also find who speaks, as `meeting` does.")
    ] = False,
    enhance: Annotated[
        bool, typer.Option("--enhance", help="For a Sonorant model: remove noise first.")
    ] = False,
    channel: Channel = None,
    redo: Redo = False,
    cluster: Cluster = None,
    jobs: Jobs = None,
) -> None:
    """Turn recordings into text or subtitles."""
    from sonorant.corpus.recording import Corpus
    from sonorant.tasks.batch import Outputs
    from sonorant.tasks.choose_recogniser import NO_ALIGNER

    names = Outputs(output, formats, Corpus()).formats
    several = len(sources) > 1 or sources[0].is_dir()
    if output is None and names != ["txt"] and (several or len(names) > 1 or "html" in names):
        raise UsageError("these results cannot be printed as one", "Name a folder with -o.")
    if names == ["txt"] and align_model is None and not speakers:
        align_model = NO_ALIGNER  # plain text has no times
    with progress_bars() as progress:
        results = sonorant.transcribe(
            sources,
            output=output,
            formats=names,
            model=model,
            lm=lm,
            grammar=grammar,
            rescore=rescore,
            rescore_weight=rescore_weight,
            nbest=nbest,
            lattices=lattices,
            pictures=pictures,
            language=language,
            vocabulary=vocabulary,
            align_model=align_model,
            verbatim=verbatim,
            speakers=speakers,
            enhance=enhance,
            channel=from_zero(channel),
            redo=redo,
            cluster=cluster,
            jobs=jobs,
            progress=progress,
        )
    if output is None and nbest and names == ["txt"]:
        _print_alternatives(results, several=several)
    elif output is None:
        print_results(results, names[0], several=several, verbatim=verbatim, speakers=speakers)
    finish(results)


def _print_alternatives(results: "Results", *, several: bool) -> None:
    from sonorant.tasks.recognise import ALTERNATIVE_TIER

    for transcript in results:
        tiers = [tier for tier in transcript.tiers if tier.name.startswith(ALTERNATIVE_TIER)]
        rows = [(m.start, m.end, n, m.label) for n, t in enumerate(tiers, 1) for m in t.marks]
        name = f"{transcript.audio}\t" if several else ""
        for start, end, rank, text in sorted(rows):
            line = f"{name}{start:.2f}\t{end:.2f}\t{rank}\t{text}\n"
            sys.stdout.buffer.write(line.encode(errors="replace"))
    sys.stdout.flush()


def print_results(
    results: "Results", format: str, *, several: bool, verbatim: bool, speakers: bool = False
) -> None:
    from sonorant.formats.registry import render
    from sonorant.tasks.transcribe import as_shown

    for transcript in results:
        if several and speakers:
            text = "".join(
                f"{transcript.audio}\t{u.speaker}\t{u.text}\n" for u in transcript.utterances
            )
        elif several:
            text = f"{transcript.audio}\t{transcript.text}\n"
        else:
            shown = as_shown(transcript, format, verbatim=verbatim)
            text = render(shown, format, name=transcript.audio.stem if transcript.audio else "")
        sys.stdout.buffer.write(text.encode(errors="replace"))  # UTF-8, as in the files
    sys.stdout.flush()
