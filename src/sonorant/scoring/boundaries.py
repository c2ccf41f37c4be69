"""How far word and phone boundaries lie from a reference's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sonorant.formats.tier_names import role_of
from sonorant.scoring.runs import shared_runs
from sonorant.transcript import Mark, Status, Transcript

_PAUSES = {"", "sil", "sp", "<eps>"}
_PUNCTUATION = '.,;:!?"'
_STRESS = "012"
_ROUNDING = 1e-6  # ms: an error of exactly 10 ms counts as within 10 ms

Pair = tuple[float, float]


class Labels(NamedTuple):
    """One recording's words and phones, of all speakers."""

    words: Sequence[Mark] = ()
    phones: Sequence[Mark] = ()


@dataclass(frozen=True)
class Deviations:
    """Absolute errors, to one decimal place. They are None where no boundary was scored."""

    mean_ms: float | None = None
    median_ms: float | None = None
    within_10_percent: float | None = None  # of the scored boundaries, within 10 ms
    within_25_percent: float | None = None
    within_50_percent: float | None = None
    scored_percent: float = 0.0  # of the reference's boundaries


@dataclass(frozen=True)
class BoundaryErrors:
    words: Deviations
    phones: Deviations
    missing: list[str]  # references that had no hypothesis, and lower the share scored
    unpaired: list[str]  # hypotheses that had no reference


def labels_of(transcript: Transcript) -> Labels:
    """Also from tiers that were not read as an alignment, such as phones with no words."""

    def in_tiers(kind: str) -> list[Mark]:
        tiers = [t for t in transcript.tiers if not t.points]
        tiers = [t for t in tiers if t.name.endswith(kind) or role_of(t)[1] == kind]
        return [Mark(m.label.strip(), m.start, m.end) for tier in tiers for m in tier.marks]

    spoken = [word for word in transcript.words if word.status != Status.NOT_SPOKEN]
    words = [Mark(word.text, word.start, word.end) for word in spoken]
    phones = [Mark(p.label, p.start, p.end) for word in spoken for p in word.phones]
    return Labels(words or in_tiers("words"), phones or in_tiers("phones"))


def matched_boundaries(reference: Labels, hypothesis: Labels) -> tuple[list[Pair], list[Pair]]:
    """The (true, found) times of the words' and of the phones' boundaries that both sides share.

    A word counts with both its ends. A phone counts with its start, if the phone before it also
    has the same label on both sides: only then do both mean the same boundary.
    """
    words = _runs(_spoken(reference.words, _PUNCTUATION), _spoken(hypothesis.words, _PUNCTUATION))
    phones = _runs(_spoken(reference.phones, _STRESS), _spoken(hypothesis.phones, _STRESS))
    return (
        [edge for run in words for a, b in run for edge in ((a.start, b.start), (a.end, b.end))],
        [(a.start, b.start) for run in phones for a, b in run[1:]],
    )


def deviations(pairs: Iterable[tuple[Labels, Labels]]) -> tuple[Deviations, Deviations]:
    """The figures for words and for phones, over (reference, hypothesis) pairs."""
    word_errors, phone_errors = [], []
    word_boundaries = phone_boundaries = 0
    for reference, hypothesis in pairs:
        words, phones = matched_boundaries(reference, hypothesis)
        word_errors += [found - true for true, found in words]
        phone_errors += [found - true for true, found in phones]
        word_boundaries += 2 * len(_spoken(reference.words, _PUNCTUATION))
        phone_boundaries += len(_spoken(reference.phones, _STRESS)[1:])
    return _summary(word_errors, word_boundaries), _summary(phone_errors, phone_boundaries)


def _spoken(marks: Sequence[Mark], ignored: str) -> list[Mark]:
    bare = (Mark(mark.label.lower().strip(ignored), mark.start, mark.end) for mark in marks)
    spoken = (mark for mark in bare if mark.label not in _PAUSES)
    return sorted(spoken, key=lambda mark: (mark.start, mark.end, mark.label))


def _runs(true: list[Mark], found: list[Mark]) -> list[list[tuple[Mark, Mark]]]:
    runs = shared_runs([mark.label for mark in true], [mark.label for mark in found])
    return [[(true[a + n], found[b + n]) for n in range(size)] for a, b, size in runs]


def _summary(errors: list[float], boundaries: int) -> Deviations:
    if not errors:
        return Deviations()
    ms = 1000 * np.abs(errors)
    within = [100 * np.sum(ms <= limit + _ROUNDING) / len(ms) for limit in (10, 25, 50)]
    figures = [ms.mean(), np.median(ms), *within, 100 * len(ms) / boundaries]
    return Deviations(*(round(float(figure), 1) for figure in figures))
