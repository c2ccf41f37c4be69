"""One speaker's pieces of speech, as the passes of a search see them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonorant.acoustic.acoustic_model import Observed
from sonorant.acoustic.gmm import Occupancy
from sonorant.acoustic.transforms import transformed
from sonorant.features.context import project
from sonorant.features.normalise import normalise, silent, steady
from sonorant.model.alignment import Alignment, best_alignment, joined
from sonorant.model.boundaries import fine_cepstra, fine_spectra, without_articulatory_pauses
from sonorant.model.model import Model
from sonorant.model.text_graph import TextGraph
from sonorant.model.words import timed_words
from sonorant.search.graph import Graph
from sonorant.search.scorer import Scorer
from sonorant.text.tokens import Token
from sonorant.transcript import Word
from sonorant.types import Array, Floats, Ints

BEAM = 300.0
_NOTHING = np.empty(0, np.int32)
_SILENCE_BONUS = 50.0  # that a pause gets on silent frames, whatever their spectrum
_STEADY_EVIDENCE = -2.0  # the most that hum or hiss says for any phone
_BACKGROUND, _BONUS = -2, -1  # columns after the features


class Match(NamedTuple):
    """A text, aligned with one piece."""

    tokens: Sequence[Token]
    text: TextGraph
    alignment: Alignment
    evidence: Floats  # for each frame, how much better its state fits than speech in general


class Speech:
    def __init__(self, model: Model, pieces: Sequence[Floats]) -> None:
        """The pieces are samples at the model's rate."""
        if model.compensation:
            model, pieces = model.compensation.suit(model, pieces)
        self._model, self._pieces, self._noise = model, pieces, model.hmms.noise_state
        frames = [model.front_end(samples) for samples in pieces]
        self._frames, together = normalise(frames, model.voice), np.concatenate(frames)
        self.features = [project(piece, model.projection) for piece in self._frames]
        step = model.front_end.step
        self._steady, self._silent = self._split(steady(together, step)), silent(together, step)
        self.scorer: Scorer = model.unadapted_scorer
        self._extended: list[Floats] = []

    def match(
        self, piece: int, tokens: Sequence[Token], text: TextGraph, graph: Graph, beam: float = BEAM
    ) -> Match | None:
        """None means that the piece is too short for the graph."""
        frames, scorer = self._with_background(piece), _Reusing(self.scorer, self._noise)
        found = best_alignment(text, graph, scorer, frames, beam=beam)
        if not found:
            return None
        evidence = found.scores - frames[:, _BACKGROUND]
        np.minimum(evidence, _STEADY_EVIDENCE, out=evidence, where=self._steady[piece])
        return Match(tokens, text, found, evidence)

    def match_exactly(self, piece: int, tokens: Sequence[Token]) -> Match | None:
        text = self._model.text_graph(tokens)
        return self.match(piece, tokens, text, text.compile(self._model.hmms))

    def adapt(self, matches: Sequence[Match | None], *, rounds: int = 0) -> bool:
        """Fit the features to the model, given each piece's first pass. False if too little.

        That transform rests on the blurred first-pass Gaussians. With `rounds`, the words are
        aligned again, and it is estimated so many times more with the sharp ones.
        """
        plain = self.features
        if not self._model.first_pass_scorer or not self._estimate(plain, matches, 1):
            return False
        if rounds:
            again = [m and self.match_exactly(i, m.tokens) for i, m in enumerate(matches)]
            self._estimate(plain, again, rounds)
        return True

    def finish_adapting(self) -> None:
        """Hand over from the Gaussians to the model's other scorer, if it has one."""
        if acoustic := self._model.acoustic:
            pieces = zip(self._pieces, self._frames, self.features, strict=True)
            self.features = [acoustic.observe(Observed(*piece)) for piece in pieces]
            self.scorer, self._extended = acoustic, []

    def _estimate(self, plain: list[Floats], matches: Sequence[Match | None], rounds: int) -> bool:
        parts = [m.alignment.speech() if m else Occupancy.of_path(_NOTHING) for m in matches]
        speech, frames = joined(parts, [len(piece) for piece in plain]), np.concatenate(plain)
        adapted = None if plain is self.features else np.concatenate(self.features)
        for _ in range(rounds):
            if (transform := self._model.speaker_transform(frames, speech, adapted)) is None:
                return False
            adapted = transformed(frames, transform)
        assert adapted is not None
        self.features, self.scorer, self._extended = self._split(adapted), self._model.scorer, []
        return True

    def _split(self, frames: Array) -> list[Array]:
        return np.split(frames, np.cumsum([len(piece) for piece in self.features])[:-1])

    def words(self, matches: Sequence[Match | None], starts: Sequence[float]) -> list[list[Word]]:
        """Each piece's words, with fine boundaries, given the time at which the piece starts."""
        model, refiner, clarity = self._model, self._model.refiner, typical_evidence(matches)
        rate, step, phones = model.front_end.rate, model.front_end.step, model.hmms.phones
        spectra = [fine_spectra(samples, rate) for samples in self._pieces if refiner]
        fine = (
            normalise([fine_cepstra(frames) for frames in spectra], refiner.voice)
            if refiner
            else []
        )
        words: list[list[Word]] = [[] for _ in matches]
        for i, match in enumerate(matches):
            if match:
                found = without_articulatory_pauses(match.alignment, phones, step)
                evidence = np.add.reduceat(match.evidence, found.bounds[:-1], dtype=float)
                times = found.bounds.astype(np.float64) * step
                times[-1] = len(self._pieces[i]) / rate
                if refiner:
                    times = refiner.times(phones, found, times, spectra[i], fine[i])
                times += starts[i]
                words[i] = timed_words(
                    match.tokens, match.text, found, model.hmms, times, evidence, clarity
                )
        return words

    def _with_background(self, piece: int) -> Floats:
        """The piece's features, their score as speech in general, and the pause's bonus."""
        if not self._extended:
            frames = np.concatenate(self.features)
            background = self.scorer.score(frames, np.array([self._noise], np.int32))[0]
            bonus = np.float32(_SILENCE_BONUS) * self._silent
            self._extended = self._split(np.column_stack([frames, background, bonus]))
        return self._extended[piece]


class _Reusing(NamedTuple):
    """Scores extended frames. The noise state costs as much as all the others, and is known."""

    scorer: Scorer
    noise_state: int  # the pause's states are those below it

    @property
    def state_count(self) -> int:
        return self.scorer.state_count

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        known = state_ids == self.noise_state
        # Another state stands in for it, so that the rows stay in place.
        others = np.where(known, np.int32(self.state_count - 1), state_ids)
        scores = self.scorer.score(frames[:, :_BACKGROUND].copy(), others)
        scores[known] = frames[:, _BACKGROUND]
        scores[state_ids < self.noise_state] += frames[:, _BONUS]
        return scores


def typical_evidence(matches: Sequence[Match | None]) -> float:
    """How clear this speech is to the model: the mean evidence of the frames in phones."""
    parts = [match.evidence[match.alignment.in_phone()] for match in matches if match]
    evidence = np.concatenate(parts) if parts else np.zeros(0)
    return float(evidence.mean()) if len(evidence) else 0.0
