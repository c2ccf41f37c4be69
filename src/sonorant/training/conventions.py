"""Learn from hand-corrected alignments where a user places each kind of boundary."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from sonorant.lexicon.phones import base_phone, manner, voiced
from sonorant.model.hmms import NOISE, PAUSE
from sonorant.model.model import Model
from sonorant.scoring.boundaries import labels_of, matched_boundaries
from sonorant.transcript import Transcript

_PRIOR = 6.0  # boundaries' worth of pull towards no shift
_LARGEST_SHIFT = 0.1  # seconds


def learn_conventions(
    model: Model, pairs: Iterable[tuple[Transcript, Transcript]]
) -> tuple[Model, int]:
    """From pairs of a corrected alignment and the model's own. Also gives the boundaries used.

    The shift between two phones is a sum of shrunken medians, from broad classes down to the
    pair itself, so that a few corrections teach the classes and many teach the phones.
    """
    assert model.refiner
    seen = [entry for corrected, ours in pairs for entry in _errors(model, corrected, ours)]
    phones = model.hmms.phones
    broad = _numbered(["pause", "noise", *(f"{manner(p)} {voiced(p)}" for p in phones)])
    narrow = _numbered(["pause ", "noise ", *map(base_phone, phones)])
    shifts = np.zeros(model.refiner.shifts.shape)
    for lefts, rights in ((broad, broad), (narrow, broad), (broad, narrow), (narrow, narrow)):
        errors = defaultdict(list)
        for left, right, error in seen:
            errors[lefts[left], rights[right]].append(error - shifts[left, right])
        table = np.zeros((max(lefts) + 1, max(rights) + 1))
        for pair, values in errors.items():
            table[pair] = median(values) * len(values) / (len(values) + _PRIOR)
        shifts += table[np.ix_(lefts, rights)]
    shifts = np.clip(model.refiner.shifts + shifts, -_LARGEST_SHIFT, _LARGEST_SHIFT)
    return replace(model, refiner=replace(model.refiner, shifts=shifts.astype("f4"))), len(seen)


def _numbered(names: Sequence[str]) -> list[int]:
    numbers: list[int] = np.unique(names, return_inverse=True)[1].tolist()
    return numbers


def _errors(
    model: Model, corrected: Transcript, ours: Transcript
) -> Iterator[tuple[int, int, float]]:
    """The units on either side of each of our boundaries, and how much later the user put it."""
    unit_ids = model.hmms.unit_ids
    phones = [phone for word in ours.words for phone in word.phones]
    ending = {phone.end: unit_ids.get(phone.label, NOISE) for phone in phones}
    starting = {phone.start: unit_ids.get(phone.label, NOISE) for phone in phones}
    by_word, by_phone = matched_boundaries(labels_of(corrected), labels_of(ours))
    for found, true in {found: true for true, found in [*by_word, *by_phone]}.items():
        yield ending.get(found, PAUSE), starting.get(found, PAUSE), true - found
