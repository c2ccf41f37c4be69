"""NIST's line formats: STM (utterances), CTM (words) and RTTM (who spoke when)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sonorant.errors import SonorantError
from sonorant.formats.fields import confidence, end_of, joined, lasting, span, spoken_words, token
from sonorant.transcript import Transcript, Utterance, Word

UNSCORED = "ignore_time_segment_in_scoring"
_NO_SPEAKER = "unknown"
_SUBSET_LABEL = re.compile(r"<[^<>]*>")
_ALTERNATIVES = re.compile(r"(?<!\S)\{ ([^{}/]*+)/[^{}]*+\}")  # { um / uh / @ }; @ is no word
_SHIFTED_TIMES = re.compile(r"\d+ \d+\.\d+ \d+\.\d+")
_NO_WORDS = "<eps>", "<sil>", "<s>", "</s>"


class StmLine(NamedTuple):
    recording: str
    channel: str
    speaker: str
    start: float
    end: float
    text: str


def nist_lines(text: str, fields: str) -> Iterator[tuple[int, list[str]]]:
    """The number and fields of each line but comments. `fields` names those that it must have."""
    for number, line in enumerate(text.split("\n"), 1):
        if (found := line.split()) and not found[0].startswith(";;"):
            if len(found) < len(fields.split()):
                raise SonorantError(f"line {number} is too short", f"Give: {fields}.")
            yield number, found


def stm_lines(text: str) -> Iterator[StmLine]:
    for number, fields in nist_lines(text, "recording channel speaker start end"):
        name, channel, speaker, start, end, *words = fields
        if _SHIFTED_TIMES.fullmatch(" ".join(fields[3:6])) and float(end) <= float(words[0]):
            cause = f"line {number} seems to have a space in the name {speaker[:40]} {start[:40]}"
            raise SonorantError(cause, "Join its parts with _.")
        said = " ".join(words[1:] if words and _SUBSET_LABEL.fullmatch(words[0]) else words)
        yield StmLine(name, channel, speaker, *span(start, end, number), said)


def _with_channels(lines: list[tuple[str, Utterance]]) -> Transcript:
    """Channels are named A, B or 1, 2 or 0, 1. Only the first, throughout, says nothing."""
    names = {name.upper() for name, _ in lines}
    numbers = {name: ord(name) - ord("A") for name in names if re.fullmatch("[A-H]", name)}
    numbers |= {n: int(n) - ("0" not in names) for n in names if re.fullmatch(r"0|[1-9]\d?", n)}
    if not any(numbers.values()):
        numbers = {}
    utterances = (replace(u, channel=numbers.get(name.upper())) for name, u in lines)
    return Transcript(tuple(sorted(utterances, key=lambda utterance: utterance.start)))


def parse_stm(text: str) -> dict[str, Transcript]:
    """Of alternative readings, the first is taken."""
    recordings: dict[str, list[tuple[str, Utterance]]] = defaultdict(list)
    for name, channel, speaker, start, end, said in stm_lines(text):
        lines = recordings[name]
        if "{" in said:
            said = " ".join(_ALTERNATIVES.sub(lambda m: m[1].replace("@", ""), said).split())
        if said and said.lower() != UNSCORED:
            speaker = "" if speaker == _NO_SPEAKER else speaker
            lines.append((channel, Utterance(said, start, end, speaker)))
    return {name: _with_channels(lines) for name, lines in recordings.items()}


def parse_ctm(text: str) -> dict[str, Transcript]:
    """An utterance for each channel. Of alternative readings, the first is taken."""
    recordings: dict[str, dict[str, list[Word]]] = defaultdict(lambda: defaultdict(list))
    skipping = False
    for number, fields in nist_lines(text, "recording channel start duration word"):
        name, channel, start, duration, word, *rest = fields
        if start == "*":
            skipping = word.upper() == "<ALT>"
        elif not skipping and word.lower() not in _NO_WORDS:
            sure = confidence(rest[0]) if rest else None
            recordings[name][channel].append(Word(word, *lasting(start, duration, number), sure))

    def utterance(words: list[Word]) -> Utterance:
        words.sort(key=lambda word: word.start)
        return Utterance(joined(words), words=tuple(words))

    return {
        name: _with_channels([(channel, utterance(words)) for channel, words in channels.items()])
        for name, channels in recordings.items()
    }


def _source(name: str, utterance: Utterance) -> str:
    return f"{token(name).lstrip(';') or 'audio'} {(utterance.channel or 0) + 1}"


def render_stm(transcript: Transcript, name: str) -> str:
    lines = []
    for u in sorted(transcript.utterances, key=lambda u: (u.channel or 0, u.start)):
        label = ["<>"] if u.text.lstrip().startswith("<") else []  # or the word is taken for one
        head = f"{_source(name, u)} {token(u.speaker) or _NO_SPEAKER}"
        times = f"{u.start:.3f} {end_of(u, transcript):.3f}"
        lines.append(" ".join([head, times, *label, *u.text.split()]) + "\n")
    return "".join(lines)


def render_ctm(transcript: Transcript, name: str) -> str:
    words = [(u, word) for u in transcript.utterances for word in spoken_words(u)]
    words.sort(key=lambda pair: (pair[0].channel or 0, pair[1].start))
    return "".join(
        f"{_source(name, u)} {_start_and_length(word.start, word.end)} {token(word.text)}"
        + ("\n" if word.confidence is None else f" {word.confidence:.3f}\n")
        for u, word in words
    )


def render_rttm(transcript: Transcript, name: str) -> str:
    turns = []
    for u in transcript.utterances:
        heard = [word for word in u.words if word.end > word.start]
        if heard:
            turns.append((heard[0].start, heard[-1].end, u))
        elif not u.words:
            turns.append((u.start, end_of(u, transcript), u))
    return "".join(
        f"SPEAKER {_source(name, u)} {_start_and_length(start, end)} <NA> <NA> "
        f"{token(u.speaker) or _NO_SPEAKER} <NA> <NA>\n"
        for start, end, u in sorted(turns, key=lambda turn: turn[0])
    )


def _start_and_length(start: float, end: float) -> str:
    return f"{start:.3f} {round(end, 3) - round(start, 3):.3f}"
