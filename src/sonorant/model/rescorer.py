"""A second language model, which chooses among the paths that the first one found."""

from collections.abc import Sequence

import numpy as np

from sonorant.lm.language_model import FirstPassModel, LanguageModel
from sonorant.ngram.model import UNKNOWN
from sonorant.search.lattice import Lattice
from sonorant.search.lattice_rescoring import expanded, from_best_paths
from sonorant.text.tokens import normalise
from sonorant.types import Doubles

_BEST_PATHS = 200


class Rescorer:
    """A model that compiles rescores the whole lattice, and any other its best paths."""

    def __init__(self, model: LanguageModel, vocabulary: Sequence[str], share: float) -> None:
        """`vocabulary` is the lattices'. The new model counts for `share` of the weights."""
        self._model, self._share = model, share
        self._automaton = model.compile() if isinstance(model, FirstPassModel) else None
        numbers = {normalise(word): number for number, word in enumerate(model.vocabulary)}
        unknown = numbers.get(UNKNOWN, len(model.vocabulary))
        self._tokens = np.array([numbers.get(normalise(w), unknown) for w in vocabulary], np.int32)
        self._spellings = [*model.vocabulary, UNKNOWN]

    def __call__(self, lattice: Lattice, beam: float) -> Lattice:
        if self._automaton is None:
            return from_best_paths(lattice, self._score, self._share, _BEST_PATHS).pruned(beam)
        return expanded(lattice, self._automaton, self._tokens, self._share).pruned(beam)

    def _score(self, sentences: list[list[int]]) -> list[Doubles]:
        spelled = [[self._spellings[token] for token in self._tokens[s]] for s in sentences]
        return self._model.log_probabilities(spelled)
