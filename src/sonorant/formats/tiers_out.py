"""Lays a transcript out as tiers, for TextGrid and ELAN files."""

from collections.abc import Iterable, Iterator
from itertools import count, groupby
from math import inf
from operator import itemgetter
from typing import NamedTuple

from sonorant.formats.fields import end_of, spoken_words
from sonorant.formats.tier_names import UTTERANCES, Role, role_of, tier_name
from sonorant.transcript import Phone, Status, Transcript, Utterance, Word

_SLIGHT_OVERLAP = 0.05  # seconds that are trimmed off a word, rather than given another tier
_SHORTEST = 0.001

# Start, end, label, and the word or phone behind it.
Entry = tuple[float, float, str, Word | Phone | None]


class Row(NamedTuple):
    """A tier whose entries are in order, inside the file, and neither empty nor overlapping."""

    name: str
    entries: list[Entry]
    points: bool = False


def to_rows(transcript: Transcript, *, digits: int) -> tuple[list[Row], float]:
    """The user's tiers and then the speakers', and the file's end.

    Our times are rounded to `digits` decimals; the user's are left alone.
    """
    ours = [row for speaker in _speakers(transcript) for row in _rows(transcript, *speaker)]
    theirs = [
        Row(tier.name, [(m.start, m.end, m.label, None) for m in tier.marks], tier.points)
        for tier in transcript.tiers
    ]
    if transcript.duration:  # a user's tier may outlast the audio, and is not cut for that
        end = max([transcript.duration, *(e[1] for row in theirs for e in row.entries)])
    else:
        end = max([_SHORTEST, *(e[1] for row in theirs + ours for e in row.entries)])
    unplaced = {row.name: tidy(row, end, digits) for row in ours}
    reserved = set(unplaced)
    rows = []
    for tier, row in zip(transcript.tiers, theirs, strict=True):
        if not row.entries and row.name in unplaced and role_of(tier)[1]:
            rows.append(unplaced.pop(row.name))
            continue
        name = next(name for name in _other_names(row.name) if name not in reserved)
        reserved.add(name)
        rows.append(tidy(row._replace(name=name), end, None))
    return rows + list(unplaced.values()), end


def _other_names(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name} ({number})" for number in count(2))


def _speakers(transcript: Transcript) -> Iterator[tuple[str, str, list[Utterance]]]:
    """Name, tier prefix and utterances, in the order of the user's tiers."""
    spoken: dict[str, list[Utterance]] = {}
    for utterance in transcript.utterances:
        spoken.setdefault(utterance.speaker, []).append(utterance)
    places = {tier.name: index for index, tier in enumerate(transcript.tiers)}
    for speaker in sorted(spoken, key=lambda name: places.get(name, inf)) or [""]:
        for number, lane in enumerate(_lanes(spoken.get(speaker, [])), 1):
            if number == 1:
                yield speaker, speaker if len(spoken) > 1 else "", lane
            else:
                name = f"{speaker or 'speaker'} ({number})"
                yield name, name, lane


def _lanes(utterances: list[Utterance]) -> list[list[Utterance]]:
    """One speaker's utterances, parted where they are spoken at the same time."""

    def extent(utterance: Utterance) -> tuple[float, float]:
        words = spoken_words(utterance)
        return (words[0].start, words[-1].end) if words else (utterance.start, -inf)

    lanes: list[list[Utterance]] = [[]]
    ends = [-inf]
    for (start, end), utterance in sorted(((extent(u), u) for u in utterances), key=itemgetter(0)):
        free = (
            at for at, busy in enumerate(ends) if end == -inf or busy <= start + _SLIGHT_OVERLAP
        )
        if (at := next(free, len(lanes))) == len(lanes):
            lanes.append([])
            ends.append(end)
        lanes[at].append(utterance)
        ends[at] = max(ends[at], end)
    return lanes


def _rows(
    transcript: Transcript, speaker: str, prefix: str, utterances: list[Utterance]
) -> Iterator[Row]:
    if wordless := {u.text for u in utterances if u.text and not u.words}:
        wordless -= {" ".join(m.label.split()) for tier in transcript.tiers for m in tier.marks}
    if wordless:
        turns: list[Entry] = [(u.start, end_of(u, transcript), u.text, None) for u in utterances]
        yield Row(speaker or UTTERANCES, turns)
    words = [word for utterance in utterances for word in spoken_words(utterance)]
    yield Row(tier_name(prefix, Role.WORDS), [(w.start, w.end, w.text, w) for w in words])
    phones: list[Entry] = [
        (p.start, p.end, p.label, p) for u in utterances for word in u.words for p in word.phones
    ]
    yield Row(tier_name(prefix, Role.PHONES), phones)
    unsaid: list[Entry] = []
    unwritten: list[Entry] = []
    for utterance in utterances:
        for word in utterance.words:
            if word.status is Status.NOT_SPOKEN:
                # At the very end of its utterance, it would be read back as part of the next.
                time = max(min(word.start, utterance.end - _SHORTEST), 0.0)
                unsaid.append((time, time, word.text, None))
            elif word.status is Status.UNTRANSCRIBED:
                unwritten.append((word.start, word.end, "speech", None))
    if unsaid:
        yield Row(tier_name(prefix, Role.NOT_SPOKEN), unsaid, points=True)
    if unwritten:
        yield Row(tier_name(prefix, Role.UNTRANSCRIBED), unwritten)


def tidy(row: Row, end: float, digits: int | None) -> Row:
    """The row made legal, with no label lost."""
    entries = row.entries
    if digits is not None:
        scale = 10.0**digits
        entries = [
            ((a * scale + 0.5) // 1 / scale, (b * scale + 0.5) // 1 / scale, label, item)
            for a, b, label, item in entries
        ]
    entries = sorted(entries, key=itemgetter(0))
    return row._replace(entries=_points(entries, end) if row.points else _intervals(entries, end))


def _points(entries: Iterable[Entry], end: float) -> list[Entry]:
    together = groupby(entries, key=lambda entry: min(max(entry[0], 0.0), end))
    return [(time, time, " ".join(entry[2] for entry in same), None) for time, same in together]


def _intervals(entries: list[Entry], end: float) -> list[Entry]:
    """Each interval ends by the next one's start; those left with no length are given a little."""
    step = min(_SHORTEST, end / (len(entries) + 1))
    result = []
    limit = end
    for index in range(len(entries) - 1, -1, -1):
        start, stop, label, item = entries[index]
        if stop > limit or (limit == end and end - stop < 1e-6):
            stop = limit
        if start < index * step or stop <= start:
            start = round(max(min(start, limit - step), index * step), 9)
            stop = min(max(stop, round(start + step, 9)), limit)
        result.append((start, stop, label, item))
        limit = start
    return result[::-1]
