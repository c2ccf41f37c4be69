"""`sonorant check`."""

import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sonorant
from sonorant.cli.common import Dictionary, Jobs, Language
from sonorant.cli.tally import conclude
from sonorant.cli.terminal import one_line, progress_bars

if TYPE_CHECKING:
    from sonorant.tasks.check import Checkup


def check(
    corpus: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Corpus folders.")],
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="By default, the one that align would use."),
    ] = None,
    dictionary: Dictionary = None,
    language: Language = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    jobs: Jobs = None,
) -> None:
    """List every problem in a corpus, with its remedy, before a long run."""
    with progress_bars() as progress:
        checkup = sonorant.check(
            corpus,
            model=model,
            dictionary=dictionary,
            language=language,
            jobs=jobs,
            progress=progress,
        )
    if as_json:
        print(json.dumps(asdict(checkup), indent=2))
    else:
        for line in _lines(checkup):
            print(one_line(line))
    conclude(checkup.done, checkup.doubtful, checkup.failed)


def _lines(checkup: "Checkup") -> list[str]:
    """Findings that share a remedy are listed together, the fatal ones last."""
    lines = []
    if checkup.unknown_words:
        lines.append(f"Words not in the dictionary ({len(checkup.unknown_words)}), with guesses:")
        for word in checkup.unknown_words:
            guesses = " | ".join(word.guesses) or "(spoken noise)"
            lines.append(f"  {word.count:5} {word.word:20} {guesses}")
        lines += [
            "  Correct any typos, and put words that are guessed wrongly in a --dictionary.",
            "",
        ]
    groups = defaultdict(list)
    for finding in sorted(checkup.findings, key=lambda finding: finding.fatal):
        groups[finding.fatal, finding.remedy].append(finding)
    for (fatal, remedy), findings in groups.items():
        lines += [f"{'failed' if fatal else 'doubtful'}: {f.path}: {f.cause}." for f in findings]
        lines += [f"  {remedy}", ""]
    return [*lines, f"{checkup.seconds / 60:.1f} minutes of audio were checked."]
