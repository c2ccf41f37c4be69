"""Hesitations, repetitions and restarts as hidden events, which the history can skip.

After Stolcke and Shriberg (1996). Each token comes from one event, and probabilities are summed
over all of them. The n-grams of fluent speech come from the text without its hesitations and
repetitions; how likely each event is comes from expectation maximisation, and needs no labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from sonorant.jit import kernel
from sonorant.lm.guided import Guided, refuse_closed, stored_guide
from sonorant.lm.material import DEFAULT_ORDER, Material
from sonorant.lm.stored_values import stored_indices, stored_numbers
from sonorant.lm.text import (
    BEGIN_ID,
    END_ID,
    MARKERS,
    Text,
    by_sentence,
    evident_language,
    numbered,
    places_in_sentence,
)
from sonorant.lm.training import train_ngram
from sonorant.ngram.model import NgramModel
from sonorant.ngram.packing import narrowed
from sonorant.ngram.walk import score_tokens
from sonorant.text.disfluency import is_hesitation
from sonorant.types import Array, Bools, Doubles, Ints, State

_LONGEST = 3  # words in a repetition
# A fluent word; one that follows from the history as it was said; a hesitation; a new start of the
# sentence; a word that replaces the last one or two; and a repeat of the word 1, 2 or 3 back.
_FLUENT, _VERBATIM, _HESITATION, _RESTART = range(4)
_REPAIRS, _REPEATS = (4, 5), range(6, 6 + _LONGEST)
_EVENTS = _REPEATS.stop
_SITUATIONS = 2 * (1 + 2 * _LONGEST)
_COMMON_WORDS = 1000  # which have chances of their own
_PRIOR = 20.0  # events, by which a word's chances lean on those of all words
_FOLDS, _FOLD_TOKENS, _STEPS = 4, 150_000, 12


class _Parse(NamedTuple):
    """What a text shows, without looking ahead, at each of its tokens."""

    hesitates: Bools
    lasts: Array  # the index of the latest word that is no hesitation, among all such words
    words: Ints  # those words, with <s> and </s>
    matches: Bools  # for each distance, whether each of them is the word so far back
    complete: Bools  # whether it also ends a whole copy of that length


class _Evidence(NamedTuple):
    """For each token but <s>, and for each event."""

    likelihoods: Doubles  # of the token, from the event
    fluent: Doubles  # of the token as a fluent word, if the event came before
    possible: Bools
    contexts: Array  # rows of the chances


@dataclass(frozen=True, eq=False)
class DisfluencyModel(Guided):
    """The guide is the verbatim model."""

    kind: ClassVar[str] = "disfluency"
    fluent: NgramModel
    hesitations: Doubles  # the share of each word in all hesitations
    ranks: Ints  # of the commonest words, from 1; 0 for the rest
    chances: Doubles  # of each event, for each word before it and each situation

    def __str__(self) -> str:
        return f"{self.fluent} of fluent speech, {np.count_nonzero(self.hesitations)} hesitations"

    def weights(self, tokens: Ints) -> Doubles:
        return np.log(_posteriors(self.evidence(tokens), self.chances)[0])

    def disfluent(self, sentences: Sequence[Sequence[str]]) -> list[Array]:
        """For each word, whether it is a hesitation or is said again at once."""
        tokens = numbered(sentences, self.labels)
        parse, evidence = _parse(tokens, self.hesitations > 0), self.evidence(tokens)
        evidence.possible[:, _VERBATIM] = False
        shares = _posteriors(evidence, self.chances)[1][~parse.hesitates[tokens != BEGIN_ID]]
        places, said_again = (
            np.flatnonzero(parse.words != BEGIN_ID),
            np.zeros_like(parse.matches[0]),
        )
        for length, event in enumerate(_REPEATS, 1):
            ends = np.flatnonzero(parse.complete[length - 1, places])
            ends = ends[shares[ends - length + 1, event] > 0.5]
            said_again[places[ends, None] - length - np.arange(length)] = True
        found = parse.hesitates | said_again[parse.lasts]
        return [row[:-1] for row in by_sentence(found[tokens != BEGIN_ID], sentences)]

    def evidence(self, tokens: Ints) -> _Evidence:
        parse, places = _parse(tokens, self.hesitations > 0), np.flatnonzero(tokens != BEGIN_ID)
        said, lasts = tokens[places], parse.lasts[places - 1]
        likelihoods, possible = np.zeros((len(said), _EVENTS)), np.ones((len(said), _EVENTS), bool)
        likelihoods[:, _VERBATIM] = np.exp(score_tokens(self.guide.compile(), said, END_ID))
        likelihoods[:, _HESITATION] = self.hesitations[said]
        possible[:, _HESITATION] = self.hesitations.any()
        for length, event in enumerate(_REPEATS, 1):
            possible[:, event] = places_in_sentence(parse.words)[lasts] >= length
            likelihoods[:, event] = parse.words.take(lasts - length + 1, mode="clip") == said

        # A longer copy leaves the last words as they were, so only single repeats are skipped.
        history, latest = parse.words[~parse.matches[0]], np.cumsum(~parse.matches[0])[lasts] - 1
        nodes, depths = np.zeros(len(history), np.int32), places_in_sentence(history)[latest]
        for _ in range(self.fluent.order - 1):
            nodes = self.fluent.follow(np.append(0, nodes[:-1]), history)[1]
        likelihoods[:, _FLUENT] = np.exp(self.fluent.follow(nodes[latest], said)[0])
        fluent = np.repeat(likelihoods[:, :1], _EVENTS, axis=1)
        goes_on = np.flatnonzero(said[:-1] != END_ID)
        for event, skipped in [(_RESTART, depths), *((e, n) for n, e in enumerate(_REPAIRS, 1))]:
            possible[:, event] = depths > (0 if event == _RESTART else skipped)
            weights, after = self.fluent.follow(nodes.take(latest - skipped, mode="clip"), said)
            likelihoods[:, event] = np.exp(weights)
            weights = self.fluent.follow(after[goes_on], said[goes_on + 1])[0]
            fluent[goes_on + 1, event] = np.exp(weights)

        distances = parse.matches.argmax(axis=0)
        is_whole = np.take_along_axis(parse.complete, distances[None], axis=0)[0]
        repeating = parse.matches.any(axis=0) * (1 + 2 * distances + is_whole)
        situations = 2 * repeating[lasts] + parse.hesitates[places - 1]
        contexts = self.ranks[parse.words[lasts]] * _SITUATIONS + situations
        return _Evidence(likelihoods, fluent, possible, contexts)

    def state(self) -> State:
        return {
            "guide": self.guide.state(exact=True),
            "fluent": self.fluent.state(exact=True),
            "hesitations": self.hesitations,
            "ranks": narrowed(self.ranks),
            "chances": self.chances.astype(np.float32),
        }


@dataclass(frozen=True)
class Disfluency:
    def train(self, material: Material) -> DisfluencyModel:
        refuse_closed(material)
        text, order = material.text(), material.order or DEFAULT_ORDER
        opening = " ".join(text.vocabulary[token] for token in text.tokens[:20_000].tolist())
        language, counts = material.language or evident_language(opening), text.counts()
        hesitations = counts * [is_hesitation(word.lower(), language) for word in text.vocabulary]
        ranks = np.zeros(len(counts), np.int32)
        common = np.argsort(-counts, kind="stable")[:_COMMON_WORDS]
        ranks[common] = np.arange(1, len(common) + 1)
        even = np.full(((len(common) + 1) * _SITUATIONS, _EVENTS), 1 / _EVENTS)

        def counted(tokens: Ints) -> DisfluencyModel:
            parts = tokens, _without_disfluencies(tokens, hesitations > 0)
            verbatim, fluent = (train_ngram(Text(t, text.vocabulary), order=order) for t in parts)
            shares = hesitations / max(hesitations.sum(), 1)
            return DisfluencyModel(verbatim, fluent, shares, ranks, even)

        # Events are judged on text that the n-grams have not seen, or verbatim ones explain it all.
        starts = np.flatnonzero((broken := text.divisible().tokens) == BEGIN_ID)
        cuts = np.unique(starts[np.linspace(0, len(starts), _FOLDS, endpoint=False).astype(int)])
        folds = []
        for start, end in pairwise([*cuts, len(broken)] if len(cuts) > 1 else []):
            end = min([end, *starts[starts > start + _FOLD_TOKENS][:1]])
            others = counted(np.delete(broken, slice(start, end)))
            folds.append(others.evidence(broken[start:end]))
        return replace(counted(text.tokens), chances=_fitted(folds, even))

    def restore(self, state: State) -> DisfluencyModel:
        guide, fluent = stored_guide(state), NgramModel.from_state(state["fluent"])
        hesitations = stored_numbers(state["hesitations"], size := len(guide.vocabulary), most=1)
        if fluent.vocabulary != guide.vocabulary or hesitations[: len(MARKERS)].any():
            raise ValueError("the parts have different words")
        ranks = stored_indices(state["ranks"], _COMMON_WORDS + 1, size)
        rows = (ranks.max() + 1) * _SITUATIONS
        chances = stored_numbers(state["chances"], rows, _EVENTS, least=1e-30, most=1)
        return DisfluencyModel(guide, fluent, hesitations, ranks, chances)


def _parse(tokens: Ints, is_hesitation: Bools) -> _Parse:
    hesitates = is_hesitation[tokens]
    words = tokens[~hesitates]
    within, lengths = places_in_sentence(words), range(1, _LONGEST + 1)
    matches = np.array([(words == np.roll(words, n)) & (within > n) for n in lengths])
    complete = [np.all([np.roll(matches[n - 1], k) for k in range(n)], axis=0) for n in lengths]
    return _Parse(hesitates, np.cumsum(~hesitates) - 1, words, matches, np.array(complete))


def _without_disfluencies(tokens: Ints, is_hesitation: Bools) -> Ints:
    parse = _parse(tokens, is_hesitation)
    copies = [np.roll(ends, -k) for n, ends in enumerate(parse.complete, 1) for k in range(n)]
    words: Ints = parse.words[~np.any(copies, axis=0)]
    return words


def _fitted(folds: Sequence[_Evidence], chances: Doubles) -> Doubles:
    if not folds:
        return chances
    evidence = _Evidence(*map(np.concatenate, zip(*folds, strict=True)))
    for _ in range(_STEPS):
        shares = _posteriors(evidence, chances)[1]
        counts = np.array([np.bincount(evidence.contexts, s, len(chances)) for s in shares.T]).T
        counts = counts.reshape(-1, _SITUATIONS, _EVENTS)
        chances = np.full(_EVENTS, 1 / _EVENTS)
        for own in (counts.sum(axis=(0, 1)), counts.sum(axis=0), counts):
            chances = (own + _PRIOR * chances) / (own.sum(axis=-1, keepdims=True) + _PRIOR)
        chances = chances.reshape(-1, _EVENTS)
    return chances


def _posteriors(evidence: _Evidence, chances: Doubles) -> tuple[Doubles, Doubles]:
    """Each token's probability given those before it, and each event's given the sentence."""
    priors = chances[evidence.contexts] * evidence.possible
    priors /= priors.sum(axis=1, keepdims=True)
    return _forward_backward(priors, evidence.likelihoods, evidence.fluent)


@kernel
def _forward_backward(
    priors: Doubles, likelihoods: Doubles, fluent: Doubles
) -> tuple[Doubles, Doubles]:
    shares, totals = np.empty(priors.shape), np.zeros(len(priors))
    for i in range(len(priors)):
        mixed = 0.0
        for event in range(_EVENTS):
            shares[i, event] = priors[i, event] * likelihoods[i, event]
            mixed += fluent[i, event] * (shares[i - 1, event] if i else 1 / _EVENTS)
        shares[i, _FLUENT] = priors[i, _FLUENT] * mixed
        for event in range(_EVENTS):
            totals[i] += shares[i, event]
        for event in range(_EVENTS):
            shares[i, event] /= totals[i]
    after = np.ones(_EVENTS)
    for i in range(len(priors) - 1, -1, -1):
        others, as_fluent = 0.0, priors[i, _FLUENT] * after[_FLUENT]
        for event in range(_EVENTS):
            shares[i, event] *= after[event]
            others += (event != _FLUENT) * priors[i, event] * likelihoods[i, event] * after[event]
        for event in range(_EVENTS):
            after[event] = (others + as_fluent * fluent[i, event]) / totals[i]
    return totals, shares
