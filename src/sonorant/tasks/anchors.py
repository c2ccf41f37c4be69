"""Cut a long recording and its text into short spans, where the two surely agree.

The recording is recognised with a language model of its own text, and the result is matched
with the text as a whole (after Moreno and others 1998). Runs of matching words are anchors.
Nothing depends on a beam following the text, so any amount of either may be missing.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from sonorant.dsp.segment import cut_at_pauses
from sonorant.model.model import Model
from sonorant.model.recogniser import Recogniser, Settings
from sonorant.model.speech import Speech
from sonorant.model.text_graph import Tolerance
from sonorant.ngram.kneser_ney import estimate
from sonorant.parallel import parallel_map
from sonorant.tasks.cuts import cut_span
from sonorant.tasks.utterances import Span
from sonorant.text.matching import SURE_RUN, matching_runs
from sonorant.text.tokens import Token
from sonorant.types import Floats

_SEARCH = Settings(
    language_weight=12.0, word_cost=0.0, beam=130.0, most_alive=1500, noise_cost=60.0
)
_CHUNK = 12.0  # seconds recognised at a time: few, since each is normalised as one speaker
_SENTENCE = 20  # words: the model must let a chunk start and end anywhere
_WORST_EVIDENCE = -2.0  # of a word that counts as heard
_CLEAR, _LONG_RUN = 2.0, 10  # a run needs this evidence, or this many words
_ENOUGH, _FEWEST_HEARD = 0.7, 10  # the share of a rough result that must be in the text
_ANY_FIT = Tolerance(skips=(), extra_speech=60.0)


class _Heard(NamedTuple):
    word: str
    start: float
    end: float
    evidence: float  # for a frame


def cut_at_anchors(
    model: Model, blocks: Iterable[Floats], span: Span, *, jobs: int | None
) -> list[Span]:
    """Spans that hold every moment and every token once, in order. `blocks` is the span's audio."""
    owners = [i for i, token in enumerate(span.tokens) for _ in token.likeliest]
    words = [word for token in span.tokens for word in token.likeliest]
    heard, end = _recognise(model, blocks, span, words, jobs)
    evidence = [word.evidence for word in heard]
    # In heavy noise, the language model alone can make up a few words of the text.
    runs = [
        run
        for run in matching_runs(words, [word.word for word in heard])
        if run.size >= _LONG_RUN or fmean(evidence[run.heard : run.heard + run.size]) > _CLEAR
    ]
    anchored = [e for _, at, size in runs if size >= SURE_RUN for e in evidence[at : at + size]]
    clarity = median(anchored or [0.0])
    times = [(word.start, word.end) for word in heard]
    return cut_span(Span(span.start, end, span.tokens, clarity), runs, owners, times)


def _recognise(
    model: Model, blocks: Iterable[Floats], span: Span, words: list[str], jobs: int | None
) -> tuple[list[_Heard], float]:
    """The words that fit their sound, and the time at which the span ends."""
    rate = model.front_end.rate
    sayable = any(entry.pronunciations for entry in model.lexicon.pronounce(words).values())
    listener = _Listener(model, words) if sayable else None

    def hear(chunk: tuple[float, Floats]) -> tuple[list[_Heard], float]:
        start, samples = span.start + chunk[0], chunk[1]
        return listener.hear(samples, start) if listener else [], start + len(samples) / rate

    results = list(parallel_map(hear, cut_at_pauses(blocks, rate, longest=_CHUNK), jobs))
    end = max((end for _, end in results), default=span.start)
    return [word for found, _ in results for word in found], end


class _Listener:
    """Listens for the words of one text. Safe to use from several threads."""

    def __init__(self, model: Model, words: list[str]) -> None:
        sentences = (words[i : i + _SENTENCE + 2] for i in range(0, len(words), _SENTENCE))
        self._model, self._recogniser = model, Recogniser(model, estimate(sentences, 3), _SEARCH)
        self._phrases = set(_phrases(words))

    def hear(self, samples: Floats, start: float) -> list[_Heard]:
        """A rough search, at a quarter of the cost, is enough where it finds the text."""
        speech, scorer = Speech(self._model, [samples]), self._model.unadapted_scorer
        tokens = self._recogniser.tokens(speech, 0, narrow=True, scorer=scorer.merged)
        heard = self._timed(speech, tokens, start)
        if self._in_text(heard) >= _ENOUGH * max(len(tokens), _FEWEST_HEARD):
            return heard
        return self._timed(speech, self._recogniser.tokens(speech, 0), start)

    def _in_text(self, heard: list[_Heard]) -> int:
        """How many words are part of a phrase that the text has too."""
        phrases = enumerate(_phrases([word.word for word in heard]))
        firsts = (first for first, phrase in phrases if phrase in self._phrases)
        return len({first + n for first in firsts for n in range(SURE_RUN)})

    def _timed(self, speech: Speech, tokens: list[Token], start: float) -> list[_Heard]:
        if not tokens:
            return []
        text = self._model.text_graph(tokens, _ANY_FIT)
        if not (match := speech.match(0, tokens, text, text.compile(self._model.hmms))):
            return []
        owners, bounds = match.alignment.owners, match.alignment.bounds
        edges = np.flatnonzero(np.diff(owners, prepend=-9, append=-9))
        times = (start + bounds * self._model.front_end.step).tolist()
        return [
            _Heard(text.spoken[owners[a]].word, times[a], times[b], evidence)
            for a, b in pairwise(edges)
            if owners[a] >= 0
            and (evidence := float(match.evidence[bounds[a] : bounds[b]].mean())) > _WORST_EVIDENCE
        ]


def _phrases(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[n:] for n in range(SURE_RUN)), strict=False)
