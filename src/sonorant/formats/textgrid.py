"""Praat's TextGrid files.

Praat reads its text forms as one stream of numbers and quoted strings, and skips everything else.
So does this reader, which therefore cannot mistake a label for structure.
"""

import re
import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from sonorant.errors import SonorantError
from sonorant.files import read_text, unreadable
from sonorant.formats.fields import MAX_SECONDS
from sonorant.formats.tiers_in import from_tiers
from sonorant.formats.tiers_out import Row, to_rows
from sonorant.transcript import Mark, Tier, Transcript

_VALUE = re.compile(r'"[^"]*+(?:""[^"]*+)*+"|![^\n]*|(?<![^\s=])[-+]?\.?\d[^\s"!]*')
_CHRONOLOGICAL = "Praat chronological TextGrid text file"
_BINARY = b"ooBinaryFile\x08TextGrid"
_WIDE = 0xFFFF  # in place of a binary string's length: the length and UTF-16 follow
_REMEDY = "Open it in Praat and save it as a text file."


class _Text:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._values: list[str] = [value for value in _VALUE.findall(text) if value[0] != "!"]

    def more(self) -> bool:
        return self._at < len(self._values)

    def string(self) -> str:
        if (value := self._next())[0] != '"':
            raise ValueError(f"{value[:40]} stands where a label should")
        return value[1:-1].replace('""', '"')

    def time(self) -> float:
        return _checked(float(self._number("time")))

    def count(self) -> int:
        return int(self._number("count"))

    kind = string

    def place(self) -> str:
        starts = [match.start() for match in _VALUE.finditer(self._text) if match[0][0] != "!"]
        line = self._text.count("\n", 0, starts[self._at - 1] if self._at else 0) + 1
        return f"line {line}"

    def _number(self, what: str) -> str:
        if (value := self._next())[0] == '"' or "," in value:
            raise ValueError(f"{value[:40]} stands where a {what} should")
        return value

    def _next(self) -> str:
        if self._at == len(self._values):
            raise ValueError("it ends too soon")
        self._at += 1
        return self._values[self._at - 1]


class _Binary:
    def __init__(self, data: bytes) -> None:
        self._file, self._size = BytesIO(data), len(data)

    def more(self) -> bool:
        return self._file.tell() < self._size

    def string(self) -> str:
        if (size := self._whole(2)) != _WIDE:
            return self.take(size).decode("latin-1")
        units = (self.take(2) for _ in range(self._whole(2)))  # the length counts a pair as one
        text = b"".join(unit + self.take(2 * (0xD8 <= unit[0] < 0xDC)) for unit in units)
        return text.decode("utf-16-be")

    def time(self) -> float:
        return _checked(struct.unpack(">d", self.take(8))[0])

    def count(self) -> int:
        return self._whole(4)

    def kind(self) -> str:
        return self.take(self._whole(1)).decode("latin-1")

    def place(self) -> str:
        return f"byte {len(_BINARY) + self._file.tell()}"

    def take(self, size: int) -> bytes:
        if len(data := self._file.read(size)) < size:
            raise ValueError("it ends too soon")
        return data

    def _whole(self, size: int) -> int:
        return int.from_bytes(self.take(size))


_Values = _Text | _Binary


def read_textgrid(path: Path) -> Transcript:
    """In any of the forms that Praat saves: long, short, chronological or binary."""
    try:
        with path.open("rb") as file:
            data = file.read() if file.read(len(_BINARY)) == _BINARY else None
    except OSError as error:
        raise unreadable(path, error) from error
    return parse_textgrid(read_text(path)) if data is None else _parsed(_Binary(data))


def parse_textgrid(text: str) -> Transcript:
    return _parsed(_Text(text))


def _parsed(values: _Values) -> Transcript:
    try:
        header = values.string() if isinstance(values, _Text) else None
        if header not in (None, _CHRONOLOGICAL) and values.string() != "TextGrid":
            raise ValueError("its header is missing")
        if (end := (values.time(), values.time())[1]) < 0:
            raise ValueError("it ends before time 0")
        if isinstance(values, _Binary):
            values.take(1)  # whether there are tiers
        count = values.count() if values.more() else 0
        tiers = list((_interleaved if header == _CHRONOLOGICAL else _in_turn)(values, count))
        if values.more():
            raise ValueError("it holds more than its sizes say")
    except ValueError as error:
        cause = f"is not a valid TextGrid: {values.place()}: {str(error)[:80]}"
        raise SonorantError(cause, _REMEDY) from error
    return from_tiers(tiers, end)


def _in_turn(values: _Values, count: int) -> Iterator[Tier]:
    for _ in range(count):
        name, points = _heading(values)
        yield _tier(name, points, [_mark(values, points) for _ in range(values.count())])


def _interleaved(values: _Values, count: int) -> Iterator[Tier]:
    """All the tiers' headings, and then each mark after its tier's number."""
    headings = [_heading(values) for _ in range(count)]
    marks: list[list[Mark]] = [[] for _ in headings]
    while values.more():
        if not 0 <= (index := values.count() - 1) < count:
            raise ValueError(f"there is no tier {index + 1}")
        marks[index].append(_mark(values, headings[index][1]))
    return (_tier(*heading, own) for heading, own in zip(headings, marks, strict=True))


def _heading(values: _Values) -> tuple[str, bool]:
    points, name = values.kind() != "IntervalTier", values.string()
    values.time(), values.time()
    return name, points


def _mark(values: _Values, point: bool) -> Mark:
    start = values.time()
    end = start if point else values.time()
    if end < start:
        raise ValueError(f"an interval runs backwards from {start} s")
    return Mark(values.string(), start, end)


def _tier(name: str, points: bool, marks: list[Mark]) -> Tier:
    labelled = (mark for mark in marks if points or mark.label.strip())
    return Tier(name, tuple(sorted(labelled, key=lambda mark: mark.start)), points)


def _checked(time: float) -> float:
    if not abs(time) <= MAX_SECONDS:
        raise ValueError(f"{time} is not a time")
    return time + 0.0  # Praat writes negative zeros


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
