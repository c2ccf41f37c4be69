"""Find a text in a learner's speech, and measure each phone against its rivals.

The measures are kinds of goodness of pronunciation (Witt and Young 2000). Nothing is adapted to
the speaker: on one sentence, that would absorb the very errors that are sought.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sonorant.acoustic.network import Network
from sonorant.model.hmms import FIRST_PHONE, PAUSE
from sonorant.model.learner.ear import (
    BANK,
    STATES,
    base_phones,
    ear_frames,
    ear_outputs,
    unit_bases,
)
from sonorant.model.model import Model
from sonorant.model.speech import Match, Speech
from sonorant.model.text_graph import UNTRANSCRIBED, Tolerance
from sonorant.search.best_states import KnownScores
from sonorant.search.graph import chain
from sonorant.search.trellis import viterbi
from sonorant.text.tokens import Token
from sonorant.transcript import Word
from sonorant.types import Doubles, Floats, Ints

# Untranscribed speech cannot stand in for a word cheaply: a word that is said badly is kept.
_TOLERANCE = Tolerance(skips=((20.0, 15.0),), extra_speech=60.0, replacing=150.0)
_EXTRA_FRAME_COST = 8.0
_BEAM = 1000.0  # the right path of a poor reader can fall far behind
_SHARPNESS = 0.3  # from Gaussians' scores to posteriors
_FLOOR = 1e-4
_DECOYS = 6
FIT_SIZES = slice(4, 7)  # the part of `fit` with logarithms of counts, the phones' first
_RANK = 3  # the column of `goodness` that counts the better rivals


class Reading(NamedTuple):
    match: Match
    words: list[Word]  # as from an aligner
    # For each phone that was found:
    units: Ints  # its index in the alignment
    bases: Ints  # its place in `base_phones`
    goodness: Doubles  # a row of measures
    rivals: Doubles  # by how much each base phone would fit its frames better
    fit: Doubles  # measures of whether this text is what was said


class Reader:
    """Safe to use from several threads. Only the model's Gaussians are used."""

    def __init__(self, model: Model, ear: Network | None) -> None:
        self.model, self._ear, hmms = model, ear, model.hmms
        self.phones, self._bases = base_phones(hmms), unit_bases(hmms)
        self._outputs = ear_outputs(hmms)
        members = np.eye(len(self.phones) + 1, dtype=np.float32)[self._outputs // STATES]
        members[hmms.noise_state] = 0
        self._means = members / np.maximum(members.sum(axis=0), 1)

    def hear(self, samples: Floats) -> "Hearing":
        model = self.model.for_channel([samples])
        if model.compensation:
            model, (samples,) = model.compensation.suit(model, [samples])
        speech = Speech(replace(model, compensation=None), [samples])
        states = np.arange(speech.scorer.state_count, dtype=np.int32)
        scores = speech.scorer.score(speech.features[0], states)
        if self._ear:
            logs = self._ear.log_posteriors(ear_frames(np.log(BANK.energies(samples))))
            ratios = (logs - self._ear.log_priors).T[self._outputs]
            ratios[model.hmms.noise_state] = 0
            scores += ratios
            posteriors = np.add.reduceat(np.exp(logs), range(0, logs.shape[1], STATES), axis=1)
        scores -= scores.max(axis=0)
        if not self._ear:
            posteriors = np.exp(np.maximum(_SHARPNESS * scores, -40)).T @ self._means
            posteriors /= posteriors.sum(axis=1, keepdims=True)
        speech.features, speech.scorer = [scores.T], KnownScores(len(states))
        return Hearing(model, speech, scores, posteriors, self._bases)


class Hearing(NamedTuple):
    """One piece of speech, scored for every state, against which any text can be tried."""

    model: Model
    speech: Speech
    scores: Floats  # (states, frames), less each frame's best
    posteriors: Floats  # (frames, base phones and the pause)
    bases: Ints

    def read(self, tokens: Sequence[Token], start: float = 0.0) -> Reading | None:
        """None if not a phone of the text is found."""
        text = self.model.text_graph(tokens, _TOLERANCE)
        graph = text.compile(self.model.hmms)
        extra = (text.owners == UNTRANSCRIBED)[graph.labels][graph.targets]
        graph = graph._replace(weights=graph.weights - np.float32(_EXTRA_FRAME_COST) * extra)
        match = self.speech.match(0, tokens, text, graph, _BEAM)
        if not match or not len(units := np.flatnonzero(match.alignment.units >= FIRST_PHONE)):
            return None
        heard = [self._phone(match, i) for i in units.tolist()]
        goodness, rivals = map(np.array, zip(*heard, strict=True))
        (words,) = self.speech.words([match], [start])
        bases, fit = (
            self.bases[match.alignment.units[units]],
            self._fit(match, units.astype(np.int32), goodness),
        )
        return Reading(match, words, units.astype(np.int32), bases, goodness, rivals, fit)

    def _phone(self, match: Match, index: int) -> tuple[list[float], Doubles]:
        found = match.alignment
        frames, base = slice(*found.bounds[index : index + 2]), self.bases[found.units[index]]
        fits = self._in_its_place(match, index)
        rivals = fits - fits[base]
        others, length = np.delete(rivals, base), frames.stop - frames.start
        # Models differ in the scale of their scores, so the measures are relative to the rivals'.
        spread = max(-float(fits.mean()), _FLOOR)
        chances = self.posteriors[frames]
        logs = np.log(chances + _FLOOR)
        means = logs.mean(axis=0)
        return [
            np.log(length * self.model.front_end.step),
            fits[base] / spread,
            -others.max(initial=-spread) / spread,
            np.log1p(np.sum(others > 0)),
            np.log(spread / length),
            means[base],
            means[base] - np.delete(means, base).max(),
            logs[:, base].max(),
            chances[:, base].mean(),
            chances[:, -1].mean(),
        ], rivals

    def _in_its_place(self, match: Match, index: int) -> Doubles:
        """The score of each base phone on these frames, between these neighbours."""
        found, candidates = match.alignment, np.arange(FIRST_PHONE, len(self.bases))
        left, right = (
            found.units[i] if 0 <= i < len(found.units) and found.units[i] >= FIRST_PHONE else PAUSE
            for i in (index - 1, index + 1)
        )
        contexts = np.column_stack(
            np.broadcast_arrays(left, candidates, right, found.places[index])
        )
        states = self.model.hmms.tied_states(contexts.astype(np.int32))[:, :STATES]
        scores = self.scores[:, found.bounds[index] : found.bounds[index + 1]]
        fits = np.full(self.bases[PAUSE], -np.inf)
        np.maximum.at(fits, self.bases[candidates], best_three_parts(scores[states]))
        return fits

    def _fit(self, match: Match, units: Ints, goodness: Doubles) -> Doubles:
        found, in_phone = match.alignment, match.alignment.in_phone()
        scores = self.scores.T[in_phone]
        phones = [
            np.array(list(dict.fromkeys(s))) for s in np.split(found.states, found.bounds[1:-1])
        ]
        own = float(self.scores[found.states, np.arange(len(in_phone))][in_phone].sum())
        # A poor reader fits the text badly, but fits the same phones in another order worse.
        random, decoys = np.random.default_rng(0), []
        for _ in range(_DECOYS):
            states = np.concatenate([phones[i] for i in random.permutation(units)])
            path = viterbi(chain(states), self.speech.scorer, scores, beam=_BEAM)
            decoys.append(path.score if path else own)
        lead = 1 - own / min(float(np.mean(decoys)), -1.0)
        said = {match.text.spoken[owner].token for owner in found.owners[found.owners >= 0]}
        speaking = 1 - self.posteriors[:, -1]
        unexplained = speaking[~in_phone].sum() / max(speaking.sum(), _FLOOR)
        shares = len(said) / len(match.tokens), unexplained, np.mean(goodness[:, _RANK] == 0)
        # Words that lie scattered through a text are chance finds.
        runs = sum(token - 1 not in said for token in said)
        sizes = np.log([len(units), runs, runs + np.sum(found.owners == UNTRANSCRIBED)])
        return np.array([lead, *shares, *sizes, goodness[:, 0].std(), *goodness.mean(axis=0)])


def best_three_parts(scores: Floats) -> Doubles:
    """For (phones, 3, frames) scores, each phone's best path through its three states."""
    first, middle, last = scores.cumsum(axis=2, dtype=np.float64).transpose(1, 0, 2)
    entered = np.maximum.accumulate(first - middle, axis=1)[:, :-2]
    best: Doubles = (entered + (middle - last)[:, 1:-1]).max(axis=1) + last[:, -1]
    return best
