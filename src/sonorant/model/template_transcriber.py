"""Speech to words by templates. The one search finds the commands; each is then laid against its
template, which gives its words' times and says whether it is a command at all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from math import inf
from typing import NamedTuple

import numpy as np

from sonorant.dsp.end_points import LONGEST_CLOSURE
from sonorant.dsp.runs import covered
from sonorant.errors import UsageError
from sonorant.lm.language_model import FirstPassModel, LanguageModel
from sonorant.model.matcher import Warp
from sonorant.model.model import Model
from sonorant.model.open_grammar import OpenGrammar
from sonorant.model.recogniser import OUTSIDE, Settings
from sonorant.model.template_frames import (
    LEAST_VOICED,
    Sound,
    analyse,
    distances,
    features,
    frame_size,
)
from sonorant.model.template_graph import (
    FIRST_FRAME,
    NO_TEMPLATE,
    OTHER,
    PAUSE,
    Part,
    template_graph,
)
from sonorant.model.template_likeness import Likeness, probability
from sonorant.model.templates import TemplateMatcher
from sonorant.model.transcriber import Heard, Transcriber
from sonorant.ngram.kneser_ney import estimate
from sonorant.search.backoff import SENTENCE_BREAK
from sonorant.search.decoder import Decoder, compile_search
from sonorant.search.lattice import NO_WORD, Lattice
from sonorant.search.passing import Beams
from sonorant.search.scorer import BLOCK
from sonorant.text.tokens import Token, normalise
from sonorant.transcript import Status, Word
from sonorant.types import Array, Doubles, Floats

_SCALE = 30.0  # from distances to scores like the Gaussians', for which the beams are set
_COMMAND_COST, _WORD_COST = 60.0, -20.0  # the language model already charges much for a word
_OTHER_DISTANCE = 0.9  # of any frame to speech outside a grammar
_FARTHEST = 2.0
_ASIDE = 10.0  # decibels below its phrase, at which a doubtful match is mere background
_PRUNING = 1.4  # a template is given up at so many times the best one's distance
_POSTERIOR_SCALE = 0.04


class _Found(NamedTuple):
    """One command, or a stretch of other sound."""

    words: list[Word]  # timed from the piece's start
    warp: Warp | None = None
    clues: Doubles = np.zeros(0)
    odds: float = -inf  # that it is a command, as a logarithm
    sentence: int = 0
    said: Sequence[str] = ()  # in the language model's words


class TemplateTranscriber(Transcriber):
    def __init__(
        self,
        model: Model,
        language_model: FirstPassModel,
        settings: Settings,
        *,
        rescore: LanguageModel | None = None,
        rescore_weight: float = 1.0,
    ) -> None:
        assert isinstance(model.matcher, TemplateMatcher)
        self._matcher = matcher = model.matcher
        stored = _own_features(matcher, model)
        weight = settings.language_weight
        if matcher.commands and language_model is model.language_model:
            # Any command may follow any other, however seldom it was recorded.
            said = [token.likeliest for t in matcher.templates for token in t.tokens]
            language_model, weight = estimate(said, 1), 1.0
        super().__init__(
            model, language_model, settings, rescore=rescore, rescore_weight=rescore_weight
        )
        self._numbers = {normalise(w): n for n, w in enumerate(language_model.vocabulary)}
        chains = [c for number in range(len(matcher.templates)) if (c := self._chain(number))]
        if not chains:
            remedy = "Use the words of the transcripts that the model was trained on."
            raise UsageError("no template has only words of this language model", remedy)
        self._likeness = Likeness(matcher.templates, stored)
        self._usable = [chain[0].template for chain in chains]
        heard = {part.word for chain in chains for part in chain}
        self.recogniser.guessed = []
        self.recogniser.unsayable = sorted(
            word for word, n in self._numbers.items() if n not in heard and word[0] != "<"
        )
        if OUTSIDE in self._numbers:
            other = range(OTHER, OTHER + 1)
            chains.append([Part(NO_TEMPLATE, self._numbers[OUTSIDE], other, -_COMMAND_COST)])
        graph, self._parts = template_graph(
            chains, matcher.matching.slope or 1, settings.break_cost
        )
        self._compiled = compile_search(graph, language_model.compile(), weight)
        beam = settings.beam if matcher.connected else inf
        self._beams = Beams(beam, settings.most_alive, 1.0, settings.lattice_beam)

    def hear(
        self,
        pieces: Sequence[Floats],
        starts: Sequence[float],
        earlier: Sequence[tuple[Floats, Sequence[Token]]] = (),
    ) -> list[Heard]:
        return [self._hear(*piece) for piece in zip(pieces, starts, strict=True)]

    def _chain(self, number: int) -> list[Part]:
        """A template's words. There are none if the language model lacks one."""
        matcher, parts = self._matcher, []
        tokens, edges = matcher.templates[number]
        for token, first, end in zip(tokens, edges, edges[1:], strict=False):
            written = normalise(token.text)
            words = (written,) if written in self._numbers else token.likeliest
            if not set(words) <= self._numbers.keys():
                return []
            parts += [Part(number, self._numbers[word], range(0)) for word in words]
            if matcher.connected:
                parts[-1] = parts[-1]._replace(states=range(FIRST_FRAME + first, FIRST_FRAME + end))
        if not matcher.connected:
            state = FIRST_FRAME + number
            parts[-1] = parts[-1]._replace(states=range(state, state + 1))
        parts[0] = parts[0]._replace(weight=-(_COMMAND_COST if matcher.commands else _WORD_COST))
        return parts

    def _hear(self, samples: Floats, start: float) -> Heard:
        matcher, vocabulary = self._matcher, self.recogniser.vocabulary
        sound = analyse(samples, self.model)
        if not len(sound.spans):
            return Heard([], [], None, vocabulary)
        heard = features(sound.frames, matcher.noise - sound.noise, self.model)
        stored = features(matcher.frames, sound.noise - matcher.noise, self.model)
        lattice = (self._connected if matcher.connected else self._isolated)(sound, heard, stored)
        if self._rescorer:
            lattice = self._rescorer(lattice, self._beams.lattice_beam)
        found = list(self._commands(lattice, heard, stored))
        sentences = self._sentences(found, samples, sound)
        end = start + len(samples) / self.model.front_end.rate
        return Heard(
            [[_moved(word, start, end) for word in words] for words in sentences],
            [],
            _without_rejected(lattice, found, sentences, self.model.front_end.step),
            vocabulary,
            clues=np.array([one.clues for one in found if one.warp]),
            warps=[f.warp._replace(start=start + f.warp.start) for f in found if f.warp],
        )

    def _connected(self, sound: Sound, heard: Floats, stored: Floats) -> Lattice:
        pauses, decoder = _pause_distances(sound, heard), Decoder(self._compiled, self._beams)
        states = np.pad(stored, ((FIRST_FRAME, 0), (0, 0)))
        for first in range(0, len(heard), BLOCK):
            block = slice(first, first + BLOCK)
            apart = distances(states, heard[block])
            apart[PAUSE], apart[OTHER] = pauses[block], _OTHER_DISTANCE
            decoder.advance_scored(np.multiply(apart, -_SCALE, out=apart))
        return decoder.lattice()

    def _isolated(self, sound: Sound, heard: Floats, stored: Floats) -> Lattice:
        """For the search, each span is one frame between two pauses, and each template a state."""
        matcher, spans = self._matcher, sound.spans
        ours, theirs = heard.astype(np.float64), stored.astype(np.float64)
        scores = np.full((FIRST_FRAME + len(matcher.templates), 2 * len(spans) + 1), -inf, "f4")
        scores[PAUSE, ::2] = 0
        for column, (first, end) in zip(scores.T[1::2], spans.tolist(), strict=True):
            apart, most = np.full(len(column), inf), inf
            for number in self._usable:
                template = theirs[matcher.templates[number].frames]
                distance = matcher.matching.distance(ours[first:end], template, most)
                apart[FIRST_FRAME + number], most = distance, min(most, _PRUNING * distance)
            apart[OTHER] = _OTHER_DISTANCE
            column[1:] = -_SCALE * (end - first) * np.minimum(apart[1:], _FARTHEST)
        decoder = Decoder(self._compiled, self._beams)
        decoder.advance_scored(scores)
        lattice, edges = decoder.lattice(), np.array([0, *spans.ravel(), len(heard)], np.int32)
        ceiling = np.interp(np.arange(len(heard) + 1), edges, lattice.ceiling)
        return lattice._replace(frames=edges[lattice.frames], ceiling=ceiling)

    def _commands(self, lattice: Lattice, heard: Floats, stored: Floats) -> Iterator[_Found]:
        posteriors, sentence = lattice.posteriors(_POSTERIOR_SCALE), 0
        starts, ends, step = lattice.starts, lattice.ends, self.model.front_end.step
        path = lattice.best_path()
        links: list[int] = []
        for link in path[lattice.labels[path] >= 0].tolist():
            label = lattice.labels[link]
            part = self._parts[label]
            if part.word == SENTENCE_BREAK:
                sentence += 1
            elif part.template == NO_TEMPLATE:
                other = _other(starts[link] * step, ends[link] * step)
                yield _Found([other], sentence=sentence)
            else:
                links.append(link)
                if not any(p.template == part.template for p in self._parts[label + 1 : label + 2]):
                    frames = np.concatenate([np.arange(starts[n], ends[n]) for n in links])
                    sure = min(_posterior(lattice, posteriors, n) for n in links)
                    said = [self.recogniser.vocabulary[word] for word in lattice.words[links]]
                    laid = self._laid(part.template, frames, heard, stored, sure)
                    yield laid._replace(sentence=sentence, said=said)
                    links = []

    def _laid(
        self, number: int, frames: Array, heard: Floats, stored: Floats, sure: float
    ) -> _Found:
        template, step = self._matcher.templates[number], self.model.front_end.step
        ours, theirs = heard[frames].astype(np.float64), stored[template.frames].astype(np.float64)
        path = self._matcher.matching.path(ours, theirs)
        clues, odds = self._likeness.judge(template, stored, ours, theirs, path)
        likeness = probability(odds)
        firsts, lasts = _shares(path, np.subtract(template.edges[:-1], template.edges[0]))
        times = (step * np.column_stack([frames[firsts], frames[lasts] + 1])).tolist()
        right = round(sure * likeness if self._matcher.commands else sure, 3)
        words = [
            Word(t.text, a, b, right) for t, (a, b) in zip(template.tokens, times, strict=True)
        ]
        warp = Warp(template.text, times[0][0], step, ours, theirs, path, likeness)
        return _Found(words, warp, clues, odds)

    def _sentences(self, found: list[_Found], samples: Floats, sound: Sound) -> list[list[Word]]:
        """Phrases that are no commands give no words; those with a voice are marked as speech."""
        sentences, step = [], self.model.front_end.step
        voice = cache(lambda: self._voice_in(samples, len(sound.frames)) > 0.5)
        for whole in self._phrases(found):
            phrase = _foreground(whole, sound.decibels, step) if self._matcher.commands else whole
            words, accepted = [w for one in phrase for w in one.words], self._accepted(phrase)
            first, end = words[0].start, words[-1].end
            vouched = accepted and self._matcher.reject > 0
            if vouched or voice()[round(first / step) : round(end / step)].sum() >= LEAST_VOICED:
                sentences.append(words if accepted else [_other(first, end)])
        return sentences

    def _phrases(self, found: list[_Found]) -> Iterator[list[_Found]]:
        """Sentences; or where no grammar joins commands, the runs of them between pauses."""
        loose = self._matcher.commands and not isinstance(self._language_model, OpenGrammar)
        for _, members in groupby(found, lambda one: one.sentence):
            phrase: list[_Found] = []
            for one in members:
                gap = one.words[0].start - phrase[-1].words[-1].end if phrase else 0
                if loose and gap >= LONGEST_CLOSURE:
                    yield phrase
                    phrase = []
                phrase.append(one)
            yield phrase

    def _accepted(self, phrase: list[_Found]) -> bool:
        """Other speech often holds a few syllables like a command, so a phrase is judged whole."""
        if not all(one.warp for one in phrase):
            return False
        if isinstance(self._language_model, OpenGrammar):
            said = [word for one in phrase for word in one.said]
            if not np.isfinite(self._language_model.log_probabilities([said])[0]).all():
                return False
        lengths = [len(one.warp.heard) for one in phrase if one.warp]
        odds = np.average([one.odds for one in phrase], weights=lengths)
        return probability(float(odds)) >= self._matcher.reject


def _own_features(matcher: TemplateMatcher, model: Model) -> Doubles:
    """The templates', with no noise added."""
    if matcher.frames.shape[1] == frame_size(model):
        with np.errstate(all="ignore"):
            stored = features(matcher.frames, 0 * matcher.noise, model)
        if np.isfinite(stored).all():
            return stored.astype(np.float64)
    raise UsageError("the model's templates do not fit its front end", "Train it again.")


def _pause_distances(sound: Sound, heard: Floats) -> Floats:
    """From the background; and outside the end points, none."""
    inside = covered(sound.spans, len(heard))
    quietest = np.argsort(sound.decibels)[: 1 + len(heard) // 50]
    background = heard[quietest if inside.all() else ~inside].mean(axis=0, keepdims=True)
    apart: Floats = distances(background, heard)[0] * inside
    return apart


def _foreground(phrase: list[_Found], decibels: Floats, step: float) -> list[_Found]:
    """Without the faint sounds that only happen to touch a command."""
    spans = ((one.words[0].start / step, one.words[-1].end / step) for one in phrase)
    peaks = [decibels[round(first) : round(end)].max(initial=-inf) for first, end in spans]
    return [
        one
        for one, peak in zip(phrase, peaks, strict=True)
        if peak >= max(peaks) - _ASIDE or one.odds > 0
    ]


def _without_rejected(
    lattice: Lattice, found: list[_Found], sentences: list[list[Word]], step: float
) -> Lattice | None:
    """What gave no text must not come back as a command among the alternatives."""
    kept = {word.start for words in sentences for word in words if word.text}
    if not kept:
        return None
    middles, words = step * (lattice.starts + lattice.ends) / 2, lattice.words.copy()
    for one in found:
        first, end = one.words[0].start, one.words[-1].end
        if first not in kept:
            words[(words >= 0) & (first <= middles) & (middles < end)] = NO_WORD
    return lattice._replace(words=words)


def _shares(path: Array, starts: Array) -> tuple[Array, Array]:
    """The first and the last heard frame of each word, given its first frame in the template."""
    count, places = path[-1, 0] + 1, np.arange(len(starts))
    # Each word keeps a frame, as far as the frames go.
    spare = np.maximum.accumulate(path[np.searchsorted(path[:, 1], starts), 0] - places)
    firsts = np.maximum(np.minimum(spare, count - len(starts)) + places, 0)
    return firsts, np.maximum(np.append(firsts[1:], count) - 1, firsts)


def _posterior(lattice: Lattice, posteriors: Doubles, link: int) -> float:
    """Of the link's word, at its middle."""
    middle = (lattice.starts[link] + lattice.ends[link]) / 2
    there = (lattice.starts <= middle) & (middle <= lattice.ends)
    return min(float(posteriors[there & (lattice.words == lattice.words[link])].sum()), 1.0)


def _other(start: float, end: float) -> Word:
    return Word("", float(start), float(end), 0.0, Status.UNTRANSCRIBED)


def _moved(word: Word, start: float, end: float) -> Word:
    return replace(
        word, start=round(start + word.start, 7), end=round(min(start + word.end, end), 7)
    )
