"""A grammar with ways out, so that silence and other speech need not be forced into it."""

from collections.abc import Sequence

import numpy as np

from sonorant.lm.language_model import FirstPassModel
from sonorant.model.phone_loop import FreePhones
from sonorant.model.recogniser import OUTSIDE
from sonorant.search.backoff import BackoffAutomaton
from sonorant.search.lattice import Lattice
from sonorant.types import Doubles, Ints

# Log-probabilities of other speech: in place of a sentence, within one, and after more of its kind.
# Breaking a sentence off costs more than ending it in a pause and starting other speech.
_INSTEAD, _WITHIN, _GOING_ON = -4.0, -10.0, -1.0
# By which free phones may beat a stretch of a sentence: more than for an accent, less than for
# another word.
_MOST_EXCESS = 80.0


class OpenGrammar:
    """Allows the empty sentence, and any sentence may be broken off by OUTSIDE words."""

    def __init__(self, grammar: FirstPassModel) -> None:
        self._grammar, self.vocabulary = grammar, [*grammar.vocabulary, OUTSIDE]

    def log_probabilities(self, sentences: Sequence[Sequence[str]]) -> list[Doubles]:
        """The grammar's own."""
        return self._grammar.log_probabilities(sentences)

    def compile(self) -> BackoffAutomaton:
        closed = self._grammar.compile()
        start, leaving, outside = range(len(closed.final_weights), len(closed.final_weights) + 3)
        arcs, word = len(closed.labels), len(self.vocabulary) - 1
        fallbacks = np.where(closed.backoff_states < 0, leaving, closed.backoff_states)
        return BackoffAutomaton(
            np.append(closed.offsets, [arcs + 1, arcs + 2, arcs + 3]).astype(np.int32),
            np.append(closed.labels, [word] * 3).astype(np.int32),
            np.append(closed.weights, [_INSTEAD, _WITHIN, _GOING_ON]).astype(np.float32),
            np.append(closed.targets, [outside] * 3).astype(np.int32),
            np.append(fallbacks, [closed.start, -1, -1]).astype(np.int32),
            np.append(closed.backoff_weights, [0, 0, 0]).astype(np.float32),
            np.append(closed.final_weights, [0, -np.inf, 0]).astype(np.float32),
            start,
        )


def fits_grammar(
    grammar: OpenGrammar, words: Sequence[str], lattice: Lattice, links: Ints, free: FreePhones
) -> bool:
    """Whether the words are a whole sentence, and their links hold no stretch of other speech."""
    if OUTSIDE in words or not np.isfinite(grammar.log_probabilities([words])[0]).all():
        return False
    totals = np.append(0, free.excesses(lattice)[links].cumsum())
    return bool(np.max(totals - np.minimum.accumulate(totals)) < _MOST_EXCESS)
