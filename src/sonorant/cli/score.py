"""`sonorant score`."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sonorant
from sonorant.cli.terminal import one_line
from sonorant.errors import UsageError

if TYPE_CHECKING:
    from sonorant.scoring.speaker_wer import SpeakerWordErrors
    from sonorant.scoring.wer import Alignment, Counts, WordErrors

score = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Compare results with a reference."
)

Reference = Annotated[Path, typer.Argument(help="The right answers: a file or a folder.")]
Hypothesis = Annotated[Path, typer.Argument(help="The results to score: a file or a folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
ByName = Annotated[
    bool, typer.Option("--by-name", help="Pair speakers by their names, not by the best fit.")
]

_LINE_WIDTH = 95
_CONFUSIONS = 10


@score.command()
def wer(
    reference: Reference,
    hypothesis: Hypothesis,
    as_json: Json = False,
    alignments: Annotated[
        bool, typer.Option("--alignments", help="Also show each utterance, word by word.")
    ] = False,
    keep_case: Annotated[
        bool, typer.Option("--keep-case", help="Count differences of letter case as errors.")
    ] = False,
    keep_punctuation: Annotated[
        bool, typer.Option("--keep-punctuation", help="Take punctuation as part of the words.")
    ] = False,
    characters: Annotated[
        bool, typer.Option("--characters", help="Count characters instead of words.")
    ] = False,
    speakers: Annotated[
        bool, typer.Option("--speakers", help="A word under the wrong speaker is wrong (cpWER).")
    ] = False,
    by_name: ByName = False,
) -> None:
    """Word error rate, counted as NIST sclite counts it."""
    if speakers or by_name:
        if alignments:
            raise UsageError("--speakers shows no alignments", "Leave out one of the two.")
        errors = sonorant.score_speaker_wer(
            reference,
            hypothesis,
            by_name=by_name,
            keep_case=keep_case,
            keep_punctuation=keep_punctuation,
            characters=characters,
        )
        typer.echo(json.dumps(asdict(errors)) if as_json else "\n".join(_speaker_report(errors)))
        return
    result = sonorant.score_wer(
        reference,
        hypothesis,
        keep_case=keep_case,
        keep_punctuation=keep_punctuation,
        characters=characters,
    )
    if not alignments:
        result = replace(result, alignments=[])
    typer.echo(json.dumps(asdict(result)) if as_json else "\n".join(_word_report(result)))


@score.command()
def der(
    reference: Reference,
    hypothesis: Hypothesis,
    as_json: Json = False,
    collar: Annotated[
        float, typer.Option(metavar="SECONDS", help="Not scored, either side of a true boundary.")
    ] = 0.25,
    uem: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The times to score. By default, first to last turn."),
    ] = None,
    by_name: ByName = False,
) -> None:
    """Diarization error rate, counted as NIST md-eval counts it."""
    result = sonorant.score_der(reference, hypothesis, collar=collar, uem=uem, by_name=by_name)
    named = [*result.recordings.items()] if len(result.recordings) > 1 else []
    rows = [["", "speech s", "missed s", "false alarm s", "confused s", "DER %"]]
    for name, times in [*named, ("in overlap", result.overlap), ("all", result)]:
        figures = times.speech, times.missed, times.false_alarm, times.confusion, times.der
        rows.append([name, *(_figure(figure, 2) for figure in figures)])
    lines = [*_table(rows), f"\nDER {_figure(result.der, 2)}%"]
    typer.echo(json.dumps(asdict(result)) if as_json else "\n".join(lines))


@score.command()
def boundaries(reference: Reference, hypothesis: Hypothesis, as_json: Json = False) -> None:
    """How far word and phone boundaries lie from the reference's."""
    result = sonorant.score_boundaries(reference, hypothesis)
    rows = [
        ["", "mean ms", "median ms", "% in 10 ms", "% in 25 ms", "% in 50 ms", "% scored"],
        ["words", *(_figure(x, 1) for x in astuple(result.words))],
        ["phones", *(_figure(x, 1) for x in astuple(result.phones))],
    ]
    typer.echo(json.dumps(asdict(result)) if as_json else "\n".join(_table(rows)))


def _speaker_report(result: SpeakerWordErrors) -> Iterator[str]:
    named = [*result.recordings.items()] if len(result.recordings) > 1 else []
    rows = [["", "words", "substituted", "deleted", "inserted", "WER %"]]
    for name, c in [*named, ("in overlap", result.overlap), ("all", result)]:
        counts = c.words, c.substitutions, c.deletions, c.insertions
        rows.append([name, *map(str, counts), _figure(c.wer, 2)])
    yield from _table(rows)
    yield f"\nSpeaker-attributed WER {_figure(result.wer, 2)}%"


def _word_report(result: WordErrors) -> Iterator[str]:
    def row(name: str, counts: Counts) -> list[str]:
        errors = (counts.substitutions, counts.deletions, counts.insertions)
        return [name, *map(str, (counts.utterances, counts.words, *errors)), _figure(counts.wer, 2)]

    for alignment in result.alignments:
        yield from _columns(alignment)
    if result.confusions:
        pairs = [(c.reference or "*", c.hypothesis or "*", c.count) for c in result.confusions]
        rows = [[f"{said} -> {heard}", str(count)] for said, heard, count in pairs[:_CONFUSIONS]]
        yield from [*_table([["frequent errors", "times"], *rows]), ""]
    speakers = result.speakers if len(result.speakers) > 1 else {}
    header = ["speaker", "utterances", "words", "substituted", "deleted", "inserted", "WER %"]
    rows = [row(name or "(unnamed)", counts) for name, counts in speakers.items()]
    yield from _table([header, *rows, row("all", result)])
    interval = (
        " (95% interval {:.2f} to {:.2f})".format(*result.interval) if result.interval else ""
    )
    yield f"\nWER {result.wer:.2f}%{interval}"


def _columns(alignment: Alignment) -> Iterator[str]:
    """Reference over hypothesis, with S, D or I under each error."""
    yield one_line(alignment.name)
    blocks = [["ref:", "hyp:", "    "]]
    for kind, said, heard in alignment.edits:
        mark = "" if kind == "correct" else kind[0].upper()
        cells = [one_line(said or "*"), one_line(heard or "*"), mark]
        width = max(map(_width, cells))
        if len(blocks[-1][2]) + width > _LINE_WIDTH:
            blocks.append(["ref:", "hyp:", "    "])
        for n, cell in enumerate(cells):
            blocks[-1][n] += f" {cell}{' ' * (width - _width(cell))}"
    yield from (line.rstrip() for block in blocks for line in block)
    yield ""


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    rows = [[one_line(cell) for cell in row] for row in rows]
    first, *widths = (max(map(_width, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        padded = name + " " * (first - _width(name))
        yield "  ".join([padded, *map(str.rjust, cells, widths)])


def _figure(value: float | None, places: int) -> str:
    return "-" if value is None else f"{value:.{places}f}"


def _width(text: str) -> int:
    spacing = (c for c in text if unicodedata.category(c) != "Mn")
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
