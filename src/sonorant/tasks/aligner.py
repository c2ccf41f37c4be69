"""Align pieces of one speaker's speech with their texts, which may be imperfect."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonorant.audio import Audio
from sonorant.model.model import Model
from sonorant.model.speech import BEAM, Match, Speech, typical_evidence
from sonorant.model.text_graph import UNTRANSCRIBED, TextGraph, Tolerance
from sonorant.search.graph import Graph
from sonorant.tasks.pieces import Piece
from sonorant.text.tokens import Token
from sonorant.transcript import Word
from sonorant.types import Floats

P = dict(s1=100., e1=100., s2=30., e2=30., n2=5., a=.3, b=1., a2=.5, b2=1., first=-1., wide=500., force=0)


class Attempt:
    """A text's graph, which lets a path depart from the text at a cost."""

    def __init__(self, model: Model, tokens: Sequence[Token], tolerance: Tolerance) -> None:
        self._tokens, self._text = tokens, model.text_graph(tokens, tolerance)
        self._graph = self._text.compile(model.hmms)
        self._untranscribed = (self._text.owners[self._graph.labels] == UNTRANSCRIBED)[self._graph.targets]

    def match(self, speech: Speech, piece: int, bonus: float, beam: float = BEAM) -> Match | None:
        """Each frame of untranscribed speech gets the `bonus` over speech in general."""
        weights = self._graph.weights + np.float32(bonus) * self._untranscribed
        return speech.match(piece, self._tokens, self._text, self._graph._replace(weights=weights), beam)


def departures(match: Match | None) -> int:
    if not match:
        return 0
    owners = match.alignment.owners.tolist()
    said = {match.text.spoken[owner].token for owner in owners if owner >= 0}
    return len(match.tokens) - len(said) + owners.count(UNTRANSCRIBED)


class Aligner:
    def __init__(self, model: Model) -> None:
        self.model = model

    def align_samples(self, samples: Floats, text: str, *, rate: int) -> tuple[Word, ...]:
        """The words of one piece of up to a minute, with times relative to its samples."""
        ours = Audio(samples, rate).read(self.model.front_end.rate)
        piece = Piece(0.0, len(samples) / rate, ours, tokens=self.model.lexicon.tokenise(text))
        return tuple(self.align([piece])[0])

    def align(self, pieces: Sequence[Piece]) -> list[list[Word]]:
        speech = Speech(self.model, [piece.samples for piece in pieces])
        attempts = [Attempt(self.model, piece.tokens, Tolerance(P["s1"], 25, P["e1"])) for piece in pieces]
        matches = [a.match(speech, i, P["first"]) for i, a in enumerate(attempts)]
        clarity = typical_evidence(matches)
        if speech.adapt(matches):
            matches = [a.match(speech, i, P["a"] * clarity - P["b"]) for i, a in enumerate(attempts)]
        clarity = typical_evidence(matches)
        for i, piece in enumerate(pieces):
            if departures(matches[i]) or P["force"]:
                attempt = Attempt(self.model, piece.tokens, Tolerance(P["s2"], P["n2"], P["e2"]))
                matches[i] = attempt.match(speech, i, P["a2"] * clarity - P["b2"], P["wide"])
        return speech.words(matches, [piece.start for piece in pieces])
