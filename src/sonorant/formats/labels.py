"""Plain text, and timed labels: HTK's label and master label files, and Audacity's labels."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from statistics import median
from typing import NamedTuple

from sonorant.errors import SonorantError
from sonorant.formats.captions import with_speakers
from sonorant.formats.fields import PAUSE_LABELS, joined, spoken_words, token
from sonorant.text.escapes import unescaped
from sonorant.transcript import Mark, Phone, Transcript, Utterance, Word

_TICKS = 10_000_000  # in a second
_SHORTEST_LABEL = 0.0025  # seconds, as a file's mean
_LONGEST_PHONE = 0.25  # as a file's median
_IN_TICKS = re.compile(r"(\d{1,15})\s+(\d{1,15})\s+(\S.*)")
_IN_SECONDS = re.compile(r"(\d{1,9}[.,]\d+)\s+(\d{1,9}[.,]\d+)(?:\s+(.*))?")
_AUDACITY = re.compile(r"(\d{1,9}(?:[.,]\d+)?)\t(\d{1,9}(?:[.,]\d+)?)(?:\t(.*))?")
_FREQUENCIES = re.compile(r"(?m)^\\\t.*")  # of Audacity's label above
_XLABEL = re.compile(r"(?m)^[ \t]*(\d{1,9}\.\d+)[ \t]+-?\d+[ \t]+(\S.*)")
_TIMIT = re.compile(r"\A\s*0 \d{5,6} (?=[A-Z\"]\S* .*[.?!\"]\s*\Z)")  # samples, then a sentence
_SCORE = re.compile(r"-?\d+\.\d+(e[-+]?\d+)?")
_PAUSES = PAUSE_LABELS | {"h#", "<s>", "</s>", "!enter", "!exit", "!null"}
_PAUSES |= {
    f"{mark}sent{join}{edge}" for mark in ("", "!") for join in "-_" for edge in ("start", "end")
}
_CONTEXTS = re.compile(r"(?:([^-+]+)-)?([^-+]+)(?:\+([^-+]+))?")
_FULL_CONTEXT = re.compile(r"[^\s^]+\^[^\s-]+-([^\s+]+)\+\S+=\S+")  # as in HTS
_STATE = re.compile(r"\[(\d{1,2})\]$")
_REDIRECTION = re.compile(r"(.*?\S)\s+([-=])>\s+(.+)")


class MlfEntry(NamedTuple):
    pattern: str
    labels: str = ""
    folder: str = ""  # where its label files are, if it has no labels of its own
    nested: bool = False  # whether they are in the folder's subfolders too

    def transcript(self) -> Transcript:
        """Of its first alternative."""
        return parse_lab(self.labels.split("\n///")[0], labels=True)


def parse_txt(text: str) -> Transcript:
    """Plain text, unless every line is an Audacity label."""
    if "\t" in text:
        lines = _FREQUENCIES.sub("", text)
        if marks := _timed_lines(lines, _IN_SECONDS, 1) or _timed_lines(lines, _AUDACITY, 1):
            return _from_marks(marks)
    # Speakers' names are not said, and without times they cannot part the speakers either.
    said = [line.strip() for line in _TIMIT.sub("", text).split("\n")]
    return _untimed(u.text for u in with_speakers([Utterance(line) for line in said if line]))


def parse_lab(text: str, *, labels: bool = False) -> Transcript:
    """Plain text, unless every line is a timed label, or they are known to be `labels`."""
    marks = _timed_lines(text, _IN_TICKS, _TICKS) or _timed_lines(text, _IN_SECONDS, 1)
    marks = marks or _xlabels(text)
    numbers_only = len(marks) == 1 and not any(map(str.isalpha, marks[0].label))
    if marks and not numbers_only:
        return _from_marks(marks)
    rows = [fields for line in text.split("\n") if (fields := line.split())]
    if labels or (len(rows) > 2 and all(len(r) == 1 for r in rows) and is_pause(rows[0][0])):
        return _from_rows(rows)
    return parse_txt(text)


def is_pause(label: str) -> bool:
    return label.lower() in _PAUSES


def split_contexts(name: str) -> tuple[str, str, str]:
    """The parts of `left-centre+right`. Either side may be missing."""
    match = _CONTEXTS.fullmatch(name)
    return (match[1] or "", match[2], match[3] or "") if match else ("", name, "")


def _untimed(parts: Iterable[str]) -> Transcript:
    said = " ".join(word for part in parts for word in part.split())
    return Transcript((Utterance(said),) if said else ())


def _from_rows(rows: list[list[str]]) -> Transcript:
    """Labels without times, or with too few to use."""
    timed = all(len(row) > 1 and row[0].isdecimal() for row in rows)
    rows = [row[1 + (len(row) > 2 and row[1].isdecimal()) :] if timed else row for row in rows]
    rows = [[row[0], *(f for f in row[1:] if not _SCORE.fullmatch(f))] for row in rows]
    spoken = [row for row in _centred(rows) if not is_pause(row[-1])]
    widths = [len(row) for row in spoken]
    # Phones, with each word beside its first one.
    if widths and widths[0] == max(widths) == 2 and 2 * widths.count(1) >= len(widths):
        spoken = [row[1:] for row in spoken]
    return _untimed(unescaped(label) for row in spoken for label in row if not is_pause(label))


def _centred(rows: list[list[str]]) -> list[list[str]]:
    """With each triphone as its own phone. Words may hold a hyphen, but no plus sign."""
    if not any(row and split_contexts(row[0])[2] for row in rows):
        return rows
    return [[split_contexts(row[0])[1], *row[1:]] if row else row for row in rows]


def _xlabels(text: str) -> list[Mark]:
    """As Festival and ESPS write them: after a header, each label with its end and a colour."""
    _, found, body = f"\n{text}".partition("\n#\n")
    rows = _XLABEL.findall(body)
    ends = [float(end) for end, _ in rows]
    if not found or len(rows) != sum(map(bool, map(str.strip, body.split("\n")))):
        return []
    labels = (label.split()[0] for _, label in rows)
    return list(map(Mark, labels, [0.0, *ends], ends)) if ends == sorted(ends) else []


def _whole_phones(marks: list[Mark]) -> list[Mark]:
    """From HTS's labels, which describe the whole context, and may be those of states."""
    phones: list[Mark] = []
    last = 0
    for mark in marks:
        if not (match := _FULL_CONTEXT.fullmatch(mark.label.partition(" ")[0][:2000])):
            return marks
        state = int(number[1]) if (number := _STATE.search(match[0])) else 0
        start = phones.pop().start if 0 < last < state else mark.start
        phones.append(Mark(match[1], start, mark.end))
        last = state
    return phones


def _timed_lines(text: str, pattern: re.Pattern[str], ticks: int) -> list[Mark]:
    """Empty unless the numbers make sense as times: a transcript may well start with digits."""
    marks = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        if not (match := pattern.fullmatch(line)):
            return []
        start, end = (float(field.replace(",", ".")) / ticks for field in match.group(1, 2))
        marks.append(Mark(" ".join((match[3] or "").split()), start, end))
    if not marks or any(mark.end < mark.start for mark in marks):
        return []
    words = sum(len(mark.label.split()) for mark in marks)
    return marks if sum(mark.end - mark.start for mark in marks) >= _SHORTEST_LABEL * words else []


def _from_marks(marks: list[Mark]) -> Transcript:
    marks = _whole_phones(marks)
    levels = _centred(
        [[f for f in m.label.split() if not _SCORE.fullmatch(f)] or m.label.split() for m in marks]
    )
    depth = max(map(len, levels))
    scored = all(_SCORE.fullmatch("".join(mark.label.split()[1:2])) for mark in marks)
    brief = median(mark.end - mark.start for mark in marks) < _LONGEST_PHONE
    if depth > 2 or (depth == 2 and not (scored or brief)):
        said = (mark for mark in marks if not is_pause(mark.label))
        return Transcript(tuple(Utterance(mark.label, mark.start, mark.end) for mark in said))
    parts: list[tuple[Word, list[Phone]]] = []
    for mark, labels in zip(marks, levels, strict=True):
        if not labels or is_pause(labels[-1]) or is_pause(labels[0]):
            continue
        if len(labels) == depth:
            parts.append((Word(unescaped(labels[-1]), mark.start, mark.end), []))
        if depth == 2 and parts:  # phones, with each word beside its first one
            parts[-1][1].append(Phone(unescaped(labels[0]), mark.start, mark.end))
    words = [
        replace(w, end=max([w.end, *(p.end for p in own)]), phones=tuple(own)) for w, own in parts
    ]
    return Transcript((Utterance(joined(words), words=tuple(words)),) if words else ())


def escaped(label: str) -> str:
    """HTK takes a leading quote for a string's start, and a number for a time or a score."""
    text = token(label).replace("\\", "\\\\")
    return (
        f'"{text}"'
        if _SCORE.fullmatch(text) or text.isdigit()
        else re.sub("^['\"]", r"\\\g<0>", text)
    )


def parse_mlf(text: str) -> dict[str, Transcript]:
    names = ((PurePosixPath(e.pattern.removeprefix("*/")), e) for e in mlf_entries(text))
    return {str(n).removesuffix(n.suffix): e.transcript() for n, e in names if not e.folder}


def mlf_entries(text: str) -> list[MlfEntry]:
    header, _, body = text.strip().partition("\n")
    if header.strip().upper() != "#!MLF!#":
        raise SonorantError("is not a master label file", "Start it with #!MLF!#.")
    entries: list[MlfEntry] = []
    pattern, lines = None, list[str]()
    for line in filter(None, map(str.strip, [*body.split("\n"), "."])):
        # An entry's full stop is easily forgotten, and the next pattern is no label of it.
        starts = line.startswith('"') and "/" in line and line.lower().endswith(('.lab"', '.rec"'))
        if pattern is not None and (line == "." or starts):
            entries.append(MlfEntry(pattern, "\n".join(lines)))
            pattern, lines = None, []
        if pattern is not None:
            lines.append(line)
        elif "> " in line and (match := _REDIRECTION.fullmatch(line[:4000])):
            entries.append(
                MlfEntry(match[1].strip("\"'"), "", match[3].strip("\"'"), match[2] == "=")
            )
        elif line.upper() not in (".", "#!MLF!#"):  # files may have been joined
            pattern = line.strip("\"'")
    return entries


def render_txt(transcript: Transcript) -> str:
    """An utterance a line, after its speaker's name if there are several."""
    named = len(transcript.speakers) > 1
    return "".join(
        (f"{u.speaker}: " if named and u.speaker else "") + " ".join(u.text.split()) + "\n"
        for u in transcript.utterances
        if u.text
    )


def render_mlf(transcript: Transcript, name: str) -> str:
    """Phones with each word beside its first one, as HVite writes them; or words alone."""
    words = sorted(
        (w for u in transcript.utterances for w in spoken_words(u)), key=lambda w: w.start
    )
    with_phones = any(word.phones for word in words)
    lines = ["#!MLF!#", '"*/{}.lab"'.format(re.sub(r'["\n]', "_", name))]
    for word in words:
        if not with_phones:
            lines.append(f"{_ticks(word)} {escaped(word.text)}")
            continue
        for index, phone in enumerate(word.phones or [Phone("spn", word.start, word.end)]):
            line = f"{_ticks(phone)} {escaped(phone.label)} {phone.confidence or 0:.3f}"
            lines.append(line if index else f"{line} {escaped(word.text)}")
    return "\n".join([*lines, ".\n"])


def _ticks(item: Word | Phone) -> str:
    return f"{round(item.start * _TICKS)} {round(item.end * _TICKS)}"
