"""What the kinds share that score numbered words, and leave the search to an n-gram model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sonorant.errors import UsageError
from sonorant.lm.material import DEFAULT_ORDER, Material
from sonorant.lm.stored_values import stored_words
from sonorant.lm.text import Text, by_sentence, numbered, word_labels
from sonorant.lm.training import train_ngram
from sonorant.ngram.model import NgramModel
from sonorant.types import Doubles, Ints, State

_BLOCK = 10_000  # sentences, so that memory does not follow the text


@dataclass(frozen=True, eq=False)
class Guided(ABC):
    guide: NgramModel

    @property
    def vocabulary(self) -> list[str]:
        return self.guide.vocabulary

    def first_pass(self) -> NgramModel:
        return self.guide

    def log_probabilities(self, sentences: Sequence[Sequence[str]]) -> list[Doubles]:
        blocks = (sentences[n : n + _BLOCK] for n in range(0, len(sentences), _BLOCK))
        return [
            row
            for block in blocks
            for row in by_sentence(self.weights(numbered(block, self.labels)), block)
        ]

    @abstractmethod
    def weights(self, tokens: Ints) -> Doubles:
        """The log-probability of each token but <s>."""

    @cached_property
    def labels(self) -> dict[str, int]:
        return word_labels(self.vocabulary)


def guide_for(text: Text) -> NgramModel:
    return train_ngram(text, order=DEFAULT_ORDER)


def stored_guide(state: State) -> NgramModel:
    guide = NgramModel.from_state(state["guide"])
    word_labels(stored_words(guide.vocabulary))
    return guide


def refuse_closed(material: Material) -> None:
    if material.closed:
        raise UsageError(
            "this kind of model always gives unknown words a probability", "Leave out --closed."
        )
