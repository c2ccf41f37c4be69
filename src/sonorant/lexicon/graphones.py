"""Aligns spellings with pronunciations, each letter with a run of phones, by EM."""

import numpy as np

from sonorant.jit import kernel
from sonorant.types import Array, Doubles, Ints

MAX_LENGTH = 64  # of a word, in letters and in phones

_ITERATIONS = 8
_SAMPLE = 20_000  # words that EM learns from; more do not change the alignments
_TABLE_MASK = (1 << 20) - 1  # pairs of a letter and phones are hashed, since few of them occur
_MULTIPLIER = 40_503
_UNSEEN = 1e-4  # the count of a pair that EM never met


def align_letters(letters: Ints, letter_counts: Array, phones: Ints, phone_counts: Array) -> Array:
    """How many phones each letter stands for; -1 throughout a word that cannot be aligned.

    The words' letters, and their phones, are given end to end with the count for each word.
    """
    # Two phones for a letter suit an alphabet; a syllabary or Chinese needs more.
    longest = int(np.clip(np.ceil(np.quantile(phone_counts / letter_counts, 0.9)), 2, 6))
    fits = (phone_counts <= longest * letter_counts) & (
        np.maximum(letter_counts, phone_counts) <= MAX_LENGTH
    )
    ends = np.cumsum(letter_counts), np.cumsum(phone_counts)
    spans = np.stack([ends[0] - letter_counts, letter_counts, ends[1] - phone_counts, phone_counts])
    spans = np.ascontiguousarray(spans.T[fits], np.int64)
    sample = spans[:: 1 + len(spans) // _SAMPLE].copy()

    runs = np.full(len(letters), -1, np.int8)
    lattice = np.empty((2, MAX_LENGTH + 1, MAX_LENGTH + 1))
    pairs = np.empty((MAX_LENGTH, MAX_LENGTH + 1, longest + 1), np.int64)
    prior = np.full(longest + 1, 0.2)  # in favour of one phone for one letter
    prior[1] = 1
    table = np.ones(_TABLE_MASK + 1)
    for iteration in range(_ITERATIONS + 1):
        last = iteration == _ITERATIONS
        counts = np.full_like(table, _UNSEEN)
        words = spans if last else sample
        _align(letters, phones, words, table, prior, last, lattice, pairs, counts, runs)
        table = counts / counts.max()
    return runs


@kernel
def _align(
    letters: Ints,
    phones: Ints,
    spans: Array,
    table: Doubles,
    prior: Doubles,
    viterbi: bool,
    lattice: Doubles,
    pairs: Array,
    counts: Doubles,
    runs: Array,
) -> None:
    """Add each pair's expected uses to `counts` or, with `viterbi`, put the best path in `runs`."""
    forward, backward = lattice[0], lattice[1]
    for word in range(len(spans)):
        first_letter, n = spans[word, 0], spans[word, 1]
        first_phone, m = spans[word, 2], spans[word, 3]
        for i in range(n + 1):
            for j in range(m + 1):
                forward[i, j] = backward[i, j] = 0.0
        forward[0, 0] = backward[n, m] = 1.0
        for i in range(n):
            for j in range(m + 1):
                if forward[i, j] == 0:
                    continue
                pair = ((letters[first_letter + i] + 1) * 7919) & _TABLE_MASK
                for k in range(min(len(prior), m - j + 1)):
                    if k:
                        pair = (pair * _MULTIPLIER + phones[first_phone + j + k - 1]) & _TABLE_MASK
                    pairs[i, j, k] = pair
                    path = forward[i, j] * table[pair] * prior[k]
                    if not viterbi:
                        forward[i + 1, j + k] += path
                    elif path > forward[i + 1, j + k] * (1 + 1e-9):  # ties always fall one way
                        forward[i + 1, j + k] = path
                        backward[i + 1, j + k] = k
        if forward[n, m] < 1e-290:
            continue
        if viterbi:
            for i in range(n, 0, -1):
                runs[first_letter + i - 1] = backward[i, m]
                m -= int(backward[i, m])
            continue
        for i in range(n - 1, -1, -1):
            for j in range(m + 1):
                if forward[i, j] == 0:
                    continue
                for k in range(min(len(prior), m - j + 1)):
                    onward = table[pairs[i, j, k]] * prior[k] * backward[i + 1, j + k]
                    backward[i, j] += onward
                    counts[pairs[i, j, k]] += forward[i, j] * onward / forward[n, m]
