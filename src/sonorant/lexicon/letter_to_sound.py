"""Guesses pronunciations with a joint-sequence model (Bisani and Ney 2008).

A graphone is a letter with the phones that it stands for. An n-gram model over graphones is
estimated from an aligned dictionary, and searched for the likeliest ones that spell a new word.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from sonorant.jit import inlined, kernel
from sonorant.lexicon.dictionary import Dictionary, Pronunciation
from sonorant.lexicon.graphones import MAX_LENGTH, align_letters
from sonorant.lexicon.phones import base_phone, has_primary_stress
from sonorant.ngram.kneser_ney import estimate_from_ids
from sonorant.ngram.model import BEGIN, END, NgramModel
from sonorant.search.backoff import BackoffAutomaton
from sonorant.search.sorted_runs import first_from
from sonorant.text.tokens import is_letter, unaccented
from sonorant.types import Array, Doubles, Ints, State

ORDER = 7
MAX_NGRAMS = 1_200_000
MAX_VARIANTS = 3
_LEAST_RELATIVE_POSTERIOR = 0.2
_PATHS = 48  # kept after each letter
_BEAM = 12.0
_PATHS_SUMMED = 16
_BATCH = 256  # words


def spelling(word: str) -> str:
    """The word's letters, with each Korean syllable taken apart into its own."""
    if word.isascii():
        return word
    return re.sub("[가-힣]+", lambda match: unicodedata.normalize("NFD", match[0]), word)


class LetterToSound:
    """Words are modelled from their last letter to their first, since endings decide stress."""

    def __init__(self, ngrams: State, stresses: list[float]) -> None:
        """`ngrams` is the stored model, whose words are graphones such as "x K S", by letter.

        `stresses` are the log probabilities of no, one, and more primary stresses in a word.
        """
        self._ngrams, self._stresses = ngrams, np.array(stresses, np.float64)
        self._graphones: list[tuple[str, ...]] = []
        self._ranges: dict[str, tuple[int, int]] = {}
        for index, name in enumerate(ngrams["vocabulary"]):
            self._graphones.append(tuple(name[1:].split()) if name not in (BEGIN, END) else ())
            if name not in (BEGIN, END):
                self._ranges[name[0]] = self._ranges.get(name[0], (index,))[0], index + 1
        self.phones = frozenset(chain.from_iterable(self._graphones))

    @classmethod
    def train(
        cls, dictionary: Dictionary, *, order: int = ORDER, max_ngrams: int = MAX_NGRAMS
    ) -> Self | None:
        """None if the dictionary has nothing to learn from."""
        words = list(map(spelling, dictionary.words))
        usable = np.array(
            [bool(word) and not re.search(r"[\d<\[_.]", word) for word in words], bool
        )
        rows = dictionary.rows.take(np.flatnonzero(usable[dictionary.rows.owners]))
        if not len(rows.owners):
            return None
        spellings = [words[owner] for owner in rows.owners.tolist()]
        letters = np.frombuffer("".join(spellings).encode("utf-32-le"), np.int32)
        lengths = np.fromiter(map(len, spellings), np.int64)
        bases = np.unique([base_phone(p) for p in dictionary.phones], return_inverse=True)[1]
        runs = align_letters(letters, lengths, bases[rows.phones].astype(np.int32), rows.lengths)
        aligned = runs[lengths.cumsum() - 1] >= 0
        if not aligned.any():
            return None
        rows, lengths = rows.take(np.flatnonzero(aligned)), lengths[aligned]
        names, ids = _graphones(letters[runs >= 0], runs[runs >= 0], rows.phones, dictionary.phones)

        ends = lengths[::-1].cumsum()
        breaks = np.tile(np.array([len(names) + 1, len(names)], np.int32), len(ends))
        tokens = np.roll(np.insert(ids[::-1], np.repeat(ends, 2), breaks), 1)
        model = estimate_from_ids(tokens, [*names, BEGIN, END], order, max_ngrams=max_ngrams)

        stressed = np.array([has_primary_stress(phone) for phone in dictionary.phones], int)
        per_word = np.add.reduceat(stressed[rows.phones], rows.lengths.cumsum() - rows.lengths)
        stresses = np.bincount(np.minimum(per_word, 2), minlength=3) + 1
        return cls(model.state(), np.log(stresses / stresses.sum()).tolist())

    @cached_property
    def _automaton(self) -> BackoffAutomaton:
        return NgramModel.from_state(self._ngrams).compile()

    @cached_property
    def _traits(self) -> tuple[Array, Array, Array]:
        """Of each graphone, and lastly of none: its primary stresses; and its phones without their
        stress, as digits to append to a number, and the factor that makes room for them."""
        bases = sorted(set(map(base_phone, self.phones)))
        digits = {phone: 1 + bases.index(base_phone(phone)) for phone in self.phones}
        radix, runs = 2 * len(bases) + 1, [*self._graphones, ()]
        values = [sum(digits[p] * radix**n for n, p in enumerate(reversed(run))) for run in runs]
        return (
            np.array([sum(map(has_primary_stress, run)) for run in runs], np.int8),
            np.array([value % 2**63 for value in values]),
            np.array([pow(radix, len(run), 2**63) for run in runs]),
        )

    def guess(self, word: str) -> tuple[Pronunciation, ...]:
        """Up to three pronunciations of a normalised word; none if it is beyond guessing."""
        return self.guess_all([word])[word]

    def guess_all(self, words: Iterable[str]) -> dict[str, tuple[Pronunciation, ...]]:
        """Quicker than one at a time, since words that end alike share that part of the search."""
        backwards = {word: self._known_letters(word)[::-1] for word in words}
        ordered = sorted({own for own in backwards.values() if 0 < len(own) <= MAX_LENGTH})
        found: dict[str, tuple[Pronunciation, ...]] = {}
        for first in range(0, len(ordered), _BATCH):
            batch = ordered[first : first + _BATCH]
            found.update(zip(batch, self._pooled(*self._best_paths(batch)), strict=True))
        return {word: found.get(letters, ()) for word, letters in backwards.items()}

    def _best_paths(self, backwards: list[str]) -> tuple[Ints, Doubles]:
        """(words, paths, letters) graphones with -1 after the last, and their paths' scores."""
        lengths = np.array([len(letters) for letters in backwards], np.int32)
        longest = int(lengths.max())
        ranges = np.zeros((len(lengths), longest, 2), np.int32)
        ranges[np.arange(longest) < lengths[:, None]] = [
            self._ranges[letter] for letter in "".join(backwards)
        ]
        labels = np.full((len(lengths), _PATHS, longest), -1, np.int32)
        totals, seen = np.empty(labels.shape[:2]), np.zeros(len(self._graphones), np.int64)
        scores, paths = np.empty((longest + 1, _PATHS)), np.zeros((longest + 1, _PATHS, 3), "i4")
        _search(self._automaton, ranges, lengths, seen, scores, paths, labels, totals)
        totals += self._stresses[np.minimum(self._traits[0][labels].sum(axis=2), 2)]
        words = np.arange(len(lengths))[:, None]
        best = np.argsort(-totals, kind="stable")[:, :_PATHS_SUMMED]
        return labels[words, best], totals[words, best]

    def _pooled(self, labels: Ints, totals: Doubles) -> Iterator[tuple[Pronunciation, ...]]:
        """Paths that differ only in alignment or stress pool their probability under the best."""
        _, digits, factors = self._traits
        sounds = np.zeros(totals.shape, np.int64)  # a long word's overflows, and is then a hash
        for column in labels.transpose(2, 0, 1):
            sounds = sounds * factors[column] + digits[column]
        shares = np.exp(totals - totals[:, :1]) * (sounds != 0)
        alike = sounds[:, :, None] == sounds[:, None, :]
        masses = (alike * shares[:, None]).sum(axis=2)
        masses *= alike.argmax(axis=2) == np.arange(_PATHS_SUMMED)
        ranks = np.argsort(-masses, kind="stable")[:, :MAX_VARIANTS]
        words, runs = np.arange(len(labels))[:, None], [*self._graphones, ()]
        for paths, own in zip(labels[words, ranks], masses[words, ranks].tolist(), strict=True):
            yield tuple(
                Pronunciation((*chain(*map(runs.__getitem__, paths[n].tolist())),), mass / own[0])
                for n, mass in enumerate(own)
                if mass and mass >= _LEAST_RELATIVE_POSTERIOR * own[0]
            )

    def _known_letters(self, word: str) -> str:
        """The word in the model's alphabet, or nothing if too much of it would be lost."""
        if self._ranges.keys() >= set(word):
            return word
        letters, lost = "", 0
        for letter in spelling(word):
            if letter not in self._ranges:
                plain = unaccented(letter.casefold()).translate(_STROKES)
                lost += any(c not in self._ranges and (is_letter(c) or c.isdigit()) for c in plain)
                letter = "".join(c for c in plain if c in self._ranges)
            letters += letter
        return letters if 3 * lost <= len(letters) else ""

    def state(self) -> State:
        return {"ngrams": self._ngrams, "stresses": self._stresses.tolist()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        NgramModel.from_state(state["ngrams"])  # refuse a damaged model now, not at its first use
        if len(state["stresses"]) != 3 or not np.isfinite(state["stresses"]).all():
            raise ValueError("expected three stress weights")
        return cls(state["ngrams"], state["stresses"])


# Letters that Unicode does not take apart into a plain letter and an accent.
_STROKES = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe", "ð": "th", "þ": "th"}
)


def _graphones(
    letters: Ints, runs: Array, phones: Array, symbols: tuple[str, ...]
) -> tuple[list[str], Ints]:
    """The names of the distinct graphones, sorted by letter, and the number of each occurrence."""
    starts = runs.cumsum() - runs
    ids: Array = letters
    for k in range(runs.max()):
        codes = ids.astype(np.int64) * (len(symbols) + 1)
        codes += np.where(runs > k, phones.take(starts + k, mode="clip") + 1, 0)
        ids = np.searchsorted(np.unique(codes), codes)
    examples = np.empty(ids.max() + 1, np.int64)
    examples[ids] = np.arange(len(ids))
    names = [
        " ".join([chr(letters[i]), *(symbols[p] for p in phones[starts[i] : starts[i] + runs[i]])])
        for i in examples
    ]
    return names, ids.astype(np.int32)


@kernel
def _search(
    model: BackoffAutomaton,
    ranges: Ints,
    lengths: Ints,
    seen: Array,
    scores: Doubles,
    paths: Ints,
    labels: Ints,
    totals: Doubles,
) -> None:
    """For each word, find the best paths whose i-th label is in ranges[word, i], and write them
    backwards to `labels`, and their scores with the final weights to `totals`.

    Row i of `scores` holds the paths of i letters in descending order, and the same row of `paths`
    each one's state, last label and predecessor. Rows are kept for a word that starts alike.
    """
    scores[:] = -np.inf
    scores[0, 0], paths[0, 0, 0] = 0.0, model.start
    for word in range(len(lengths)):
        length, kept = lengths[word], 0
        shared = min(length, lengths[word - 1]) - 1 if word else 0
        while kept < shared and ranges[word, kept, 0] == ranges[word - 1, kept, 0]:
            kept += 1
        for i in range(kept, length):
            visit = (word * len(scores) + i) * _PATHS
            low, high = ranges[word, i, 0], ranges[word, i, 1]
            _extend(model, low, high, i == length - 1, seen, visit, scores, paths, i)
        for path in range(_PATHS):
            slot, totals[word, path] = path, scores[length, path]
            for i in range(length, 0, -1):
                labels[word, path, length - i] = paths[i, slot, 1]
                slot = paths[i, slot, 2]


@inlined
def _extend(
    model: BackoffAutomaton,
    low: int,
    high: int,
    is_last: bool,
    seen: Array,
    visit: int,
    scores: Doubles,
    paths: Ints,
    i: int,
) -> None:
    """Make row i + 1 from row i, with the labels from `low` up to `high`."""
    for slot in range(_PATHS):
        scores[i + 1, slot] = -np.inf
    for previous in range(_PATHS):
        visit += 1
        state, base = paths[i, previous, 0], scores[i, previous]
        while state >= 0 and base > max(scores[i + 1, _PATHS - 1], scores[i + 1, 0] - _BEAM):
            end = model.offsets[state + 1]
            arc = first_from(model.labels, model.offsets[state], end, low)
            while arc < end and model.labels[arc] < high:
                label, score = model.labels[arc], base + model.weights[arc]
                if is_last:
                    score += model.final_weights[model.targets[arc]]
                if seen[label] != visit and score > scores[i + 1, _PATHS - 1]:
                    slot = _PATHS - 1
                    while slot > 0 and scores[i + 1, slot - 1] < score:
                        scores[i + 1, slot] = scores[i + 1, slot - 1]
                        for field in range(3):
                            paths[i + 1, slot, field] = paths[i + 1, slot - 1, field]
                        slot -= 1
                    scores[i + 1, slot] = score
                    paths[i + 1, slot, 0] = model.targets[arc]
                    paths[i + 1, slot, 1] = label
                    paths[i + 1, slot, 2] = previous
                seen[label] = visit  # a longer history's arc hides a shorter one's
                arc += 1
            base += model.backoff_weights[state]
            state = model.backoff_states[state]
