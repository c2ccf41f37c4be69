"""Cut a long recording and its text into short spans, where the two surely agree.

The recording is recognised with a language model of its own text, and the result is matched
with the text as a whole (after Moreno and others 1998). Runs of matching words are anchors.
Nothing depends on a beam following the text, so any amount of either may be missing.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil, inf
from statistics import median
from typing import NamedTuple

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.segment import cut_at_pauses
from sonorant.model.model import Model
from sonorant.model.recogniser import Recogniser, Settings
from sonorant.model.speech import Speech
from sonorant.model.text_graph import Tolerance
from sonorant.ngram.kneser_ney import estimate
from sonorant.parallel import parallel_map
from sonorant.tasks.utterances import LONGEST_PIECE, Span
from sonorant.text.matching import SURE_RUN, Run, matching_runs
from sonorant.text.tokens import Token
from sonorant.types import Floats

_SEARCH = Settings(
    language_weight=12.0, word_cost=0.0, beam=130.0, most_alive=1500, noise_cost=60.0
)
_CHUNK = 12.0  # seconds recognised at a time: few, since each is normalised as one speaker
_SENTENCE = 20  # words: the model must let a chunk start and end anywhere
_TEXT_GAP = 60  # tokens without an anchor
_SHORTEST_SPAN, _USUAL_SPAN, _LONGEST_SPAN = 5.0, 14.0, 80.0  # seconds
_MARGIN, _CONTEXT = 0.2, 2.0
_WORST_EVIDENCE = -2.0  # of a word that counts as heard
_ANY_FIT = Tolerance(skips=(), extra_speech=60.0)


class _Heard(NamedTuple):
    word: str
    start: float
    end: float
    evidence: float  # for a frame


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
    runs = matching_runs(words, [word.word for word in heard])
    anchored = [
        word
        for run in runs
        if run.size >= SURE_RUN
        for word in heard[run.heard : run.heard + run.size]
    ]
    clarity = median([word.evidence for word in anchored] or [0.0])
    first, last = _Cut(span.start, 0, 0.0), _Cut(end, len(span.tokens), 0.0)
    inner = (cut for run in runs for cut in _possible_cuts(run, owners, heard))
    cuts = _choose([first, *(cut for cut in inner if span.start + 1 < cut.time < end - 1), last])
    return [
        part
        for a, b in pairwise(cuts)
        for part in _bounded(
            Span(a.time, b.time, span.tokens[a.token : b.token], clarity),
            first=a is first,
            last=b is last,
        )
    ]


def _likeliest(token: Token) -> Sequence[str]:
    return token.readings[0] if token.readings and not token.fragment else ()


def _recognise(
    model: Model, audio: Audio, channel: int | None, span: Span, words: list[str], jobs: int | None
) -> tuple[list[_Heard], float]:
    """The words that fit their sound, and the time at which the span ends."""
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
        times = (start + bounds * step).tolist()
        return [
            _Heard(text.spoken[owners[a]].word, times[a], times[b], evidence)
            for a, b in pairwise(edges)
            if owners[a] >= 0
            and (evidence := float(match.evidence[bounds[a] : bounds[b]].mean())) > _WORST_EVIDENCE
        ], end

    chunks = cut_at_pauses(_blocks(audio, channel, span, rate), rate, longest=_CHUNK)
    results = list(parallel_map(hear, chunks, jobs))
    return [word for found, _ in results for word in found], results[-1][
        1
    ] if results else span.start


def _blocks(audio: Audio, channel: int | None, span: Span, rate: int) -> Iterator[Floats]:
    first, end, position = round(span.start * rate), span.end * rate, 0
    for block in audio.blocks(rate, channel=channel):
        if position >= end:
            return
        if position + len(block) > first:
            yield block[max(first - position, 0) : int(min(end - position, len(block)))]
        position += len(block)


def _possible_cuts(run: Run, owners: list[int], heard: list[_Heard]) -> Iterator[_Cut]:
    """Between a run's words, and at the ends of a sure run. Long pauses within it are best."""
    sure = run.size >= SURE_RUN
    for offset in range(not sure, run.size + sure):
        a, b = run.written + offset, run.heard + offset
        if 0 < a < len(owners) and owners[a - 1] == owners[a]:
            continue
        token = owners[a] if offset < run.size else owners[a - 1] + 1
        end = heard[b - 1].end if b else -inf
        start = heard[b].start if b < len(heard) else inf
        if offset in (0, run.size):  # a word that was missed may lie beyond
            margin = min((start - end) / 2, _MARGIN)
            yield _Cut(end + margin if offset else start - margin, token, 0.5)
        else:
            merit = 1 + min(start - end, 0.9) if sure else -1 / run.size
            yield _Cut(end + min((start - end) / 2, 1.0), token, merit)


def _choose(cuts: list[_Cut]) -> list[_Cut]:
    """Few cuts, at sure anchors in long pauses; at doubtful ones only where a span needs them."""
    sure = [cuts[0], *(cut for cut in cuts if cut.merit > 0), cuts[-1]]
    times, chosen = [cut.time for cut in cuts], [cuts[0]]
    for left, right in pairwise(_thinned(sure)):
        between = cuts[bisect_right(times, left.time) : bisect_left(times, right.time)]
        too_long = right.time - left.time > _LONGEST_SPAN
        chosen += _thinned([left, *between, right])[1:] if too_long else [right]
    return chosen


def _thinned(cuts: list[_Cut]) -> list[_Cut]:
    # A gap in the text needs some speech around it, to normalise and to adapt on.
    gaps = [
        a.time
        for a, b in pairwise(cuts)
        if b.token - a.token > _TEXT_GAP and b.time - a.time < _CONTEXT
    ]
    inner = [cut for cut in cuts[1:-1] if all(abs(cut.time - gap) > _CONTEXT for gap in gaps)]
    cuts = [cuts[0], *inner, cuts[-1]]
    times, kept, at = [cut.time for cut in cuts], [cuts[0]], 0
    # The last cut before each gap in the text, and the last of all.
    stops = [i for i, (a, b) in enumerate(pairwise(cuts)) if b.token - a.token > _TEXT_GAP]
    stops.append(len(cuts) - 1)
    while at < len(cuts) - 1:
        near, far = (bisect_right(times, times[at] + s) for s in (_SHORTEST_SPAN, _USUAL_SPAN))
        if far > (stop := stops[bisect_left(stops, at)]):
            at = max(stop, at + 1)
        elif near < far:
            at = max(range(near, far), key=lambda i: cuts[i].merit)
        else:  # a gap in the audio follows: cut at both its ends
            at = max(far - 1, at + 1)
        kept.append(cuts[at])
    return kept


def _bounded(span: Span, *, first: bool, last: bool) -> list[Span]:
    """Where no word matched for long, the text is looked for only next to the anchors."""
    start, end, tokens, clarity = span
    if end - start <= (_LONGEST_SPAN if tokens else LONGEST_PIECE):
        return [span]
    times = np.linspace(start, end, 1 + ceil((end - start) / LONGEST_PIECE)).tolist()
    split = len(tokens) if last else 0 if first else (len(tokens) + 1) // 2
    texts = [tokens[:split], *[()] * (len(times) - 3), tokens[split:]]
    return [Span(a, b, text, clarity) for (a, b), text in zip(pairwise(times), texts, strict=True)]
