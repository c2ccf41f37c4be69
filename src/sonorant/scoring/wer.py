"""Word error figures from aligned utterances."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sonorant.scoring.edits import Edit

_RESAMPLES = 2000
_CONFUSIONS = 20


@dataclass(frozen=True)
class Counts:
    wer: float | None  # in percent; None where the reference has no words
    words: int
    correct: int
    substitutions: int
    deletions: int
    insertions: int
    utterances: int
    wrong_utterances: int

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions


@dataclass(frozen=True)
class Alignment:
    name: str
    speaker: str
    edits: list[Edit]


@dataclass(frozen=True)
class Confusion:
    """An empty reference is an insertion, and an empty hypothesis a deletion."""

    reference: str
    hypothesis: str
    count: int


@dataclass(frozen=True)
class WordErrors(Counts):
    interval: tuple[float, float] | None  # 95%, from resampling the utterances
    speakers: dict[str, Counts]
    confusions: list[Confusion]  # the most frequent first
    missing: list[str]  # references that had no hypothesis, and count as deleted
    unpaired: list[str]  # hypotheses that had no reference, and are not scored
    alignments: list[Alignment]


def word_errors(
    alignments: list[Alignment], *, missing: list[str], unpaired: list[str], seed: int = 0
) -> WordErrors:
    tallies: list[Counter[str]] = [
        Counter(edit.kind for edit in alignment.edits) for alignment in alignments
    ]
    each = [_counts([tally]) for tally in tallies]
    by_speaker = defaultdict(list)
    for alignment, tally in zip(alignments, tallies, strict=True):
        by_speaker[alignment.speaker].append(tally)
    mistakes = Counter(e[1:] for a in alignments for e in a.edits if e.kind != "correct")
    return WordErrors(
        **vars(_counts(tallies)),
        interval=_bootstrap(each, seed),
        speakers={speaker: _counts(by_speaker[speaker]) for speaker in sorted(by_speaker)},
        confusions=[Confusion(*pair, n) for pair, n in mistakes.most_common(_CONFUSIONS)],
        missing=missing,
        unpaired=unpaired,
        alignments=alignments,
    )


def _counts(tallies: Iterable[Counter[str]]) -> Counts:
    kinds = ("correct", "substitution", "deletion", "insertion")
    rows = [[tally[kind] for kind in kinds] for tally in tallies]
    correct, substituted, deleted, inserted = (sum(row[n] for row in rows) for n in range(4))
    words = correct + substituted + deleted
    wer = 100 * (substituted + deleted + inserted) / words if words else None
    wrong = sum(any(row[1:]) for row in rows)
    return Counts(wer, words, correct, substituted, deleted, inserted, len(rows), wrong)


def _bootstrap(utterances: Sequence[Counts], seed: int) -> tuple[float, float] | None:
    """The percentile interval of Bisani and Ney (2004)."""
    if len(utterances) < 2:
        return None
    # Drawing how often each distinct (errors, words) occurs is the same as drawing utterances.
    kinds, sizes = np.unique([(u.errors, u.words) for u in utterances], axis=0, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(sizes.sum(), sizes / sizes.sum(), _RESAMPLES)
    errors, words = (draws @ kinds).T
    low, high = np.percentile(100 * errors / np.maximum(words, 1), [2.5, 97.5])
    return float(low), float(high)
