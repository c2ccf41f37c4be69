"""Cut transcripts and documents into passages of one speaker and a few sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from pathlib import Path
from typing import NamedTuple

from sonorant.errors import SonorantError
from sonorant.files import read_text
from sonorant.formats.registry import read_recordings
from sonorant.retrieval.terms import terms_of
from sonorant.transcript import Transcript

# Of one transcript in several formats, the one that says most is indexed.
_SUFFIXES = ".json .eaf .textgrid .stm .vtt .srt .sbv .csv .tsv .ctm .mlf .rec .lab .txt .md .rst"
SUFFIXES = _SUFFIXES.split()
MOST_BYTES = 500_000_000  # of a file
LONGEST_WORD = 100  # characters

_DOCUMENTS = ".md", ".rst"
_SHORTEST, _LONGEST, _MOST_CHARACTERS = 25, 60, 500  # the first two in words
_LONGEST_HEADING = 10  # words: it stays with the paragraph after it
_LONGEST_PAUSE = 5.0
_SAME_TEXT = 0.8  # of the words
_SENTENCE_END = re.compile(r"[.?!…。？！]\W*$")
_WORD = re.compile(rf"[^\s。？！]{{1,{LONGEST_WORD}}}[。？！]*")


class Passage(NamedTuple):
    suffix: str  # of its file
    recording: str  # if the file covers several
    speaker: str
    start: float | None
    end: float | None
    line: int | None  # in a text without times
    text: str


class _Word(NamedTuple):
    text: str
    speaker: str = ""
    start: float | None = None
    end: float | None = None
    line: int | None = None
    last: bool = False  # of an utterance or a paragraph


def read_passages(namesakes: Sequence[Path]) -> tuple[list[Passage], list[SonorantError]]:
    """Of files that differ only in their extensions, leaving out those that repeat another."""
    passages: list[Passage] = []
    problems: list[SonorantError] = []
    earlier: list[Counter[str]] = []
    for path in namesakes:
        try:
            own = list(_passages(path))
        except SonorantError as error:
            problems.append(SonorantError(error.cause, error.remedy, path=path.suffix))
            continue
        words = (
            Counter(t for p in own for t in terms_of(p.text)) if len(namesakes) > 1 else Counter()
        )
        if all((words & other).total() < _SAME_TEXT * words.total() for other in earlier):
            passages += own
            earlier.append(words)
    return passages, problems


def _passages(path: Path) -> Iterator[Passage]:
    if path.stat().st_size > MOST_BYTES:
        raise SonorantError(f"is over {MOST_BYTES // 10**6} MB", "Divide it.")
    recordings = {} if path.suffix.lower() in _DOCUMENTS else read_recordings(path)
    timed = any(u.end < inf for t in recordings.values() for u in t.utterances)
    if not timed and path.suffix.lower() in (*_DOCUMENTS, ".txt", ".lab"):
        yield from _gathered(_written(read_text(path)), path.suffix, "")
        return
    for name, transcript in recordings.items():
        yield from _gathered(_spoken(transcript), path.suffix, name * (len(recordings) > 1))


def _written(text: str) -> Iterator[_Word]:
    lines = text.split("\n")
    for number, (line, after) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        words = _WORD.findall(line)
        for count, word in enumerate(words, 1):
            yield _Word(word, "", None, None, number, count == len(words) and not after.strip())


def _spoken(transcript: Transcript) -> Iterator[_Word]:
    """Speaker by speaker, so that an interjection does not cut a passage."""
    for utterance in sorted(transcript.utterances, key=lambda u: (u.speaker, u.start)):
        texts, timed = _WORD.findall(utterance.text), [w for w in utterance.words if w.text]
        whole = (utterance.start, utterance.end) if utterance.end < inf else (None, None)
        if timed and len(timed) != len(texts):
            texts = [word.text[:LONGEST_WORD] for word in timed]
        for i, text in enumerate(texts):
            start, end = (timed[i].start, timed[i].end) if timed else whole
            yield _Word(text, utterance.speaker, start, end, None, i == len(texts) - 1)


def _gathered(words: Iterator[_Word], suffix: str, recording: str) -> Iterator[Passage]:
    number, count, characters, before = 0, 0, 0, _Word("")

    def passage_of(word: _Word) -> int:
        nonlocal number, count, characters, before
        paused = (word.start or 0) - (before.end or 0) > _LONGEST_PAUSE
        ended = count >= _SHORTEST and (before.last or _SENTENCE_END.search(before.text))
        ended = ended or (before.last and before.line is not None and count >= _LONGEST_HEADING)
        full = count >= _LONGEST or characters >= _MOST_CHARACTERS
        if paused or ended or full or word.speaker != before.speaker:
            number, count, characters = number + 1, 0, 0
        count, characters, before = count + 1, characters + len(word.text), word
        return number

    for _, members in groupby(words, passage_of):
        own = list(members)
        first, text = own[0], " ".join([word.text for word in own])
        yield Passage(suffix, recording, first.speaker, first.start, own[-1].end, first.line, text)
