"""Learn from alignments how words are pronounced, and where speakers pause."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from sonorant.lexicon.dictionary import Pronunciation
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.alignment import Alignment
from sonorant.model.hmms import PAUSE, Place
from sonorant.model.model import Model
from sonorant.model.pauses import Pauses
from sonorant.model.text_graph import TextGraph

# A variant that only a rule proposed is kept when it wins this often, and this share of the time.
_FEWEST_WINS = 2
_LEAST_SHARE = 0.1
_PRIOR = 2.0  # uses' worth of pull towards the dictionary's own probabilities


def learn_pronunciations(
    model: Model, plain: Lexicon, alignments: Iterable[tuple[TextGraph, Alignment]]
) -> Model:
    """`plain` is the model's lexicon without any rules' variants."""
    uses: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    junctions = []
    for text, found in alignments:
        left, paused = None, False
        for unit, place, owner in zip(
            found.units.tolist(), found.places.tolist(), found.owners.tolist(), strict=True
        ):
            if unit == PAUSE:
                paused = True
            elif place in (Place.FIRST, Place.ALONE):
                _, word, phones, guessed = text.spoken[owner]
                if phones and not guessed:
                    uses[word][phones] += 1
                if left is not None:
                    junctions.append((left, word, paused))
                left, paused = word, False

    entries = {}
    for word, (listed, _) in plain.pronounce(sorted(uses)).items():
        counts, priors = uses[word], dict(listed)
        least = max(_FEWEST_WINS, _LEAST_SHARE * counts.total())
        variants = priors | {p: 0.0 for p, n in counts.items() if p not in priors and n >= least}
        if len(variants) > 1:
            weights = {p: counts[p] + _PRIOR * prior for p, prior in variants.items()}
            ranked = sorted(weights, key=weights.__getitem__, reverse=True)
            entries[word] = [
                Pronunciation(p, max(round(weights[p] / weights[ranked[0]], 3), 0.01))
                for p in ranked
            ]
    return replace(model, lexicon=plain.with_entries(entries), pauses=Pauses.estimate(junctions))
