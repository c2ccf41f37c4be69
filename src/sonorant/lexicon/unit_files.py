"""The files in which users inspect and edit long units.

An inventory has a unit's phones on each line. A file of syllables, or a unit lexicon, has a word
and then its phones, with a . between the parts.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from sonorant.errors import UsageError
from sonorant.lexicon.class_files import numbered_lines
from sonorant.lexicon.inventory import Parts, joined
from sonorant.lexicon.lexicon import Lexicon
from sonorant.lexicon.syllables import Phones
from sonorant.text.tokens import normalise

_BREAK = "."
_COUNT = re.compile(r"[\d.]+")
_LAYOUT = f"Each line needs a word, then its phones between spaces, with a {_BREAK} at each break."


def inventory_text(counts: Iterable[tuple[Phones, float]], chosen: Collection[Phones]) -> str:
    lines = ["# A unit, then ; and its count. Lines that start with # were not selected.\n"]
    for unit, count in counts:
        mark = "" if len(unit) == 1 or unit in chosen else "# "
        lines.append(f"{mark}{' '.join(unit)}\t; {round(count, 1):.10g}\n")
    return "".join(lines)


def parts_text(entries: Iterable[tuple[str, Parts]]) -> str:
    return "".join(
        f"{word}\t{f' {_BREAK} '.join(map(' '.join, parts))}\n" for word, parts in entries
    )


def read_inventory(path: Path, lexicon: Lexicon) -> list[Phones]:
    """Its units of two phones or more: every phone is a unit anyway."""
    known, units = set(lexicon.phones), []
    for number, line in _lines(path, lexicon):
        unit = _phones(line, lexicon)
        while len(unit) > 1 and unit[-1] not in known and _COUNT.fullmatch(unit[-1]):
            unit = unit[:-1]  # a spreadsheet made its count a column
        units.append(unit)
        if unknown := [phone for phone in unit if phone not in known]:
            raise UsageError(
                f"line {number}: {unknown[0][:40]!r} is not among the dictionary's phones",
                "Each line needs one unit's phones, with spaces between them.",
                path=path,
            )
    if not units:
        raise UsageError("there are no units in it", "`sonorant units` writes one.", path=path)
    return [unit for unit in dict.fromkeys(units) if len(unit) > 1]


def read_parts(path: Path, lexicon: Lexicon) -> dict[int, Parts]:
    """By line number. Each is a pronunciation of its line's word."""
    entries = {}
    gap = " " if _BREAK in "".join(lexicon.phones) else ""
    for number, line in _lines(path, lexicon):
        word, *fields = line.split()
        parts = tuple(_phones(part, lexicon) for part in " ".join(fields).split(gap + _BREAK + gap))
        (variants, _), *_ = lexicon.pronounce([normalise(word)]).values()
        if not all(parts) or joined(parts) not in (variant.phones for variant in variants):
            raise UsageError(
                f"line {number}: these are not the dictionary's phones for {word[:40]!r}",
                f"{_LAYOUT} To change a word's phones, edit the dictionary.",
                path=path,
            )
        entries[number] = parts
    if not entries:
        raise UsageError("there are no words in it", _LAYOUT, path=path)
    return entries


def _lines(path: Path, lexicon: Lexicon) -> Iterator[tuple[int, str]]:
    """A spreadsheet's separators and quotes are spaces, unless phones are written with them."""
    marks = set(',;|"').difference(*lexicon.phones)
    spaces = str.maketrans(dict.fromkeys(marks, " "))
    for number, line in numbered_lines(path):
        line = line.translate(spaces).strip()
        if line and not line.startswith("#"):
            yield number, line


def _phones(text: str, lexicon: Lexicon) -> Phones:
    """ARPAbet is often typed in lower case."""
    known = lexicon.phones
    return tuple(p.upper() if p not in known and p.upper() in known else p for p in text.split())


def departures(
    entries: dict[int, Parts], usual: Callable[[Phones], Parts], path: Path
) -> dict[Phones, Parts]:
    """The entries that are not as `usual` makes them, by pronunciation."""
    lines: dict[Phones, int] = {}
    for number, parts in entries.items():
        phones = joined(parts)
        if parts != usual(phones) and entries[lines.setdefault(phones, number)] != parts:
            raise UsageError(
                f"lines {lines[phones]} and {number} divide the same phones differently",
                "Words that sound alike share their units: make the lines agree.",
                path=path,
            )
    return {phones: entries[number] for phones, number in lines.items()}
