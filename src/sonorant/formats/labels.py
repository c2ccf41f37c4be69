"""Plain text, and timed labels: HTK's label and master label files, and Audacity's labels."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from statistics import median

from sonorant.errors import SonorantError
from sonorant.formats.captions import with_speakers
from sonorant.formats.fields import PAUSE_LABELS, joined, spoken_words, token
from sonorant.transcript import Mark, Phone, Transcript, Utterance, Word

_TICKS = 10_000_000  # in a second
_SHORTEST_LABEL = 0.0025  # seconds, as a file's mean
_LONGEST_PHONE = 0.25  # as a file's median
_IN_TICKS = re.compile(r"(\d{1,15})\s+(\d{1,15})\s+(\S.*)")
_IN_SECONDS = re.compile(r"(\d+[.,]\d+)\s+(\d+[.,]\d+)(?:\s+(.*))?")
_SCORE = re.compile(r"-?\d+\.\d+(e[-+]?\d+)?")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")


def parse_txt(text: str) -> Transcript:
    """Plain text, unless every line is an Audacity label."""
    marks = _timed_lines(text, _IN_SECONDS, 1) if "\t" in text else []
    if marks:
        return _from_marks(marks)
    # Speakers' names are not said, and without times they cannot part the speakers either.
    lines = with_speakers([Utterance(line.strip()) for line in text.split("\n") if line.strip()])
    said = " ".join(word for line in lines for word in line.text.split())
    return Transcript((Utterance(said),) if said else ())


def parse_lab(text: str) -> Transcript:
    """Plain text, unless every line is a timed label."""
    marks = _timed_lines(text, _IN_TICKS, _TICKS) or _timed_lines(text, _IN_SECONDS, 1)
    numbers_only = len(marks) == 1 and not any(map(str.isalpha, marks[0].label))
    return _from_marks(marks) if marks and not numbers_only else parse_txt(text)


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
    levels = [
        [f for f in m.label.split() if not _SCORE.fullmatch(f)] or m.label.split() for m in marks
    ]
    depth = max(map(len, levels))
    scored = all(_SCORE.fullmatch("".join(mark.label.split()[1:2])) for mark in marks)
    brief = median(mark.end - mark.start for mark in marks) < _LONGEST_PHONE
    if depth > 2 or (depth == 2 and not (scored or brief)):
        said = (mark for mark in marks if mark.label.lower() not in PAUSE_LABELS)
        return Transcript(tuple(Utterance(mark.label, mark.start, mark.end) for mark in said))
    words: list[Word] = []
    for mark, labels in zip(marks, levels, strict=True):
        if not labels or labels[-1].lower() in PAUSE_LABELS:
            continue
        if len(labels) == depth:
            words.append(Word(_unescaped(labels[-1]), mark.start, mark.end))
        if depth == 2 and words:  # phones, with each word beside its first one
            phones = (*words[-1].phones, Phone(_unescaped(labels[0]), mark.start, mark.end))
            words[-1] = replace(words[-1], end=mark.end, phones=phones)
    return Transcript((Utterance(joined(words), words=tuple(words)),) if words else ())


def _unescaped(label: str) -> str:
    if len(label) > 2 and label[0] == label[-1] == '"':
        label = label[1:-1]
    plain = _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if m[1][1:] else m[1], label.encode())
    return plain.decode(errors="replace")


def _escaped(label: str) -> str:
    """HTK takes a leading quote for a string's start, and a number for a time or a score."""
    text = token(label).replace("\\", "\\\\")
    return (
        f'"{text}"'
        if _SCORE.fullmatch(text) or text.isdigit()
        else re.sub("^['\"]", r"\\\g<0>", text)
    )


def parse_mlf(text: str) -> dict[str, Transcript]:
    header, _, body = text.strip().partition("\n")
    if header.strip().upper() != "#!MLF!#":
        raise SonorantError("is not a master label file", "Start it with #!MLF!#.")
    recordings = {}
    for entry in filter(None, map(str.strip, re.split(r"(?m)^[ \t]*\.[ \t]*$", body))):
        pattern, _, lines = entry.partition("\n")
        name = PurePosixPath(pattern.strip().strip('"').removeprefix("*/"))
        first_reading = lines.split("\n///")[0]
        recordings[str(name).removesuffix(name.suffix)] = parse_lab(first_reading)
    return recordings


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
            lines.append(f"{_ticks(word)} {_escaped(word.text)}")
            continue
        for index, phone in enumerate(word.phones or [Phone("spn", word.start, word.end)]):
            line = f"{_ticks(phone)} {_escaped(phone.label)} {phone.confidence or 0:.3f}"
            lines.append(line if index else f"{line} {_escaped(word.text)}")
    return "\n".join([*lines, ".\n"])


def _ticks(item: Word | Phone) -> str:
    return f"{round(item.start * _TICKS)} {round(item.end * _TICKS)}"
