"""Stretches of text to be scored, and which of a hypothesis's belong to which of a reference's."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from math import inf

import numpy as np

from sonorant.formats.fields import joined
from sonorant.transcript import Transcript, Utterance, Word


@dataclass(frozen=True, slots=True)
class Segment:
    text: str
    speaker: str = ""
    start: float = 0.0
    end: float = inf
    middle: float | None = None  # of a timed word in a hypothesis
    channel: str = ""  # counted from "1"; empty means all of them
    markup: bool = False  # whether the text follows NIST's conventions
    scored: bool = True


def turns(transcript: Transcript) -> list[Segment]:
    """The utterances in the order spoken, cut where another's words come between."""
    if not _has_word_times(transcript):
        ordered = sorted(transcript.utterances, key=lambda utterance: utterance.start)
        return [Segment(utterance.text, utterance.speaker) for utterance in ordered]
    runs = (list(run) for _, run in groupby(_in_time(transcript), lambda pair: id(pair[0])))
    return [Segment(joined(word for _, word in run), run[0][0].speaker) for run in runs]


def timed_words(transcript: Transcript) -> list[Segment]:
    """A segment for each word if words have times, and otherwise the turns."""
    if not _has_word_times(transcript):
        return turns(transcript)
    return [
        Segment(
            word.text,
            start=word.start,
            middle=(word.start + word.end) / 2,
            channel="" if utterance.channel is None else str(utterance.channel + 1),
        )
        for utterance, word in _in_time(transcript)
    ]


def _has_word_times(transcript: Transcript) -> bool:
    return all(utterance.words or not utterance.text for utterance in transcript.utterances)


def _in_time(transcript: Transcript) -> list[tuple[Utterance, Word]]:
    pairs = ((utterance, word) for utterance in transcript.utterances for word in utterance.words)
    return sorted(pairs, key=lambda pair: pair[1].start)


def stretches(
    reference: list[Segment], hypothesis: list[Segment]
) -> Iterator[tuple[list[Segment], list[Segment]]]:
    """One recording's two sides, in the parts that are aligned on their own.

    As in sclite, timed words go to the first STM segment of their channel that ends after their
    middle, or else to the last. Anything else is aligned as a whole.
    """
    reference = sorted(reference, key=lambda segment: segment.start)
    hypothesis = sorted(hypothesis, key=lambda segment: segment.start)
    timed = reference and all(segment.end < inf for segment in reference)
    if not timed or any(word.middle is None for word in hypothesis):
        yield [segment for segment in reference if segment.scored] or [Segment("")], hypothesis
        return
    apart = {word.channel for word in hypothesis} <= {segment.channel for segment in reference}
    channels: dict[str, tuple[list[Segment], deque[Segment]]] = defaultdict(lambda: ([], deque()))
    for side, segments in enumerate((reference, hypothesis)):
        for segment in segments:
            channels[segment.channel if apart else ""][side].append(segment)
    for _, (segments, words) in sorted(channels.items()):
        for segment in segments:
            # sclite rounds this time, which places a word whose middle is exactly on it.
            end = inf if segment is segments[-1] else float(np.float32(segment.end))
            heard = []
            while words and (words[0].middle or 0.0) < end:
                heard.append(words.popleft())
            if segment.scored:
                yield [segment], heard
