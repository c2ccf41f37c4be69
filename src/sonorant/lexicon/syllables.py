"""Syllables of any pronunciation in IPA or ARPAbet: one for each vowel, with the longest onset
that the language allows."""

from collections import Counter
from collections.abc import Sequence, Set
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from sonorant.lexicon.dictionary import Dictionary
from sonorant.lexicon.lexicon import Lexicon
from sonorant.lexicon.phones import base_phone, classes_of, has_primary_stress, manner
from sonorant.text.languages import primary_language

Phones = tuple[str, ...]

UNSTRESSED, PRIMARY, SECONDARY = 0, 1, 2

_SONORITY = {
    "stop": 0, "affricate": 0, "fricative": 1, "nasal": 2, "liquid": 4, "tap": 4, "trill": 4,
    "glide": 5, "vowel": 6,
}  # fmt: skip
_LEAST_RISE = 3  # in sonority, from one consonant of an onset to the next
_FEWEST_WORDS, _SAMPLED_WORDS = 1000, 20_000  # of a dictionary, to learn onsets from
_RAREST_ONSET = 3e-4  # of the words; rarer ones come from names and loans


class Syllable(NamedTuple):
    """Indexes into a word's phones."""

    first: int
    end: int
    nucleus: int
    stress: int | None  # PRIMARY, SECONDARY or UNSTRESSED; None if the word has no marks


def syllabify(
    phones: Sequence[str], onsets: Set[Phones] | None = None, *, language: str | None = None
) -> list[Syllable]:
    """The syllables of one word, which cover all of its phones.

    `onsets` are the clusters that may start a syllable, as from `learn_onsets`. Without them,
    those of rising sonority may. Lithuanian has rules of its own.
    """
    if language and primary_language(language) == "lt":
        from sonorant.lexicon.lithuanian.syllables import syllable_starts

        return syllables_at(phones, syllable_starts(phones))
    nuclei = [i for i, phone in enumerate(phones) if is_nucleus(phone)]
    starts = [_start(phones, before + 1, nucleus, onsets) for before, nucleus in pairwise(nuclei)]
    return syllables_at(phones, starts)


def syllables_at(phones: Sequence[str], starts: Sequence[int]) -> list[Syllable]:
    """The syllables of a word that is cut before each of `starts`."""
    stresses = list(map(_stress, phones))
    plain = None if set(stresses) == {None} else UNSTRESSED
    syllables = []
    for first, end in pairwise(sorted({0, *starts, len(phones)})):
        nucleus = max(range(first, end), key=lambda i: (is_nucleus(phones[i]), _height(phones[i])))
        stress = min(filter(None, stresses[first:end]), default=plain)
        syllables.append(Syllable(first, end, nucleus, stress))
    return syllables


def learn_onsets(dictionary: Dictionary) -> frozenset[Phones] | None:
    """The clusters with which its words begin. None if it is too small to tell."""
    count = len(dictionary.rows.lengths)
    rows = dictionary.rows.take(np.arange(0, count, 1 + count // _SAMPLED_WORDS))
    if len(rows.lengths) < _FEWEST_WORDS:
        return None
    bases = [None if is_nucleus(phone) else base_phone(phone) for phone in dictionary.phones]
    spelled = [bases[phone] for phone in rows.phones.tolist()]
    words = (spelled[first:end] for first, end in pairwise([0, *rows.lengths.cumsum().tolist()]))
    counts = Counter(tuple(map(str, takewhile(bool, word))) for word in words if None in word)
    least = max(2, _RAREST_ONSET * len(rows.lengths))
    return frozenset(onset for onset, seen in counts.items() if seen >= least)


class Syllabifier:
    """Syllables by a lexicon's language's own rules, or else by its dictionary's onsets."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    @cached_property
    def onsets(self) -> frozenset[Phones] | None:
        return learn_onsets(self._lexicon.dictionary)

    def __call__(self, phones: Sequence[str]) -> list[Syllable]:
        return syllabify(phones, self.onsets, language=self._lexicon.language)


@lru_cache(1 << 14)
def is_nucleus(phone: str) -> bool:
    classes = classes_of(phone)
    is_glide = {"nonsyllabic", "monophthong"} <= classes
    return "syllabic" in classes or ("vowel" in classes and not is_glide)


@lru_cache(1 << 14)
def _stress(phone: str) -> int | None:
    if has_primary_stress(phone):
        return PRIMARY
    classes = classes_of(phone)
    if "ˌ" in phone or "stressed" in classes:
        return SECONDARY
    return UNSTRESSED if "unstressed" in classes else None


@lru_cache(1 << 14)
def _height(phone: str) -> int:
    return _SONORITY.get(manner(phone) or "", 0)


def _start(phones: Sequence[str], first: int, nucleus: int, onsets: Set[Phones] | None) -> int:
    """Where the syllable of `nucleus` starts, given the consonants from `first` up to it."""
    for i in range(first, nucleus):
        if phones[i].startswith(("ˈ", "ˌ")):  # on a consonant, the mark is the boundary
            return i
    if first < nucleus and manner(phones[first]) == "vowel":
        first += 1  # the second half of a diphthong
    clusters = ((i, tuple(map(base_phone, phones[i:nucleus]))) for i in range(first, nucleus))
    return next((i for i, cluster in clusters if _is_onset(cluster, onsets)), nucleus)


def _is_onset(cluster: Phones, onsets: Set[Phones] | None) -> bool:
    if onsets is not None and cluster in onsets:
        return True
    return (onsets is None or len(cluster) == 1) and _rises(cluster)


@lru_cache(1 << 14)
def _rises(cluster: Phones) -> bool:
    if len(cluster) == 1:
        return not {"velar", "nasal"} <= classes_of(cluster[0])
    if {"sibilant", "fricative", "voiceless"} <= classes_of(cluster[0]) and (
        manner(cluster[1]) == "stop"
    ):
        cluster = cluster[1:]  # st, spr: the sibilant stands outside the slope
    return all(
        _height(b) - _height(a) >= _LEAST_RISE
        and not ({"coronal", "stop"} <= classes_of(a) and "lateral" in classes_of(b))
        for a, b in pairwise(cluster)
    )
