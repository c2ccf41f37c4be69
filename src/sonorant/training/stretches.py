"""A network's lessons: stretches of the aligned speech, distorted anew in each epoch.

Neighbouring frames are so alike that only every third is labelled, which takes a third of the work.
"""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from sonorant.acoustic.network_training import Batch, Lessons, Standardiser, log_priors
from sonorant.types import Array, Floats, Ints

STRIDE = 3
_LABELS = 40  # in a stretch
_PART = 8  # stretches
_MOST_PARTS, _FEWEST_STEPS = 8, 60  # in a batch; in an epoch, where the speech allows
_HELD_OUT_EVERY, _MOST_HELD_OUT = 20, 30_000  # stretches; frames
_TOLERANCE = 3  # frames by which a state may be early or late, for the sequence loss
_SAMPLED = 100_000  # frames, for the inputs' mean and variance
_BIGRAM_PRIOR, _BIGRAM_LEAK = 3.0, 0.01  # counts and probability that follow the unigram

_TEMPO = 0.15  # the logarithm of the largest change
_JUMBLE = 0.15  # the size of a random linear map's distance from the identity


class Stretches:
    def __init__(
        self,
        utterances: Sequence[tuple[Array, Ints]],
        transforms: Sequence[Floats],
        state_count: int,
        reach: tuple[int, int],
    ) -> None:
        """From each utterance's adapted features and states, and the speakers' transforms.

        The utterances are laid end to end, with as many unlabelled frames around each as the
        network reaches.
        """
        self._reach, self._state_count = reach, state_count
        self._features = np.concatenate([np.pad(x, (reach, (0, 0)), "edge") for x, _ in utterances])
        states = np.concatenate([np.pad(s, reach, constant_values=-1) for _, s in utterances])
        self.log_priors = log_priors(states[states >= 0], state_count)
        self.standardiser = Standardiser.of(self._features[:: ceil(len(states) / _SAMPLED)])
        self._undoings = np.array([_undoing(transform) for transform in transforms], np.float32)

        length = STRIDE * _LABELS
        starts = np.arange(0, len(states), length)
        every = max(_HELD_OUT_EVERY, len(states) // _MOST_HELD_OUT)
        held = np.arange(len(starts)) % every == 0
        self._starts = starts[~held]
        self._states = np.where(held.repeat(length)[: len(states)], np.int32(-1), states)
        self._held_out = [
            self._batch(states, self._rows(some - reach[0], 1.0))
            for some in _in_rows(starts[held], _PART)
        ]

    def lessons(self, *, seed: int, augment: bool, blend: float) -> Lessons:
        """`blend` is the largest share of another stretch that augmentation mixes into one."""
        parts = int(np.clip(len(self._starts) // (_PART * _FEWEST_STEPS), 1, _MOST_PARTS))

        def epoch(number: int) -> Iterator[Batch]:
            random = np.random.default_rng([seed, number])
            order = random.permutation(self._starts) + random.integers(STRIDE * _LABELS)
            for starts in _in_rows(order, parts * _PART):
                if augment:
                    yield self._distorted(starts, random, blend)
                else:
                    yield self._batch(self._states, self._rows(starts, 1.0))

        steps = ceil(len(self._starts) / (parts * _PART))
        return Lessons(epoch, steps, self._held_out, STRIDE, parts)

    def bigram(self) -> Floats:
        """The probability of each state, one label after each other."""
        count, unigram = self._state_count, np.exp(self.log_priors)
        before, after = self._states[:-STRIDE], self._states[STRIDE:]
        known = (before >= 0) & (after >= 0)
        counts = np.tile(np.float32(_BIGRAM_PRIOR) * unigram, (count, 1))
        np.add.at(counts, (before[known], after[known]), 1)
        counts *= (1 - _BIGRAM_LEAK) / counts.sum(axis=1, keepdims=True)
        counts += np.float32(_BIGRAM_LEAK) * unigram
        return counts

    def _rows(self, starts: Array, tempos: Array | float) -> Array:
        span = STRIDE * (_LABELS - 1) + 1 + sum(self._reach)
        rows: Array = (starts[:, None] + np.arange(span) * tempos).astype(np.intp)
        return rows % len(self._features)

    def _batch(self, states: Ints, rows: Array, inputs: Floats | None = None) -> Batch:
        labelled = rows[:, self._reach[0] :: STRIDE][:, :_LABELS, None]
        near = states.take(
            labelled[..., None] + np.arange(-_TOLERANCE, _TOLERANCE + 1), mode="clip"
        )
        labels = states[labelled]
        inputs = self.standardiser(self._features[rows] if inputs is None else inputs)
        return Batch(inputs, labels.clip(0), (labels >= 0).astype(np.float32), near)

    def _distorted(self, starts: Array, random: np.random.Generator, blend: float) -> Batch:
        """Each stretch is faster or slower, is moved towards some speaker's unadapted voice and in
        a random direction, and is blended with another, labels and all (mixup)."""
        count, size = len(starts), self._features.shape[1]
        rows = self._rows(starts, np.exp(random.uniform(-_TEMPO, _TEMPO, (count, 1))))
        features = self._features[rows].astype(np.float32)
        if len(self._undoings):
            moves = random.choice(self._undoings, count) * random.random((count, 1, 1), np.float32)
            features += features @ moves[:, :-1] + moves[:, -1:]
        inputs, labels, weights, near = self._batch(self._states, rows, features)
        jumbles = random.standard_normal((count, size, size), np.float32)
        inputs += inputs @ (jumbles * np.float32(_JUMBLE / np.sqrt(size)))
        shares = np.float32(blend) * random.random((count, 1, 1), np.float32)
        assert near is not None
        return Batch(
            inputs + shares * (np.roll(inputs, 1, 0) - inputs),
            np.concatenate([labels, np.roll(labels, 1, 0)], 2),
            np.concatenate([(1 - shares) * weights, shares * np.roll(weights, 1, 0)], 2),
            np.concatenate([near, np.roll(near, 1, 0)], 2),
        )


def _undoing(transform: Floats) -> Array:
    """The affine map from adapted features to what must be added to undo the transform."""
    inverse = np.linalg.pinv(transform[:-1])
    return np.vstack([inverse - np.eye(len(inverse)), -transform[-1] @ inverse])


def _in_rows(values: Array, width: int) -> Array:
    """The last row is filled from the first, so that all batches have one shape."""
    return np.resize(values, (ceil(len(values) / width), width))
