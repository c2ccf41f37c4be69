"""A model and a language model, compiled for the search for words."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

from sonorant.errors import UsageError
from sonorant.lm.language_model import FirstPassModel
from sonorant.model.hmms import NOISE, PAUSE
from sonorant.model.model import Model
from sonorant.model.speech import Speech
from sonorant.model.text_graph import PRIOR_WEIGHT, variant_weight
from sonorant.model.word_graph import Spelling, word_graph
from sonorant.search.backoff import SENTENCE_BREAK
from sonorant.search.decoder import Decoder, compile_search
from sonorant.search.passing import Beams
from sonorant.search.scorer import Scorer
from sonorant.search.shortlist import restricted
from sonorant.text.pieces import JOIN
from sonorant.text.tokens import Token
from sonorant.types import Bools

OUTSIDE = "<outside>"  # a word that a language model may have for any speech at all
_MARKERS = ("<", "[", "++")  # how the other entries that are no words begin
_WORD_SHARE = 0.75  # of the beam


class Settings(NamedTuple):
    language_weight: float = 15.0
    word_cost: float = 0.0
    beam: float = 170.0
    most_alive: int = 3000
    noise_cost: float | None = None  # of letting speech pass as spoken noise; None forbids it
    lattice_beam: float = 120.0
    break_cost: float | None = None  # of starting a new sentence in a pause; None forbids it

    def narrowed(self) -> "Settings":
        """For a first pass, whose words only guide adaptation."""
        return self._replace(beam=0.75 * self.beam, most_alive=max(self.most_alive // 5, 1))


class Recogniser:
    def __init__(self, model: Model, language_model: FirstPassModel, settings: Settings) -> None:
        self.settings, self.vocabulary = settings, language_model.vocabulary
        self._key = model.lexicon.key
        words = {
            number: self._key(word.removesuffix(JOIN))
            for number, word in enumerate(self.vocabulary)
            if not word.startswith(_MARKERS)
        }
        entries, unit_of = model.lexicon.pronounce(words.values()), model.hmms.unit_ids.__getitem__
        self.guessed = sorted(w for w, e in entries.items() if e.guessed and e.pronunciations)
        self.unsayable = sorted(word for word, entry in entries.items() if not entry.pronunciations)
        spellings = [
            Spelling(
                number, tuple(map(unit_of, phones)), variant_weight(share) - settings.word_cost
            )
            for number, word in words.items()
            for phones, share in entries[word].pronunciations
        ]
        if not spellings:
            raise UsageError(
                "none of the language model's words can be pronounced",
                "Use a language model in the acoustic model's language.",
            )
        if OUTSIDE in self.vocabulary:
            spellings.append(Spelling(self.vocabulary.index(OUTSIDE), (NOISE,), 0.0))
        noise_weight = None if settings.noise_cost is None else -settings.noise_cost
        pause_weight = PRIOR_WEIGHT * model.pauses.overall
        if settings.break_cost is not None:
            spellings.append(Spelling(SENTENCE_BREAK, (PAUSE,), pause_weight - settings.break_cost))
        graph, self.spellings = word_graph(spellings, model.hmms, pause_weight, noise_weight)
        self._search = compile_search(graph, language_model.compile(), settings.language_weight)

    def among(self, allowed: Bools) -> Self:
        """A copy that finds only those of its `spellings` that are allowed."""
        fewer = copy(self)
        fewer._search = restricted(self._search, allowed)
        return fewer

    def decoder(self, *, narrow: bool = False, lattice: bool = False) -> Decoder:
        settings = self.settings.narrowed() if narrow else self.settings
        beams = Beams(settings.beam, settings.most_alive, _WORD_SHARE)
        return Decoder(self._search, beams._replace(lattice_beam=lattice * settings.lattice_beam))

    def tokens(
        self, speech: Speech, piece: int, *, narrow: bool = False, scorer: Scorer | None = None
    ) -> list[Token]:
        """The best words of a piece, by its own scorer unless another is given."""
        decoder = self.decoder(narrow=narrow)
        decoder.advance(scorer or speech.scorer, speech.features[piece])
        return self.as_tokens(decoder.best().words.tolist())

    def as_tokens(self, words: Sequence[int]) -> list[Token]:
        texts = (self.vocabulary[word] for word in words)
        return [
            Token(t, () if t == OUTSIDE else ((self._key(t.removesuffix(JOIN)),),)) for t in texts
        ]
