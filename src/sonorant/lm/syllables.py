"""An n-gram model of syllables, which gives every word a probability, seen or not.

Common words stay whole, and rare syllables fall into letters. A word's probability is the sum over
all ways to spell it in these pieces.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import ClassVar

import numpy as np

from sonorant.choices import check_range
from sonorant.jit import kernel
from sonorant.lm.guided import refuse_closed, stored_guide
from sonorant.lm.material import Material
from sonorant.lm.stored_values import stored_words
from sonorant.lm.text import MARKERS, UNKNOWN_ID, Text, by_sentence, word_labels
from sonorant.lm.training import train_ngram
from sonorant.ngram.model import UNKNOWN, NgramModel
from sonorant.search.backoff import BackoffAutomaton, follow
from sonorant.text.pieces import JOIN, Splitter, marked
from sonorant.types import Array, Doubles, State

_ORDER = 4
_LONGEST_PIECE = 50  # letters
_OTHER_LETTER = UNKNOWN + JOIN  # one that the text did not have; last in a word, it is <unk>


@dataclass(frozen=True, eq=False)
class SyllableModel:
    kind: ClassVar[str] = "syllable"
    spells: ClassVar[bool] = True
    vocabulary: list[str]  # the words of the text, though any other can be scored too
    pieces: NgramModel

    def __str__(self) -> str:
        return f"{self.pieces} of words, syllables and letters"

    def first_pass(self) -> NgramModel:
        return self.pieces

    def log_probabilities(self, sentences: Sequence[Sequence[str]]) -> list[Doubles]:
        numbers = {word: n for n, word in enumerate(dict.fromkeys(chain.from_iterable(sentences)))}
        spellings = list(map(self.spellings, numbers))
        edges = np.array([*chain.from_iterable(spellings)], np.int32).reshape(-1, 3)
        offsets = np.cumsum([0, *map(len, spellings)])
        words = [n for s in sentences for n in (*map(numbers.__getitem__, s), -1)]
        weights = _forward(self.pieces.compile(), np.array(words, np.int32), offsets, edges)
        return by_sentence(weights, sentences)

    def spellings(self, word: str) -> list[tuple[int, int, int]]:
        """The start, end and label of each piece that is found in the word, by their ends."""
        if word in MARKERS or not word:
            return [(0, 1, UNKNOWN_ID)]
        word, labels, edges = word.replace(JOIN, " "), self._labels, []
        for end in range(1, len(word) + 1):
            mark = JOIN * (end < len(word))
            for start in range(max(end - _LONGEST_PIECE, 0), end - 1):
                if label := labels.get(word[start:end] + mark):
                    edges.append((start, end, label))
            other = self.pieces.labels[UNKNOWN + mark]
            edges.append((end - 1, end, labels.get(word[end - 1] + mark, other)))
        return edges

    @cached_property
    def _labels(self) -> dict[str, int]:
        labels = word_labels(self.pieces.vocabulary)
        del labels[_OTHER_LETTER]
        return labels

    def state(self) -> State:
        return {"vocabulary": self.vocabulary, "guide": self.pieces.state(exact=True)}


@dataclass(frozen=True)
class Syllables:
    whole: int = 3  # words seen so often stay whole, unless a vocabulary names those that do
    least: int = 2  # syllables found in fewer words are spelled in letters

    def __post_init__(self) -> None:
        check_range("whole", self.whole, 1, 10**9)
        check_range("least", self.least, 1, 10**9)

    def train(self, material: Material) -> SyllableModel:
        refuse_closed(material)
        text = material.read()
        vocabulary = material.limited(text).vocabulary
        if material.words is None and material.max_words is None:
            whole = {w for w, n in zip(vocabulary, text.counts(), strict=True) if n >= self.whole}
        else:
            whole = set(vocabulary)
        spelled = self._spelled(text, whole)
        letters = sorted({*"".join(text.vocabulary[len(MARKERS) :])} - {JOIN})
        listed = sorted(word for word in whole if _is_piece(word))
        names = chain(
            MARKERS, [_OTHER_LETTER], *spelled, listed, letters, marked([*letters, "a"])[:-1]
        )
        labels = {name: label for label, name in enumerate(dict.fromkeys(names))}
        lengths = np.array(list(map(len, spelled)))
        flat = np.array([labels[piece] for pieces in spelled for piece in pieces], np.int32)
        counts = lengths[text.tokens]
        shifts = lengths.cumsum()[text.tokens] - counts.cumsum()
        tokens = flat[np.repeat(shifts, counts) + np.arange(counts.sum())]
        pieces = train_ngram(Text(tokens, list(labels)), order=material.order or _ORDER)
        return SyllableModel(vocabulary, pieces)

    def _spelled(self, text: Text, whole: set[str]) -> list[list[str]]:
        """The pieces of each word of the vocabulary."""
        split = Splitter(text.commonest())
        syllables = {word: split(word) for word in text.vocabulary[len(MARKERS) :]}
        uses = Counter(chain.from_iterable(map(set, syllables.values())))

        def pieces(word: str) -> list[str]:
            if word in MARKERS or (word in whole and _is_piece(word)):
                return [word]
            if JOIN in word:
                return [UNKNOWN]
            parts = ([s] if uses[s] >= self.least and _is_piece(s) else s for s in syllables[word])
            return marked(list(chain.from_iterable(parts)))

        return list(map(pieces, text.vocabulary))

    def restore(self, state: State) -> SyllableModel:
        pieces = stored_guide(state)
        if _OTHER_LETTER not in pieces.labels:
            raise ValueError("unknown letters have no probability")
        return SyllableModel(stored_words(state["vocabulary"]), pieces)


def _is_piece(letters: str) -> bool:
    return len(letters) <= _LONGEST_PIECE and JOIN not in letters and letters not in MARKERS


@kernel
def _forward(automaton: BackoffAutomaton, words: Array, offsets: Array, edges: Array) -> Doubles:
    """Each word's weight; -1 is a sentence's end. The paths that reach one letter of a word are a
    run of `states` and `masses`, merged by state."""
    weights = np.empty(len(words))
    states, masses = [automaton.start], [0.0]
    for i in range(len(words)):
        total = -np.inf
        if words[i] < 0:
            for path in range(len(states)):
                total = np.logaddexp(total, masses[path] + automaton.final_weights[states[path]])
            weights[i], states, masses = total, [automaton.start], [0.0]
            continue
        runs = [0]
        for edge in range(offsets[words[i]], offsets[words[i] + 1]):
            start, end, label = edges[edge, 0], edges[edge, 1], edges[edge, 2]
            if len(runs) == end:
                runs.append(len(states))
            for path in range(runs[start], runs[start + 1]):
                weight, state = follow(automaton, states[path], label)
                weight += masses[path]
                if start:  # no sentence ends within a word
                    weight -= np.log1p(-np.exp(automaton.final_weights[states[path]]))
                same = runs[end]
                while same < len(states) and states[same] != state:
                    same += 1
                if same == len(states):
                    states.append(state)
                    masses.append(weight)
                else:
                    masses[same] = np.logaddexp(masses[same], weight)
        states, masses = states[runs[-1] :], masses[runs[-1] :]
        for mass in masses:
            total = np.logaddexp(total, mass)
        for path in range(len(masses)):
            masses[path] -= total
        weights[i] = total
    return weights
