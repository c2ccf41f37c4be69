"""From measures to scores, by weights that were fitted to five experts' scores of learners."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from sonorant.acoustic.network import Network
from sonorant.archive import read_archive
from sonorant.lexicon.phones import classes_of
from sonorant.model.learner.reading import FIT_SIZES, Reading
from sonorant.model.learner.result import WordScore
from sonorant.types import Doubles, State

BUNDLED = Path(__file__).with_name("assessment.weights")
MARKS = np.array([0.0, 5.0, 10.0])  # for a phone that is wrong, accented and right

_SLIP_COST = 7.0
_SENTENCE_PHONES = 30
_CLASSES = (
    "vowel", "diphthong", "high", "low", "front", "back", "stop", "fricative", "affricate", "nasal",
    "liquid", "glide", "rhotic", "sibilant", "voiceless", "labial", "dental", "dorsal",
)  # fmt: skip


class Panel(NamedTuple):
    """Small networks, whose chances for each class are averaged."""

    members: tuple[Network, ...]

    def __call__(self, clues: Doubles) -> Doubles:
        rows = clues.astype(np.float32)
        chances: Doubles = np.mean([np.exp(m.log_posteriors(rows)) for m in self.members], axis=0)
        return chances.astype(np.float64)

    def state(self) -> State:
        return {"members": [member.state() for member in self.members]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(tuple(map(Network.from_state, state["members"])))


class Judges(NamedTuple):
    reading: Panel  # something else, or the text
    phone: Panel  # the MARKS, as the experts give them
    slip: Panel  # this phone, or plainly another: experts' marks alone forgive a good reader all
    word: Doubles  # linear weights
    sentence: Doubles

    def chance_read(self, fit: Doubles) -> float:
        """The panel learned from single sentences, so a longer text is judged by its rates."""
        scaled, sizes = fit.copy(), fit[FIT_SIZES]
        scaled[FIT_SIZES] = np.maximum(sizes - max(sizes[0] - np.log(_SENTENCE_PHONES), 0), 0)
        return float(self.reading(scaled[None])[0, 1])

    def phone_scores(self, clues: Doubles) -> Doubles:
        most = 10 - _SLIP_COST * self.slip(clues)[:, 1]
        scores: Doubles = np.minimum(self.phone(clues) @ MARKS, most)
        return scores

    def state(self) -> State:
        return {k: v.state() if isinstance(v, Panel) else v for k, v in self._asdict().items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        reading, phone, slip = (Panel.from_state(state[key]) for key in cls._fields[:3])
        return cls(reading, phone, slip, state["word"], state["sentence"])


class Weights(NamedTuple):
    ear: Network
    ear_phones: list[str]
    with_ear: Judges
    without_ear: Judges  # for any other phones, in any language
    stress: Panel  # another syllable has it, or this one

    def state(self) -> State:
        return {k: v if isinstance(v, list) else v.state() for k, v in self._asdict().items()}


@cache
def bundled_weights() -> Weights:
    state = read_archive(BUNDLED)
    return Weights(
        Network.from_state(state["ear"]),
        state["ear_phones"],
        Judges.from_state(state["with_ear"]),
        Judges.from_state(state["without_ear"]),
        Panel.from_state(state["stress"]),
    )


def phone_clues(reading: Reading, phones: Sequence[str]) -> Doubles:
    """Each phone's measures, those of its neighbours, word and piece, and what kind it is."""
    own, owners = reading.goodness, reading.match.alignment.owners[reading.units]
    firsts = np.diff(owners, prepend=-1) != 0
    words = np.cumsum(firsts) - 1
    sizes = np.bincount(words)
    word_means = np.add.reduceat(own, np.flatnonzero(firsts)) / sizes[:, None]
    padded = np.pad(own, ((1, 1), (0, 0)), "edge")
    kinds = np.array([[name in of for name in _CLASSES] for of in map(classes_of, phones)])
    piece = np.append(own.mean(axis=0), reading.fit[0])
    return np.column_stack(
        [
            own,
            (padded[:-2] + padded[2:]) / 2,
            word_means[words],
            np.tile(piece, (len(own), 1)),
            firsts,
            np.roll(firsts, -1),
            np.log(sizes[words]),
            kinds[reading.bases],
        ]
    )


def word_clues(phone_scores: Sequence[float]) -> Doubles:
    """Shortfalls, so that a word of perfect phones is perfect."""
    return 10 - np.array([np.mean(phone_scores), np.min(phone_scores)])


def sentence_clues(words: Sequence[WordScore]) -> Doubles:
    """Of the words that have phones: how right, how slow and how halting they were."""
    phones = [phone for word in words for phone in word.phones]
    speaking, span = sum(p.end - p.start for p in phones), phones[-1].end - phones[0].start
    accuracy = np.mean([phone.score for phone in phones])
    pace = np.clip(speaking / len(phones), 0.1, 0.25)  # haste earns nothing
    return np.array([1, accuracy, np.sqrt(10 - accuracy), np.log(pace), 1 - speaking / span])
