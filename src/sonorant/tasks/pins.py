"""Keep the boundaries that a user has pinned with points on a tier named `pins`."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from sonorant.errors import SonorantError
from sonorant.lexicon.lexicon import Lexicon
from sonorant.tasks.utterances import Span
from sonorant.transcript import Status, Transcript, Utterance, Word

_TIER = "pins"
_FARTHEST = 0.25  # seconds from a pin to its boundary
_SAME_TIME = 1e-4
_SHORTEST_PHONE = 0.005
_END = -1


class Pin(NamedTuple):
    time: float
    token: int
    edge: int  # which phone of the token starts there, or _END


def find_pins(transcript: Transcript, lexicon: Lexicon) -> dict[int, list[Pin]]:
    """By utterance. Each point pins the nearest word or phone boundary to its own time."""
    tiers = [tier for tier in transcript.tiers if tier.points and tier.name.lower() == _TIER]
    times = sorted({mark.start for tier in tiers for mark in tier.marks})
    pins: dict[int, list[Pin]] = {}
    if not times:
        return pins
    utterances = enumerate(transcript.utterances)
    edges = sorted((edge, index) for index, own in utterances for edge in _edges(own, lexicon))
    places = [edge.time for edge, _ in edges]
    for time in times:
        close = edges[
            bisect_right(places, time - _FARTHEST) : bisect_right(places, time + _FARTHEST)
        ]
        if not close:
            raise SonorantError(
                f"the pin at {time:.3f} s is near no word or phone boundary",
                "Move the boundary to the pin, or remove the pin.",
            )
        nearest = min(abs(edge.time - time) for edge, _ in close)
        for edge, utterance in close:
            if abs(edge.time - time) < nearest + _SAME_TIME:
                pins.setdefault(utterance, []).append(edge._replace(time=time))
    return pins


def divided(span: Span, pins: Sequence[Pin]) -> list[Span]:
    """Cut at the pins between words, so that the search must respect them."""
    inner = {
        (pin.time, pin.token + (pin.edge == _END))
        for pin in pins
        if pin.edge in (0, _END) and span.start < pin.time < span.end
    }
    cuts = [(span.start, 0), *sorted(inner), (span.end, len(span.tokens))]
    firsts = accumulate((token for _, token in cuts), max)
    return [
        Span(start, end, span.tokens[first:last])
        for ((start, _), first), ((end, _), last) in pairwise(zip(cuts, firsts, strict=True))
        if first < last
    ]


def with_pins(words: Sequence[Word], pins: Sequence[Pin]) -> list[Word]:
    """Move the pinned boundaries, and push their neighbours aside where they must."""
    extra = [word for word in words if word.status == Status.UNTRANSCRIBED]
    words = [word for word in words if word.status != Status.UNTRANSCRIBED]
    edges = [[w.start, *(p.end for p in w.phones[:-1]), w.end] for w in words]
    firsts = [0, *accumulate(map(len, edges))]
    times = [time for own in edges for time in own]
    gaps = [
        _SHORTEST_PHONE if k and word.status != Status.NOT_SPOKEN else 0.0
        for word, own in zip(words, edges, strict=True)
        for k in range(len(own))
    ]
    fixed = set()
    for time, token, edge in pins:
        if token < len(words) and max(edge, 0) < len(words[token].phones):
            place = firsts[token + 1] - 1 if edge == _END else firsts[token] + edge
            times[place] = time
            fixed.add(place)
    for i in range(1, len(times)):
        if i not in fixed:
            times[i] = max(times[i], times[i - 1] + gaps[i])
    for i in reversed(range(len(times) - 1)):
        if i not in fixed:
            times[i] = max(min(times[i], times[i + 1] - gaps[i + 1]), 0.0)
    moved = [_retimed(w, times[a:b]) for w, (a, b) in zip(words, pairwise(firsts), strict=True)]
    for word in extra:  # it keeps what the words have left of it
        place = bisect_right(moved, word.start, key=lambda word: word.start)
        start = max(word.start, moved[place - 1].end) if place else word.start
        end = min(word.end, moved[place].start) if place < len(moved) else word.end
        if end - start >= _SHORTEST_PHONE:
            moved.insert(place, replace(word, start=start, end=end))
    return moved


def _retimed(word: Word, times: list[float]) -> Word:
    spans = zip(word.phones, pairwise(times), strict=False)
    phones = tuple(replace(phone, start=start, end=end) for phone, (start, end) in spans)
    return replace(word, start=times[0], end=times[-1], phones=phones)


def _edges(utterance: Utterance, lexicon: Lexicon) -> Iterator[Pin]:
    token = 0
    for word in utterance.words:
        count = len(lexicon.tokenise(word.text))
        if count and word.start < word.end:
            yield Pin(word.start, token, 0)
            if count == 1:
                yield from (Pin(p.start, token, k) for k, p in enumerate(word.phones[1:], 1))
            yield Pin(word.end, token + count - 1, _END)
        token += count
