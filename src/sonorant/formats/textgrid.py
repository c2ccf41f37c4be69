"""Praat's TextGrid files.

Praat reads both text forms as one stream of numbers and quoted strings, and skips everything
else. So does this reader, which therefore cannot mistake a label for structure.
"""

import re
from collections.abc import Iterator

from sonorant.errors import SonorantError
from sonorant.formats.tiers_in import from_tiers
from sonorant.formats.tiers_out import Row, to_rows
from sonorant.transcript import Mark, Tier, Transcript

_VALUE = re.compile(r'"[^"]*+(?:""[^"]*+)*+"|![^\n]*|(?<![^\s=])[-+.]?\d[^\s"!]*')
_REMEDY = "Open it in Praat and save it as a text file."


def parse_textgrid(text: str) -> Transcript:
    values = (value for value in _VALUE.findall(text) if value[0] != "!")
    try:
        if not _string(values).startswith("ooTextFile") or _string(values) != "TextGrid":
            raise ValueError("its header is missing")
        _, end, count = _number(values), _number(values), int(next(values, "0"))
        tiers = [_tier(values) for _ in range(count)]
        if next(values, None) is not None:
            raise ValueError("it holds more than its sizes say")
    except (StopIteration, ValueError) as error:
        reason = str(error)[:80] or "it ends too soon"
        raise SonorantError(f"is not a valid TextGrid: {reason}", _REMEDY) from error
    return from_tiers(tiers, end)


def _string(values: Iterator[str]) -> str:
    if (value := next(values))[0] != '"':
        raise ValueError(f"{value} stands where a label should")
    return value[1:-1].replace('""', '"')


def _number(values: Iterator[str]) -> float:
    if (value := next(values))[0] == '"' or abs(number := float(value)) > 1e9:
        raise ValueError(f"{value} stands where a time should")
    return number + 0.0  # Praat writes negative zeros


def _tier(values: Iterator[str]) -> Tier:
    points, name = _string(values) != "IntervalTier", _string(values)
    _number(values), _number(values)
    marks = []
    for _ in range(int(next(values))):
        start = _number(values)
        end = start if points else _number(values)
        if end < start:
            raise ValueError(f"an interval runs backwards from {start} s")
        if (label := _string(values)).strip() or points:
            marks.append(Mark(label, start, end))
    return Tier(name, tuple(sorted(marks, key=lambda mark: mark.start)), points)


def render_textgrid(transcript: Transcript) -> str:
    """The long form, laid out as Praat does it."""
    rows, end = to_rows(transcript, digits=6)
    parts = [
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
        f"xmin = 0 \nxmax = {_time(end)} \ntiers? <exists> \nsize = {len(rows)} \nitem []: \n"
    ]
    for number, row in enumerate(rows, 1):
        entries = _points(row) if row.points else _intervals(row, end)
        kind, unit = ("TextTier", "points") if row.points else ("IntervalTier", "intervals")
        parts.append(
            f"    item [{number}]:\n"
            f'        class = "{kind}" \n'
            f"        name = {_quoted(row.name)} \n"
            f"        xmin = 0 \n        xmax = {_time(end)} \n"
            f"        {unit}: size = {len(entries)} \n"
        )
        parts += entries
    return "".join(parts)


def _points(row: Row) -> list[str]:
    return [
        f"        points [{number}]:\n"
        f"            number = {_time(time)} \n            mark = {_quoted(label)} \n"
        for number, (time, _, label, _) in enumerate(row.entries, 1)
    ]


def _intervals(row: Row, end: float) -> list[str]:
    edges, labels = [0.0], []
    for start, stop, label, _ in row.entries:
        if start > edges[-1]:
            edges.append(start)
            labels.append('""')
        edges.append(stop)
        labels.append(_quoted(label))
    if end > edges[-1]:
        edges.append(end)
        labels.append('""')
    times = list(map(_time, edges))
    return [
        f"        intervals [{number}]:\n"
        f"            xmin = {times[number - 1]} \n            xmax = {times[number]} \n"
        f"            text = {label} \n"
        for number, label in enumerate(labels, 1)
    ]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _time(seconds: float) -> str:
    # Other programs' readers do not all know exponents.
    return str(seconds) if seconds >= 1e-4 else f"{seconds:.12f}".rstrip("0").rstrip(".")
