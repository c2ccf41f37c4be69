"""One speaker's speech to timed words: a narrow first pass, adaptation, and a pass that keeps a
lattice. A free phone loop runs beside it, as a yardstick for the words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any, NamedTuple, Self

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.runs import runs
from sonorant.features.normalise import steady
from sonorant.lm.language_model import FirstPassModel, LanguageModel
from sonorant.model import word_confidence
from sonorant.model.matcher import Warp
from sonorant.model.model import Model
from sonorant.model.open_grammar import OpenGrammar, fits_grammar
from sonorant.model.phone_loop import FreePhones, PhoneLoop
from sonorant.model.recogniser import OUTSIDE, Recogniser, Settings
from sonorant.model.rescorer import Rescorer
from sonorant.model.speech import Match, Speech, typical_evidence
from sonorant.model.spoken import spoken_words
from sonorant.pretrained.log_mel import RATE as VOICE_RATE
from sonorant.pretrained.voice import STEP, VoiceDetector
from sonorant.search.backoff import SENTENCE_BREAK
from sonorant.search.lattice import Lattice
from sonorant.search.scorer import BLOCK
from sonorant.text.pieces import joined_text, joined_words
from sonorant.text.tokens import Token
from sonorant.transcript import Mark, Phone, Status, Word
from sonorant.types import Array, Bools, Doubles, Floats

_ADAPTATION_ROUNDS = 3
# A piece is passed over if it has fewer frames of voice than this, and its phones fit each frame
# by less than this much better than speech in general does.
_LEAST_VOICED, _LEAST_EVIDENCE = 10, 2.0


class Alternative(NamedTuple):
    text: str
    score: float  # acoustic log-likelihood plus the scaled log-probability of the words


class Heard(NamedTuple):
    """What one piece of speech was found to hold."""

    sentences: list[list[Word]]  # speech outside a grammar is one UNTRANSCRIBED word
    unknown: list[Mark]  # likely words outside the vocabulary, labelled with the phones heard
    lattice: Lattice | None  # None if there was no speech
    vocabulary: Sequence[str]  # of the lattice
    tokens: Sequence[Token] = ()
    clues: Doubles = np.zeros((0, len(word_confidence.UNKNOWN)))  # behind each word's confidence
    warps: Sequence[Warp] = ()  # how a recogniser of templates matched each command

    @property
    def words(self) -> list[Word]:
        return [word for sentence in self.sentences for word in sentence]

    def alternatives(self, count: int) -> list[Alternative]:
        """The lattice's best sequences of words, from the best down."""
        if self.lattice is None:
            return []
        words = self.lattice.words
        return [
            Alternative(joined_text(self.vocabulary[w] for w in words[path] if w >= 0), score)
            for score, path in islice(self.lattice.paths(), count)
        ]


class _Reading(NamedTuple):
    """The chosen words of a piece, not yet timed."""

    lattice: Lattice
    free: FreePhones
    tokens: list[Token]
    sentences: Array  # the number of each word's
    clues: Doubles
    confidences: Doubles
    unknown: Bools
    spoken: Bools  # false for words that only noise gave rise to


class Transcriber:
    """Safe to use from several threads."""

    _sources: tuple[Any, ...]

    def __new__(
        cls, model: Model, language_model: FirstPassModel, settings: Settings, **options: Any
    ) -> Self:
        """Notes what it is made from, whatever a subclass then does with that."""
        self = super().__new__(cls)
        own = language_model is vars(model).get("language_model")  # without unpacking it
        self._sources = None if own else language_model, settings, options
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process compiles it again."""
        return _compiled, (type(self), self.model, *self._sources)

    def with_model(self, model: Model) -> "Transcriber":
        return _compiled(type(self), model, *self._sources)

    def __init__(
        self,
        model: Model,
        language_model: FirstPassModel,
        settings: Settings,
        *,
        rescore: LanguageModel | None = None,
        rescore_weight: float = 1.0,
    ) -> None:
        self.model, self._language_model = model, language_model
        self.recogniser = Recogniser(model, language_model, settings)
        self._rescorer = rescore and Rescorer(rescore, language_model.vocabulary, rescore_weight)
        self._phone_loop, self._voice = PhoneLoop(model), VoiceDetector()
        has_grammar = isinstance(language_model, OpenGrammar)
        self._outside_cost = model.acoustic.outside_cost if model.acoustic and has_grammar else 0.0

    def hear(
        self,
        pieces: Sequence[Floats],
        starts: Sequence[float],
        earlier: Sequence[tuple[Floats, Sequence[Token]]] = (),
    ) -> list[Heard]:
        """The pieces are samples at the model's rate. `earlier` is more of the same voice, with
        its words, and serves only normalisation and adaptation."""
        speech = Speech(self.model, [*pieces, *(samples for samples, _ in earlier)])
        voice = [self._voice_in(s, len(f)) for s, f in zip(pieces, speech.features, strict=False)]
        guides: list[Match | None] = []
        wanted = []
        recognisers = [self._recogniser_for(samples) for samples in pieces]
        for piece, recogniser in enumerate(recognisers):
            match = speech.match_exactly(piece, recogniser.tokens(speech, piece, narrow=True))
            clear = typical_evidence([match]) > _LEAST_EVIDENCE
            wanted.append(clear or (voice[piece] > 0.5).sum() >= _LEAST_VOICED)
            guides.append(match if wanted[-1] else None)
        guides += [
            speech.match_exactly(i, said) for i, (_, said) in enumerate(earlier, len(pieces))
        ]
        speech.adapt(guides, rounds=_ADAPTATION_ROUNDS)
        speech.finish_adapting()

        readings = [
            self._read(speech, i, voice[i], recogniser) if wanted[i] else None
            for i, recogniser in enumerate(recognisers)
        ]
        matches = [reading and _aligned(speech, i, reading) for i, reading in enumerate(readings)]
        timed = speech.words([*matches, *[None] * len(earlier)], starts)
        return [self._heard(*piece) for piece in zip(readings, timed, starts, strict=False)]

    def _recogniser_for(self, samples: Floats) -> Recogniser:
        return self.recogniser

    def _voice_in(self, samples: Floats, frame_count: int) -> Floats:
        """Each frame's probability of speech."""
        if not len(samples):
            return np.zeros(frame_count, np.float32)
        if samples.ndim > 1:  # the rows of a feature file
            return (~steady(samples)).astype(np.float32)
        front_end = self.model.front_end
        steps = self._voice.probabilities(Audio(samples, front_end.rate).read(VOICE_RATE))
        return steps.take((np.arange(frame_count) * front_end.step / STEP).astype(int), mode="clip")

    def _search(
        self, speech: Speech, piece: int, recogniser: Recogniser
    ) -> tuple[Lattice, FreePhones, Doubles]:
        """Also returns by how much the phones beat speech in general, up to each frame."""
        features, states = speech.features[piece], np.arange(speech.scorer.state_count, dtype="i4")
        words, phones = recogniser.decoder(lattice=True), self._phone_loop.decoder()
        general = [np.zeros(1)]
        for first in range(0, len(features), BLOCK):
            scores = speech.scorer.score(features[first : first + BLOCK], states)
            phones.advance_scored(scores)
            general.append(scores[self.model.hmms.noise_state].astype(np.float64))
            scores[self.model.hmms.noise_state] -= self._outside_cost
            words.advance_scored(scores)
        lattice, free = words.lattice(), self._phone_loop.result(phones)
        if self._rescorer:
            lattice = self._rescorer(lattice, self.recogniser.settings.lattice_beam)
        return lattice, free, free.fit - np.concatenate(general).cumsum()

    def _read(self, speech: Speech, piece: int, voice: Floats, recogniser: Recogniser) -> _Reading:
        lattice, free, evidence = self._search(speech, piece, recogniser)
        path = lattice.best_path()
        words = lattice.words[path]
        numbers = np.cumsum(words == SENTENCE_BREAK)
        links, sentences = path[words >= 0], numbers[words >= 0]
        tokens = self.recogniser.as_tokens(lattice.words[links].tolist())
        if isinstance(self._language_model, OpenGrammar):
            for number in np.unique(sentences):
                own = np.flatnonzero(sentences == number)
                said = [tokens[i].text for i in own]
                if not fits_grammar(
                    self._language_model, said, lattice, path[numbers == number], free
                ):
                    tokens[own[0] : own[-1] + 1] = [Token(OUTSIDE, ())] * len(own)
        clues = word_confidence.word_clues(lattice, links, free)
        excesses = free.excesses(lattice)[links]
        right = word_confidence.confidences(clues, excesses)
        spoken = spoken_words(lattice.starts[links], lattice.ends[links], voice, evidence)
        unknown = word_confidence.likely_unknown(clues, excesses)
        return _Reading(lattice, free, tokens, sentences, clues, right, unknown, spoken)

    def _heard(self, reading: _Reading | None, words: list[Word], start: float) -> Heard:
        vocabulary = self.recogniser.vocabulary
        if reading is None:
            return Heard([], [], None, vocabulary)
        step, kept = self.model.front_end.step, np.flatnonzero(reading.spoken[: len(words)])

        def phones(first: Word, last: Word) -> tuple[Phone, ...]:
            found = reading.free.between((first.start - start) / step, (last.end - start) / step)
            times = start + step * np.array([(phone.start, phone.end) for phone in found])
            edges = times.clip(first.start, last.end).round(7).tolist()
            return tuple(Phone(p.label, *edge) for p, edge in zip(found, edges, strict=True))

        right = reading.confidences.round(3).tolist()
        sentences = []
        for _, members in groupby(kept.tolist(), reading.sentences.__getitem__):
            own = [replace(words[i], confidence=right[i]) for i in members]
            if own[0].text == OUTSIDE:
                heard = phones(own[0], own[-1])
                own = [Word("", own[0].start, own[-1].end, 0.0, Status.UNTRANSCRIBED, heard)]
            sentences.append(joined_words(own))

        flags = (reading.spoken & reading.unknown)[: len(words)]
        flags &= np.array([word.text != OUTSIDE for word in words], np.bool_)
        unknown = [
            Mark(
                " ".join(p.label for p in phones(words[a], words[b - 1])),
                words[a].start,
                words[b - 1].end,
            )
            for a, b in runs(flags)
        ]
        lattice = reading.lattice if sentences else None
        return Heard(sentences, unknown, lattice, vocabulary, reading.tokens, reading.clues[kept])


def _compiled(
    kind: type[Transcriber], model: Model, words: Any, settings: Settings, options: dict[str, Any]
) -> Transcriber:
    return kind(model, words or model.language_model, settings, **options)  # type: ignore[arg-type]


def _aligned(speech: Speech, piece: int, reading: _Reading) -> Match | None:
    """A last word that the end of the piece cuts off may not fit."""
    tokens = reading.tokens
    return speech.match_exactly(piece, tokens) or speech.match_exactly(piece, tokens[:-1])
