"""Class n-grams (Brown and others 1992): a class follows from classes, and a word from its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sonorant.lm.guided import Guided, guide_for, refuse_closed, stored_guide
from sonorant.lm.material import Material
from sonorant.lm.stored_values import stored_indices
from sonorant.lm.text import BEGIN_ID, END_ID, MARKERS, Text
from sonorant.lm.training import train_ngram
from sonorant.lm.word_classes import Classing, stored_classes, without_gaps
from sonorant.ngram.model import NgramModel
from sonorant.ngram.packing import narrowed
from sonorant.ngram.walk import score_tokens
from sonorant.types import Array, Doubles, Ints, State

_ORDER = 4
_UNSEEN = 0.5  # the count of a listed word that the text lacks


@dataclass(frozen=True, eq=False)
class ClassModel(Guided):
    kind: ClassVar[str] = "class"
    classes: Ints
    counts: Array  # of each word
    ngrams: NgramModel  # of classes

    def __str__(self) -> str:
        count = len(self.ngrams.vocabulary) - len(MARKERS)
        return f"{len(self.classes):,} words in {count} classes, order {self.ngrams.order}"

    def weights(self, tokens: Ints) -> Doubles:
        words = tokens[tokens != BEGIN_ID]
        of_classes = score_tokens(self.ngrams.compile(), self.classes[words], END_ID)
        weights: Doubles = of_classes + self._within[words]
        return weights

    @cached_property
    def _within(self) -> Doubles:
        counts = np.maximum(self.counts, _UNSEEN)
        within: Doubles = np.log(counts / np.bincount(self.classes, counts)[self.classes])
        return within

    def state(self) -> State:
        return {
            "guide": self.guide.state(),
            "classes": narrowed(self.classes),
            "counts": narrowed(self.counts),
            "ngrams": self.ngrams.state(exact=True),
        }


@dataclass(frozen=True)
class Classes(Classing):
    def train(self, material: Material) -> ClassModel:
        refuse_closed(material)
        text = material.text()
        classes = without_gaps(self.found(text, self.tags(material)))
        names = [*MARKERS, *map(str, range(len(MARKERS), classes.max() + 1))]
        ngrams = train_ngram(Text(classes[text.tokens], names), order=material.order or _ORDER)
        return ClassModel(guide_for(text), classes, text.counts(), ngrams)

    def restore(self, state: State) -> ClassModel:
        guide, ngrams = stored_guide(state), NgramModel.from_state(state["ngrams"])
        classes = stored_classes(state["classes"], len(guide.vocabulary))
        if classes.max() + 1 != len(ngrams.vocabulary):
            raise ValueError("the classes do not fit their n-grams")
        counts = stored_indices(state["counts"], 2**31, len(classes))
        return ClassModel(guide, classes, counts, ngrams)
