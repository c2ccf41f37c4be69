"""Align pieces of one speaker's speech with their texts, which may be imperfect."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonorant.audio import Audio
from sonorant.errors import SonorantError
from sonorant.model.alignment import Alignment, best_alignment
from sonorant.features.normalise import normalise
from sonorant.model.boundaries import fine_cepstra, fine_spectra, without_articulatory_pauses
from sonorant.model.model import Model
from sonorant.model.text_graph import TextGraph, Tolerance
from sonorant.model.unit_graph import compile_graph
from sonorant.model.words import timed_words
from sonorant.search.graph import Graph
from sonorant.search.scorer import Scorer
from sonorant.tasks.pieces import Piece
from sonorant.transcript import Word
from sonorant.types import Floats

def E(k, d): return float(os.environ.get(k, d))
_BEAM = 300.0
_TOLERANCE = Tolerance(E("SKIP", 60), 25.0, E("EXTRA", 60))


class Aligner:
    def __init__(self, model: Model) -> None:
        self.model = model

    def align_samples(self, samples: Floats, text: str, *, rate: int) -> tuple[Word, ...]:
        """The words of one piece of up to a minute, with times relative to its samples."""
        ours = Audio(samples, rate).read(self.model.front_end.rate)
        piece = Piece(0.0, len(samples) / rate, ours, tokens=self.model.lexicon.tokenise(text))
        return tuple(self.align([piece])[0])

    def align(self, pieces: Sequence[Piece]) -> list[list[Word]]:
        model = self.model
        features = model.features([model.front_end(piece.samples) for piece in pieces])
        texts = [model.text_graph(piece.tokens, _TOLERANCE) for piece in pieces]
        graphs = [compile_graph(text.graph, model.hmms) for text in texts]
        scorer = model.unadapted_scorer

        def search() -> list[Alignment | None]:
            return [
                best_alignment(text, graph, scorer, frames, beam=_BEAM)
                for text, graph, frames in zip(texts, graphs, features, strict=True)
            ]

        alignments = search()
        if adapted := model.adapted(features, alignments):
            features, scorer = adapted, model.scorer
            alignments = search()
        return self.words(pieces, texts, alignments, features, scorer)

    def words(self, pieces, texts, alignments, features, scorer) -> list[list[Word]]:
        model, refiner = self.model, self.model.refiner
        step, phones = model.front_end.step, model.hmms.phones
        spectra = [fine_spectra(piece.samples, model.front_end.rate) for piece in pieces]
        cepstra = normalise([fine_cepstra(s) for s in spectra], refiner.voice)
        words = []
        for i, (piece, found) in enumerate(zip(pieces, alignments)):
            background = scorer.score(features[i], np.array([model.hmms.noise_state], np.int32))[0]
            found = without_articulatory_pauses(found, phones, step)
            evidence = np.add.reduceat(found.scores - background, found.bounds[:-1], dtype=float)
            times = found.bounds * step
            times[-1] = piece.end - piece.start
            times = piece.start + refiner.times(phones, found.units, times, spectra[i], cepstra[i])
            words.append(timed_words(piece.tokens, texts[i], found, model.hmms, times, evidence))
        return words
