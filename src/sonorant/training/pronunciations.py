"""Learn from alignments how words are pronounced, and where speakers pause."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import cast

from sonorant.lexicon.dictionary import Pronunciation
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.hmms import PAUSE, Place
from sonorant.model.model import Model
from sonorant.model.pauses import Junctions, Pauses
from sonorant.training.shard import Shard

# A variant that only a rule proposed is kept when it wins this often, and this share of the time.
_FEWEST_WINS = 2
_LEAST_SHARE = 0.1
_PRIOR = 2.0  # uses' worth of pull towards the dictionary's own probabilities
_WORD_STARTS = {int(Place.FIRST), int(Place.ALONE)}


Usage = tuple[Counter[tuple[str, tuple[str, ...]]], Junctions, Junctions]


def usage_in(shard: Shard) -> Usage:
    """How often each word is said in each way, and what follows and what precedes it."""
    said, after, before = usage = cast(Usage, (Counter(), Counter(), Counter()))
    assert shard.texts
    for number, found in shard.alignments.items():
        text = shard.texts[number]
        left, paused = None, False
        for unit, place, owner in zip(
            found.units.tolist(), found.places.tolist(), found.owners.tolist(), strict=True
        ):
            if unit == PAUSE:
                paused = True
            elif place in _WORD_STARTS:
                _, word, phones, guessed = text.spoken[owner]
                if phones and not guessed:
                    said[word, phones] += 1
                if left is not None:
                    after[left, paused] += 1
                    before[word, paused] += 1
                left, paused = word, False
    return usage


def learn_pronunciations(model: Model, plain: Lexicon, usage: Usage) -> Model:
    """`plain` is the model's lexicon without any rules' variants."""
    (said, after, before), entries = usage, {}
    uses: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for (word, phones), count in said.items():
        uses[word][phones] = count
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
    return replace(
        model, lexicon=plain.with_entries(entries), pauses=Pauses.estimate(after, before)
    )
