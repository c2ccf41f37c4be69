"""Speaker-attributed word error: each speaker's words in order, against their counterpart's.

With speakers paired for the fewest errors, this is the cpWER of CHiME-6 and MeetEval.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from sonorant.scoring.der import activity, pair_speakers
from sonorant.scoring.network import Splitter
from sonorant.transcript import Mark, Transcript, Utterance
from sonorant.types import Array, Bools

_ROWS = {"replace": 1, "delete": 2, "insert": 3}


@dataclass(frozen=True)
class WordCounts:
    wer: float | None  # in percent; None where the reference has no words
    words: int
    substitutions: int
    deletions: int
    insertions: int

    @classmethod
    def of(cls, counts: Array) -> "WordCounts":
        words, *errors = counts.tolist()
        return cls(100 * sum(errors) / words if words else None, words, *errors)


@dataclass(frozen=True)
class SpeakerWordErrors(WordCounts):
    overlap: WordCounts  # of the words whose middles lie where two people or more speak
    recordings: dict[str, WordCounts]
    missing: list[str]  # references that had no hypothesis, and count as deleted
    unpaired: list[str]


def speaker_word_counts(
    reference: Transcript, hypothesis: Transcript, split: Splitter, *, by_name: bool = False
) -> Array:
    """Words, substitutions, deletions and insertions: a row for all, and one for overlap alone."""
    said, heard = _streams(reference, split), _streams(hypothesis, split)
    ours, theirs = ([[word for word, _ in own] for own in side.values()] for side in (said, heard))
    saved = [[len(a) + len(b) - Levenshtein.distance(a, b) for b in theirs] for a in ours]
    worth = np.reshape(saved, (len(ours), len(theirs)))
    partners = dict(pair_speakers(list(said), list(heard), worth, by_name=by_name))
    others = list(heard.values())
    pairs = [
        (own, others[partners[n]] if n in partners else []) for n, own in enumerate(said.values())
    ]
    pairs += [([], own) for n, own in enumerate(others) if n not in partners.values()]

    times: list[list[float]] = [[], [], [], []]
    for true, found in pairs:
        times[0] += (time for _, time in true)
        for edit in Levenshtein.editops([w for w, _ in true], [w for w, _ in found]):
            word = found[edit.dest_pos] if edit.tag == "insert" else true[edit.src_pos]
            times[_ROWS[edit.tag]].append(word[1])
    return np.array([[len(t) for t in times], [_overlapped(reference, t).sum() for t in times]])


def _streams(transcript: Transcript, split: Splitter) -> dict[str, list[tuple[str, float]]]:
    streams: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for utterance in sorted(transcript.utterances, key=lambda utterance: utterance.start):
        streams[utterance.speaker] += _timed(utterance, split)
    return streams


def _timed(utterance: Utterance, split: Splitter) -> Iterator[tuple[str, float]]:
    """Each word and its middle. Words without times share the utterance by their letters."""
    for part in utterance.words or [utterance]:
        words = split(part.text)
        letters = np.array([len(word) for word in words])
        shares = (np.cumsum(letters) - letters / 2) / max(letters.sum(), 1)
        yield from zip(words, (part.start + shares * (part.end - part.start)).tolist(), strict=True)


def _overlapped(reference: Transcript, moments: list[float]) -> Bools:
    turns = [Mark(u.speaker, u.start, u.end) for u in reference.utterances if u.end < np.inf]
    times = np.unique([(turn.start, turn.end) for turn in turns])
    crowded = np.pad(activity(turns, times)[1].sum(axis=0) > 1, 1)
    return crowded[np.searchsorted(times, moments, side="right")]
