"""The weights with which a mixture of language models best predicts a text."""

from collections.abc import Sequence

import numpy as np

from sonorant.lm.language_model import LanguageModel
from sonorant.types import Doubles

_MOST_STEPS = 500
_TOLERANCE = 1e-5


def fit_weights(models: Sequence[LanguageModel], sentences: Sequence[Sequence[str]]) -> Doubles:
    """By expectation maximisation. A model earns nothing for a word that it does not know."""
    rows = []
    for model in models:
        words = set(model.vocabulary)
        known = [word is None or word in words for s in sentences for word in (*s, None)]
        rows.append(np.exp(np.concatenate(model.log_probabilities(sentences))) * known)
    probabilities = np.array(rows)
    probabilities = probabilities[:, probabilities.any(axis=0)]
    weights = np.full(len(models), 1 / len(models))
    for _ in range(_MOST_STEPS if probabilities.size else 0):
        before = weights
        weights = weights * (probabilities / (weights @ probabilities)).mean(axis=1)
        if np.abs(weights - before).max() < _TOLERANCE:
            break
    return weights
