"""Diarization error: who spoke when, against a reference, as NIST md-eval counts it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sonorant.formats.fields import token
from sonorant.transcript import Mark
from sonorant.types import Array, Bools, Doubles

Span = tuple[float, float]


@dataclass(frozen=True)
class Times:
    """In seconds of one speaker, so that two who speak at once count twice."""

    der: float | None  # in percent; None where nobody speaks
    speech: float
    missed: float
    false_alarm: float
    confusion: float

    @classmethod
    def of(cls, seconds: Doubles) -> "Times":
        speech, *errors = seconds.tolist()
        return cls(100 * sum(errors) / speech if speech else None, speech, *errors)


@dataclass(frozen=True)
class DiarizationErrors(Times):
    overlap: Times  # where the reference has two speakers or more
    recordings: dict[str, Times]
    missing: list[str]  # references that had no hypothesis, and count as missed
    unpaired: list[str]


def diarization_seconds(
    reference: Sequence[Mark],
    hypothesis: Sequence[Mark],
    *,
    collar: float,
    scored: Sequence[Span] | None = None,
    by_name: bool = False,
) -> Doubles:
    """Speech, missed, false alarm and confusion: a row for all, and one for overlap alone.

    Marks are labelled with speakers. By default, the reference's first to last turn is `scored`.
    """
    edges = [time for mark in reference for time in (mark.start, mark.end)]
    if scored is None:
        scored = [(min(edges), max(edges))] if edges else []
    collars = [(time - collar, time + collar) for time in edges]
    spans = [*scored, *collars, *((m.start, m.end) for m in (*reference, *hypothesis))]
    times = np.unique(spans)
    lengths = np.diff(times) * covered(scored, times)
    true_names, true = activity(reference, times)
    found_names, found = activity(hypothesis, times)
    # As in md-eval, speakers are paired before the collars are taken out.
    pairs = pair_speakers(true_names, found_names, (true * lengths) @ found.T, by_name=by_name)
    right = sum((true[a] & found[b] for a, b in pairs), np.zeros(len(lengths), int))
    said, heard = true.sum(axis=0), found.sum(axis=0)
    both = np.minimum(said, heard)
    lengths *= ~covered(collars, times)
    counts = np.array([said, said - both, heard - both, both - right])
    return np.array([counts @ lengths, counts @ (lengths * (said > 1))])


def pair_speakers(
    ours: Sequence[str], theirs: Sequence[str], worth: Array, *, by_name: bool
) -> list[tuple[int, int]]:
    """The indices of the pairs, one to one, with the most `worth` in all; or of equal names."""
    if by_name:
        places = {token(name): n for n, name in enumerate(theirs)}
        return [(n, places[token(name)]) for n, name in enumerate(ours) if token(name) in places]
    from scipy.optimize import linear_sum_assignment

    return list(zip(*linear_sum_assignment(worth, maximize=True), strict=True))


def covered(spans: Sequence[Span], times: Doubles) -> Bools:
    """For each interval between `times`, which include the spans' edges."""
    changes = np.zeros(len(times), int)
    np.add.at(changes, np.searchsorted(times, np.reshape(spans, (-1, 2))), [[1, -1]])
    return np.cumsum(changes)[:-1] > 0


def activity(marks: Iterable[Mark], times: Doubles) -> tuple[list[str], Bools]:
    """The speakers, and whether each speaks in each interval between `times`."""
    spans = defaultdict(list)
    for mark in marks:
        spans[mark.label].append((mark.start, mark.end))
    rows = np.array([covered(own, times) for own in spans.values()], bool)
    return list(spans), rows.reshape(len(spans), max(len(times) - 1, 0))
