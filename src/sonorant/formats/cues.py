"""Laying a transcript out as subtitle cues for deaf and hard-of-hearing viewers.

Each speaker's words are divided into cues and lines at the least total cost, by dynamic
programming. Then cues that are too brief to read borrow time from the pauses around them.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import ceil, inf

from sonorant.formats.cue_breaks import SENTENCE, Grammar, grammar_of, likely_language
from sonorant.formats.cue_words import shown_words
from sonorant.transcript import Mark, Transcript

LINE_LENGTH = 42
READING_SPEED = 20  # characters a second
# Times are whole milliseconds, as in the files, so that rounding cannot break a rule.
SHORTEST = 834
LONGEST = 7000
GAP = 84  # two frames of film

_LEAD = 500  # how long before its speech a cue may come, to be readable
_LAG = 1000  # and how long after, so that the cue before it is
_LINGER = 400
_PAUSE = 0.3  # seconds of quiet that make a place to break
_LONG_PAUSE = 1.2  # and that a cue should not span
_CUE_COST = 4.0
_NAME_LENGTH = 20


@dataclass(frozen=True, slots=True)
class Cue:
    start: int
    end: int
    lines: tuple[str, ...]

    @property
    def reading_time(self) -> int:
        return ceil(1000 * len(" ".join(self.lines)) / READING_SPEED)


def lay_out(transcript: Transcript) -> list[Cue]:
    """Cues in order, never overlapping. With several speakers, each change of speaker is named."""
    words: dict[str, list[Mark]] = {}
    for utterance in sorted(transcript.utterances, key=lambda utterance: utterance.start):
        if shown := shown_words(utterance, transcript.duration):
            words.setdefault(utterance.speaker, []).extend(shown)
    labels = (word.label for spoken in words.values() for word in spoken)
    grammar = grammar_of(transcript.language or likely_language(labels))
    cues: list[Cue] = []
    for speaker, turn in _turns(words, grammar):
        name = " ".join(speaker.split())[:_NAME_LENGTH].rstrip() if len(words) > 1 else ""
        if name:
            turn = [Mark(f"{name}:", turn[0].start, turn[0].start), *turn]
        cues += _divide(_unbreakable(turn, grammar, named=bool(name)), grammar)
    return _schedule(cues, transcript.duration)


def _turns(words: dict[str, list[Mark]], grammar: Grammar) -> list[tuple[str, list[Mark]]]:
    """Speakers in turn. One who is talked over keeps the screen until their phrase ends."""
    phrases = [
        (speaker, phrase) for speaker in words for phrase in _phrases(words[speaker], grammar)
    ]
    turns: list[tuple[str, list[Mark]]] = []
    for speaker, phrase in sorted(phrases, key=lambda p: p[1][0].start if len(words) > 1 else 0):
        if turns and turns[-1][0] == speaker:
            turns[-1][1].extend(phrase)
        else:
            turns.append((speaker, phrase))
    return turns


def _phrases(words: list[Mark], grammar: Grammar) -> Iterator[list[Mark]]:
    phrase = words[:1]
    for before, word in pairwise(words):
        over = (
            word.start - before.end > _PAUSE
            or word.end - phrase[0].start > LONGEST / 2000
            or grammar.break_cost(before.label, word.label) == SENTENCE
        )
        if over and not grammar.binds(before.label):
            yield phrase
            phrase = []
        phrase.append(word)
    yield phrase


def _unbreakable(words: list[Mark], grammar: Grammar, *, named: bool) -> list[Mark]:
    """Units that fit a line: articles joined to the next word, and overlong words cut."""
    units: list[Mark] = []
    for index, word in enumerate(words):
        bound = index > 0 and (grammar.binds(words[index - 1].label) or (named and index == 1))
        if bound and len(units[-1].label) + 1 + len(word.label) <= LINE_LENGTH:
            before = units.pop()
            start = max(before.start, word.start - _LONG_PAUSE)
            units.append(Mark(f"{before.label} {word.label}", start, word.end))
        elif len(word.label) > LINE_LENGTH:
            parts = textwrap.wrap(word.label, LINE_LENGTH)
            each = (word.end - word.start) / len(parts)
            for place, part in enumerate(parts):
                units.append(Mark(part, word.start + place * each, word.start + (place + 1) * each))
        else:
            units.append(word)
    return units


def _divide(units: list[Mark], grammar: Grammar) -> list[Cue]:
    """The cheapest cues, each lasting as long as its speech."""
    count = len(units)
    offsets = [0, *accumulate(len(unit.label) + 1 for unit in units)]
    # These two describe the place before each unit, and the end.
    pauses = [0.0, *(max(b.start - a.end, 0.0) for a, b in pairwise(units)), _LONG_PAUSE]
    breaks = [0.0, *(grammar.break_cost(a.label, b.label) for a, b in pairwise(units)), 0.0]
    breaks = [cost / (1 + pause / _PAUSE) for cost, pause in zip(breaks, pauses, strict=True)]

    def line_break(first: int, last: int) -> tuple[float, int]:
        if offsets[last] - offsets[first] - 1 <= LINE_LENGTH:
            return 0.0, last
        best = inf, last
        for middle in range(first + 1, last):
            top, bottom = offsets[middle] - offsets[first] - 1, offsets[last] - offsets[middle] - 1
            if top <= LINE_LENGTH and bottom <= LINE_LENGTH:
                best = min(best, (0.6 * breaks[middle] + 0.08 * abs(top - bottom), middle))
        return best

    totals = [0.0] + [inf] * count
    choices = [(0, 0)] * (count + 1)
    for last in range(1, count + 1):
        inside = 0.0
        for first in reversed(range(last)):
            length = offsets[last] - offsets[first] - 1
            spoken = units[last - 1].end - units[first].start
            if first < last - 1 and (length > 2 * LINE_LENGTH + 1 or spoken > LONGEST / 1000):
                break
            room = spoken + pauses[last] - GAP / 1000
            hurry = 30 * max(SHORTEST / 1000 - room, 0) + 3 * max(length / READING_SPEED - room, 0)
            wrapping, middle = line_break(first, last)
            total = totals[first] + _CUE_COST + breaks[last] + inside + hurry + wrapping
            if total < totals[last]:
                totals[last], choices[last] = total, (first, middle)
            inside += 3 * (breaks[first] == SENTENCE) + 20 * max(pauses[first] - _LONG_PAUSE, 0)

    cues, last = [], count
    while last:
        first, middle = choices[last]
        rows = units[first:middle], units[middle:last]
        lines = tuple(" ".join(unit.label for unit in row) for row in rows if row)
        cues.append(Cue(round(1000 * units[first].start), round(1000 * units[last - 1].end), lines))
        last = first
    return cues[::-1]


def _schedule(cues: list[Cue], duration: float | None) -> list[Cue]:
    """Give each cue its reading time: from the pause after it, else before it, else by lagging."""
    if not cues:
        return []
    needs = [max(cue.reading_time, SHORTEST) for cue in cues]
    finish = int(1000 * duration) if duration else cues[-1].end + LONGEST
    starts = [cue.start for cue in cues] + [finish + GAP]
    for index in reversed(range(len(cues))):
        in_time = starts[index + 1] - GAP - needs[index]
        starts[index] = max(min(starts[index], in_time), starts[index] - _LEAD, 0)
    for index in range(1, len(cues) + 1):
        free = starts[index - 1] + GAP
        latest = min(cues[index].start + _LAG, finish - needs[index]) if index < len(cues) else 0
        starts[index] = max(starts[index], min(free + needs[index - 1], latest), free + SHORTEST)
    scheduled = []
    for cue, need, (start, following) in zip(cues, needs, pairwise(starts), strict=True):
        end = min(max(cue.end + _LINGER, start + need), start + LONGEST, following - GAP)
        scheduled.append(Cue(start, end, cue.lines))
    return scheduled
