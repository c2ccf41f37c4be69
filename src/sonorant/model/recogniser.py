"""A model and a language model, compiled for the search for words."""

import os
from typing import NamedTuple

from sonorant.errors import UsageError
from sonorant.model.model import Model
from sonorant.model.speech import Match, Speech
from sonorant.model.text_graph import PRIOR_WEIGHT, variant_weight
from sonorant.model.word_graph import Spelling, word_graph
from sonorant.ngram.model import NgramModel
from sonorant.search.backoff import BackoffAutomaton
from sonorant.search.decoder import Search, decode
from sonorant.text.tokens import Token, normalise

def E(k, d): return float(os.environ.get(k, d))
_RAREST = -20.0  # look-ahead for words that the language model all but rules out


class Settings(NamedTuple):
    language_weight: float = E("LW", 14)
    word_cost: float = E("WC", 0)
    beam: float = E("BEAM", 150)
    most_alive: int = int(E("ALIVE", 5000))
    noise_cost: float | None = None  # of letting speech pass as spoken noise; None forbids it


class Recogniser:
    def __init__(self, model: Model, language_model: NgramModel, settings: Settings) -> None:
        self._model, automaton = model, language_model.compile()
        self._tokens = [Token(word, ((normalise(word),),)) for word in language_model.vocabulary]
        words = {
            label: token.readings[0][0]
            for label, token in enumerate(self._tokens)
            if not token.text.startswith(("<", "[", "++"))  # markers, in the usual spellings
        }
        entries, unigrams = model.lexicon.pronounce(words.values()), _unigrams(automaton)
        self.guessed = sorted(word for word, entry in entries.items() if entry.guessed)
        spellings = [
            Spelling(
                label,
                tuple(model.hmms.unit_ids[phone] for phone in phones),
                variant_weight(probability) - settings.word_cost,
                settings.language_weight * max(unigrams.get(label, _RAREST), _RAREST),
            )
            for label, word in words.items()
            for phones, probability in entries[word].pronunciations
        ]
        if not spellings:
            raise UsageError(
                "none of the language model's words can be pronounced",
                "Use a language model in the acoustic model's language.",
            )
        noise_weight = None if settings.noise_cost is None else -settings.noise_cost
        graph = word_graph(spellings, model.hmms, PRIOR_WEIGHT * model.pauses.overall, noise_weight)
        self._search = Search(
            graph, automaton, settings.language_weight, settings.beam, settings.most_alive
        )

    def search(self, speech: Speech) -> list[Match | None]:
        """The best words of each piece, aligned with it."""
        return [
            speech.match_exactly(piece, self.tokens(speech, piece))
            for piece in range(len(speech.features))
        ]

    def tokens(self, speech: Speech, piece: int) -> list[Token]:
        found = decode(self._search, speech.scorer, speech.features[piece])
        return [self._tokens[label] for label in found.words]


def _unigrams(automaton: BackoffAutomaton) -> dict[int, float]:
    root = automaton.start
    while automaton.backoff_states[root] >= 0:
        root = int(automaton.backoff_states[root])
    arcs = slice(automaton.offsets[root], automaton.offsets[root + 1])
    return dict(zip(automaton.labels[arcs].tolist(), automaton.weights[arcs].tolist(), strict=True))
