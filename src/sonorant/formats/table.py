"""CSV: a row for each utterance, word and phone."""

import csv
import io
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from math import inf
from statistics import median

from sonorant.errors import SonorantError
from sonorant.formats.fields import PAUSE_LABELS, confidence, joined, lasting, seconds, span
from sonorant.transcript import Phone, Status, Transcript, Utterance, Word

_COLUMNS = ("level", "speaker", "channel", "start", "end", "text", "confidence", "status")
_OTHER_NAMES = {
    "start": "begin onset tmin xmin from",
    "end": "stop offset tmax xmax to",
    "text": "transcript transcription utterance sentence label annotation word",
    "speaker": "talker participant",
    "tier": "type",
}
_HEADINGS = {column: column for column in (*_COLUMNS, "duration", "tier")}
_HEADINGS |= {name: column for column, names in _OTHER_NAMES.items() for name in names.split()}
_HEADING = re.compile(
    rf"({'|'.join(_HEADINGS)})[\W_]*+(?:time|name|id)?[\W_]*+"
    r"(s|secs?|seconds|ms|msecs?|milliseconds|hh:mm:ss\S*)?\W*"
)
_LEVELS = "utterance", "word", "phone"
_TIMES = "start", "end", "duration"
_TITLE_ROWS = 20
_SLOWEST_WORD = 60  # seconds, as a file's median: whole numbers above that are milliseconds
_WHOLE = re.compile(r"\d++(?:[.,]0+)?|[\d.]++[eE]\+?\d+")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_LONGEST_CELL = 2**24  # an utterance may be a whole book
# Spreadsheets run such cells. An apostrophe in front keeps them text, and comes off on reading.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def render_csv(transcript: Transcript) -> str:
    rows = []
    for utterance in transcript.utterances:
        who = utterance.speaker, None if utterance.channel is None else utterance.channel + 1
        items: list[tuple[str, Utterance | Word | Phone, str, str]]
        items = [("utterance", utterance, utterance.text, "")]
        for word in utterance.words:
            items.append(("word", word, word.text, word.status))
            items += [("phone", phone, phone.label, "") for phone in word.phones]
        for level, item, text, status in items:
            rows.append((level, *who, item.start, item.end, text, item.confidence, status))
    return render_rows(_COLUMNS, rows)


def render_rows(columns: Sequence[str], rows: Iterable[Iterable[str | float | None]]) -> str:
    """Any table. None is an empty cell, and a spreadsheet runs no text."""
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(
        [_safe(cell) if isinstance(cell, str) else _decimal(cell) for cell in row]
        for row in chain([columns], rows)
    )
    return output.getvalue()


def _safe(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _decimal(value: float | None) -> str:
    return "" if value is None or value == inf else f"{value:.6f}".rstrip("0").rstrip(".")


Cells = dict[str, str]
Rows = list[tuple[int, Cells]]  # each after its line's number


@dataclass
class _Node:
    """An utterance, word or phone, and those of the next level that lie in it."""

    item: Utterance
    line: int
    status: Status = Status.ALIGNED
    parts: list["_Node"] = field(default_factory=list)

    def holds(self, part: "_Node") -> bool:
        own, other = self.item, part.item
        return (
            other.speaker in ("", own.speaker)
            and own.start <= (other.start + other.end) / 2 <= own.end
        )


def looks_like_table(text: str) -> bool:
    return _headings(text[:1000].partition("\n")[0], "\t") is not None


def parse_csv(text: str) -> Transcript:
    levels: dict[str, list[_Node]] = {level: [] for level in _LEVELS}
    for line, row in _in_seconds(_with_levels(list(_rows(text)))):
        level, node = _node(row, line)
        levels[level].append(node)
    utterances, words, phones = levels.values()
    if not utterances:
        speakers = dict.fromkeys(word.item.speaker for word in words)
        utterances = [_Node(Utterance("", speaker=speaker), 0) for speaker in speakers]
    _nest(words, phones, inside_only=True)
    _nest(utterances, words, inside_only=False)
    found = []
    for node in sorted(utterances, key=lambda node: node.item.start):
        own = tuple(sorted(map(_word, node.parts), key=lambda word: (word.start, word.end)))
        found.append(replace(node.item, text=node.item.text or joined(own), words=own))
    return Transcript(tuple(u for u in found if u.text or u.words))


def _nest(wholes: list[_Node], parts: list[_Node], *, inside_only: bool) -> None:
    """A part goes with the row above it or, in a table that has been sorted, by its times."""
    lines = [whole.line for whole in wholes]
    ordered = sorted(wholes, key=_place)
    for part in parts if wholes else ():
        above = wholes[max(bisect_right(lines, part.line) - 1, 0)]
        middle = part.item.speaker, (part.item.start + part.item.end) / 2
        by_time = ordered[bisect_right(ordered, middle, key=_place) - 1]
        holder = next((whole for whole in (above, by_time) if whole.holds(part)), None)
        if holder or not inside_only:
            (holder or above).parts.append(part)


def _place(node: _Node) -> tuple[str, float]:
    return node.item.speaker, node.item.start


def _word(node: _Node) -> Word:
    items = sorted((part.item for part in node.parts), key=lambda item: item.start)
    phones = tuple(Phone(p.text, p.start, p.end, p.confidence) for p in items)
    item = node.item
    return Word(item.text, item.start, item.end, item.confidence, node.status, phones)


def _node(row: Cells, line: int) -> tuple[str, _Node]:
    level = _level(row.get("level", "utterance"))
    try:
        channel = int(row["channel"]) - 1 if "channel" in row else None
        status = Status(row.get("status", "aligned").lower() if level == "word" else "aligned")
    except ValueError as error:
        remedy = "Correct its channel or status."
        raise SonorantError(f"line {line}: {str(error)[:100]}", remedy) from error
    if level not in _LEVELS or (channel or 0) < 0:
        remedy = "Levels are utterance, word and phone, and channels count from 1."
        raise SonorantError(f"line {line} has an unknown level or channel", remedy)
    said, sure = " ".join(row.get("text", "").split()), confidence(row.get("confidence", ""))
    times = _times(row, line)
    if level != "utterance" and times[1] == inf:
        raise SonorantError(f"line {line} has no end", f"Give each {level} its times.")
    return level, _Node(
        Utterance(said, *times, row.get("speaker", ""), channel, (), sure), line, status
    )


def _level(cell: str) -> str:
    return cell.lower().removesuffix("s")


def _times(row: Cells, line: int) -> tuple[float, float]:
    start = row.get("start", "")
    if "end" in row:
        return span(start, row["end"], line)
    return (
        lasting(start, row["duration"], line) if "duration" in row else (seconds(start, line), inf)
    )


def _with_levels(rows: Rows) -> Rows:
    """MFA's column Type and Praat's column tier tell words from phones, and list pauses too."""
    if not {_level(row.get("tier", "")) for _, row in rows} >= {"word", "phone"}:
        return rows
    return [
        (line, {"level": row["tier"]} | row)
        for line, row in rows
        if _level(row.get("tier", "")) in _LEVELS and row.get("text", "") not in PAUSE_LABELS
    ]


def _in_seconds(rows: Rows) -> Rows:
    """Whisper's tables have whole milliseconds, and their headings name no unit."""
    times = (row[key] for _, row in rows for key in _TIMES if key in row)
    if not rows or "unit" in rows[0][1] or not all(map(_WHOLE.fullmatch, times)):
        return rows
    spans = ((_times(row, line), row.get("text", "").split()) for line, row in rows)
    pace = median((end - start) / max(len(words), 1) for (start, end), words in spans)
    if not _SLOWEST_WORD < pace < inf:
        return rows
    return [
        (line, row | {key: str(seconds(row[key], line) / 1000) for key in _TIMES if key in row})
        for line, row in rows
    ]


def _rows(text: str) -> Iterator[tuple[int, Cells]]:
    """Each row's line number and its filled cells by column."""
    lines = io.StringIO(text).readlines()
    first, delimiter, headings = _header(lines)
    for line, cells in _split(lines[first:], delimiter, len(headings), first):
        if any(map(str.strip, cells[len(headings) :])):
            remedy = f"Put text that holds {delimiter!r} in double quotes."
            raise SonorantError(f"line {line} has more cells than the header", remedy)
        row: Cells = {}
        for (column, unit), cell in zip(headings, map(str.strip, cells), strict=False):
            if cell and column:
                cell = cell[1:] if cell[0] == "'" and _FORMULA.match(cell) else cell
                if unit and column in _TIMES:
                    row["unit"] = unit
                    cell = str(seconds(cell, line) / 1000) if unit[0] == "m" else cell
                row[column] = cell
        if row:
            yield line, row


def _split(
    lines: list[str], delimiter: str, width: int, before: int
) -> Iterator[tuple[int, list[str]]]:
    if delimiter == "\t" and all(line.count("\t") == width - 1 for line in lines if line.strip()):
        # Programs that write tabs seldom quote, so a quotation mark may be part of the text.
        for number, line in enumerate(lines, before + 1):
            yield number, [_unquoted(cell.strip()) for cell in line.split("\t")]
        return
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield before + reader.line_num, cells
    except csv.Error as error:
        cause = f"line {before + reader.line_num}: {error}"
        raise SonorantError(cause, "Check its quotes.") from error


def _unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(cell)) else cell


def _header(lines: list[str]) -> tuple[int, str, list[tuple[str, str]]]:
    """The header's line number, the delimiter, and the headings."""
    for number, line in enumerate(lines[:_TITLE_ROWS], 1):
        for delimiter in ",;\t|":
            if headings := _headings(line, delimiter):
                return number, delimiter, headings
    remedy = "Name the columns start, end and text, and speaker if there are several."
    raise SonorantError("has no header row with start, end and text", remedy)


def _headings(line: str, delimiter: str) -> list[tuple[str, str]] | None:
    """Each column's meaning and unit, if the line is a header."""
    names = [name.strip(' "\n\t').lower() for name in line.split(delimiter)]
    exact, columns = set(names), set()
    headings = []
    for name in names:
        match = _HEADING.fullmatch(name[:80])
        column = _HEADINGS[match[1]] if match else ""
        if not match or column in columns or (column != name and column in exact):
            headings.append(("", ""))
        else:
            headings.append((column, match[2] or ""))
            columns.add(column)
    return headings if {"start", "text"} <= columns and columns & {"end", "duration"} else None
