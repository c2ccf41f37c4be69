"""Cut a long recording and its text into short spans, where the two surely agree.

The recording is recognised with a language model of its own text, and the result is matched
with the text as a whole (after Moreno and others 1998). Runs of matching words are anchors.
Nothing depends on a beam following the text, so any amount of either may be missing.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from sonorant.audio import Audio
from sonorant.dsp.segment import cut_at_pauses
from sonorant.model.model import Model
from sonorant.model.recogniser import Recogniser, Settings
from sonorant.model.speech import Speech
from sonorant.model.text_graph import Tolerance
from sonorant.ngram.kneser_ney import estimate
from sonorant.parallel import parallel_map
from sonorant.tasks.utterances import LONGEST_PIECE, Span
from sonorant.text.tokens import Token
from sonorant.types import Floats

_SEARCH = Settings(language_weight=12.0, word_cost=0.0, beam=130.0, most_alive=1500, noise_cost=60.0)
_CHUNK = 30.0  # seconds recognised at a time
_SENTENCE = 20  # words: the model must let a chunk start and end anywhere
_RUN = 5  # matching words that make a sure anchor
_SHORTEST_SPAN, _USUAL_SPAN = 8.0, 25.0  # seconds
_ANY_FIT = Tolerance(1000.0, 1000.0, 60.0)


class _Heard(NamedTuple):
    word: str
    start: float
    end: float


class _Cut(NamedTuple):
    time: float
    token: int  # the first one after it
    merit: float


def cut_at_anchors(
    model: Model, audio: Audio, channel: int | None, span: Span, *, jobs: int | None
) -> list[Span]:
    """Spans that hold every moment and every token once, in order."""
    owners = [i for i, token in enumerate(span.tokens) for _ in _likeliest(token)]
    words = [word for token in span.tokens for word in _likeliest(token)]
    heard, end = _recognise(model, audio, channel, span, words, jobs)
    first, last = _Cut(span.start, 0, 0.0), _Cut(end, len(span.tokens), 0.0)
    cuts = _choose([first, *_possible_cuts(words, owners, heard), last])
    return [
        part
        for a, b in pairwise(cuts)
        for part in _bounded(Span(a.time, b.time, span.tokens[a.token : b.token]))
    ]


def _likeliest(token: Token) -> Sequence[str]:
    return token.readings[0] if token.readings and not token.fragment else ()


def _recognise(
    model: Model, audio: Audio, channel: int | None, span: Span, words: list[str], jobs: int | None
) -> tuple[list[_Heard], float]:
    """The words that fit better than speech in general, and the time at which the span ends."""
    rate, step, recogniser = model.front_end.rate, model.front_end.step, None
    if any(entry.pronunciations for entry in model.lexicon.pronounce(words).values()):
        sentences = (words[i : i + _SENTENCE + 2] for i in range(0, len(words), _SENTENCE))
        recogniser = Recogniser(model, estimate(sentences, 3), _SEARCH)

    def hear(chunk: tuple[float, Floats]) -> tuple[list[_Heard], float]:
        start, samples = span.start + chunk[0], chunk[1]
        end = start + len(samples) / rate
        speech = Speech(model, [samples])
        if not recogniser or not (tokens := recogniser.tokens(speech, 0)):
            return [], end
        text = model.text_graph(tokens, _ANY_FIT)
        if not (match := speech.match(0, tokens, text, text.compile(model.hmms))):
            return [], end
        owners, bounds = match.alignment.owners, match.alignment.bounds
        edges = np.flatnonzero(np.diff(owners, prepend=-9, append=-9))
        return [
            _Heard(text.spoken[owners[a]].word, start + bounds[a] * step, start + bounds[b] * step)
            for a, b in pairwise(edges)
            if owners[a] >= 0 and match.evidence[bounds[a] : bounds[b]].sum() > 0
        ], end

    chunks = cut_at_pauses(_blocks(audio, channel, span, rate), rate, longest=_CHUNK)
    results = list(parallel_map(hear, chunks, jobs))
    return [word for found, _ in results for word in found], results[-1][1] if results else span.start


def _blocks(audio: Audio, channel: int | None, span: Span, rate: int) -> Iterator[Floats]:
    first, end, position = round(span.start * rate), span.end * rate, 0
    for block in audio.blocks(rate, channel=channel):
        if position >= end:
            return
        if position + len(block) > first:
            yield block[max(first - position, 0) : int(min(end - position, len(block)))]
        position += len(block)


def _possible_cuts(words: list[str], owners: list[int], heard: list[_Heard]) -> Iterator[_Cut]:
    """The places between two matched words. Sure anchors come before long pauses in merit."""
    ids = {word: number for number, word in enumerate(words)}
    written, spoken = [ids[word] for word in words], [ids[h.word] for h in heard]
    for block in Levenshtein.editops(written, spoken, score_hint=len(words) // 20).as_matching_blocks():
        for offset in range(1, block.size):
            before, after = heard[block.b + offset - 1 : block.b + offset + 1]
            token, pause = owners[block.a + offset], after.start - before.end
            if token != owners[block.a + offset - 1]:
                sure = block.size >= _RUN and 2 <= offset <= block.size - 2
                merit = min(pause, 0.9) + 1 if sure else -1 / block.size
                yield _Cut(before.end + min(pause / 2, 1.0), token, merit)


def _choose(cuts: list[_Cut]) -> list[_Cut]:
    """Few cuts, at sure anchors in long pauses; at doubtful ones only where a span needs them."""
    sure = [cuts[0], *(cut for cut in cuts if cut.merit > 0), cuts[-1]]
    times, chosen = [cut.time for cut in cuts], [cuts[0]]
    for left, right in pairwise(_thinned(sure)):
        between = cuts[bisect_right(times, left.time) : bisect_right(times, right.time - 1e-6)]
        too_long = right.time - left.time > LONGEST_PIECE
        chosen += _thinned([left, *between, right])[1:] if too_long else [right]
    return chosen


def _thinned(cuts: list[_Cut]) -> list[_Cut]:
    times, kept, at = [cut.time for cut in cuts], [cuts[0]], 0
    while at < len(cuts) - 1:
        near, far = (bisect_right(times, times[at] + s) for s in (_SHORTEST_SPAN, _USUAL_SPAN))
        if far == len(cuts):
            at = far - 1
        elif near < far:
            at = max(range(near, far), key=lambda i: cuts[i].merit)
        else:  # a gap follows: cut at both its ends
            at = max(far - 1, at + 1)
        kept.append(cuts[at])
    return kept


def _bounded(span: Span) -> list[Span]:
    """Where no word matched for long, the text is looked for only next to the anchors."""
    start, end, tokens = span
    if end - start <= 2 * LONGEST_PIECE:
        return [span]
    times = np.linspace(start, end, 1 + ceil((end - start) / LONGEST_PIECE)).tolist()
    half = (len(tokens) + 1) // 2
    texts = [tokens[:half], *[()] * (len(times) - 3), tokens[half:]]
    return [Span(a, b, text) for (a, b), text in zip(pairwise(times), texts, strict=True)]
