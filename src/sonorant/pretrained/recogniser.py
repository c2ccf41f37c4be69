"""The pretrained recogniser: a transducer, checked against a voice detector.

Alone, the transducer writes stock phrases for noise, and now and then skips a sentence. Alone,
the detector misses distant speech. So neither has a veto: their evidence is added, and where it
is weak the stretch is heard again a little slower. Real words come back; invented ones seldom do.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.segment import cut_at_pauses
from sonorant.pretrained.log_mel import RATE
from sonorant.pretrained.parakeet import Parakeet
from sonorant.pretrained.transducer import NO_HINTS, Hints
from sonorant.pretrained.voice import STEP, VoiceDetector, speech_marks
from sonorant.transcript import Word
from sonorant.types import Floats, Progress, no_progress

_LONGEST_PIECE = 20.0
_SLOWER = 15 / 16
_PHRASE_GAP = 1.0
_MARGIN = 0.5
# A phrase's evidence is its mean confidence plus its mean probability of being a voice.
_ENOUGH = 1.4
_ENOUGH_BESIDE_SPEECH = 0.7  # noise is rarely taken for words in a piece that has real ones
_CERTAIN_VOICE = 0.9
_SYLLABLE = 0.25
_FOR_REPEATING = 0.25  # added if all of a phrase comes back
_FOR_EACH_LETTER = 0.02  # that comes back: a long phrase does not do so by chance
_SKIPPED = 0.6  # seconds of voice without words that earn a second hearing
_RETRY_LENGTHS = _LONGEST_PIECE, 7.0
_SLACK = 0.25  # by which a word's times may miss its sound


class PretrainedRecogniser:
    """From a folder of Parakeet TDT weights, or by default NVIDIA's. Thread-safe."""

    def __init__(self, source: Path | None = None, *, progress: Progress = no_progress) -> None:
        self.source = source and source.absolute()
        self.network = Parakeet(source, progress=progress)
        self.detector = VoiceDetector()

    def pieces(self, blocks: Iterable[Floats]) -> Iterator[tuple[float, Floats]]:
        return cut_at_pauses(blocks, RATE, longest=_LONGEST_PIECE, segmenter=self.detector)

    def words(self, samples: Floats, hints: Hints = NO_HINTS) -> list[Word]:
        """What was said in one of `pieces`, with times relative to it."""
        voice = self.detector.probabilities(samples)
        phrases = _phrases(self.network.words(samples, hints))
        clear = any(_evidence(phrase, voice) >= _ENOUGH for phrase in phrases)
        enough = _ENOUGH_BESIDE_SPEECH if clear else _ENOUGH
        words = []
        for phrase in phrases:
            lacking = enough - _evidence(phrase, voice)
            if lacking > 0 and not _is_certain_voice(phrase, voice):
                span = max(phrase[0].start - _MARGIN, 0), phrase[-1].end + _MARGIN
                if _agreement(phrase, self._hear_again(samples, *span, hints)) < lacking:
                    continue
            words += phrase
        return self._with_skipped(words, samples, voice, hints)

    def _with_skipped(
        self, words: list[Word], samples: Floats, voice: Floats, hints: Hints
    ) -> list[Word]:
        """Hear again what has a voice but no words: whole, and failing that in parts."""
        tried = set()
        for longest in _RETRY_LENGTHS:
            for first, last in list(_skipped(words, voice, len(samples) / RATE)):
                stretch = samples[round(first * RATE) : round(last * RATE)]
                for offset, part in cut_at_pauses([stretch], RATE, longest=longest):
                    span = first + offset, first + offset + len(part) / RATE
                    if span not in tried:
                        tried.add(span)
                        phrases = _phrases(self._hear_again(samples, *span, hints))
                        words += (w for p in phrases if _evidence(p, voice) >= _ENOUGH for w in p)
            words.sort(key=lambda word: word.start)
        return words

    def _hear_again(self, samples: Floats, start: float, end: float, hints: Hints) -> list[Word]:
        excerpt = samples[round(start * RATE) : round(end * RATE)]
        slower = Audio(excerpt, round(RATE * _SLOWER)).read(RATE)
        end = min(end, len(samples) / RATE)
        return [
            replace(w, start=start + w.start * _SLOWER, end=min(start + w.end * _SLOWER, end))
            for w in self.network.words(slower, hints)
        ]


def _phrases(words: list[Word]) -> list[list[Word]]:
    phrases: list[list[Word]] = []
    for word in words:
        if not phrases or word.start - phrases[-1][-1].end > _PHRASE_GAP:
            phrases.append([])
        phrases[-1].append(word)
    return phrases


def _during(voice: Floats, start: float, end: float) -> Floats:
    return voice[int(max(start, 0) / STEP) : int(end / STEP) + 1]


def _evidence(phrase: list[Word], voice: Floats) -> float:
    return fmean((w.confidence or 0) + _during(voice, w.start, w.end).mean() for w in phrase)


def _is_certain_voice(phrase: list[Word], voice: Floats) -> bool:
    """For half of its length, and at least a syllable. Its times may be a little out."""
    start, end = phrase[0].start, phrase[-1].end
    certain = _during(voice, start - _SLACK, end + _SLACK) > _CERTAIN_VOICE
    return bool(certain.sum() * STEP >= max((end - start) / 2, _SYLLABLE))


def _agreement(phrase: list[Word], again: list[Word]) -> float:
    first, second = (Counter(re.sub(r"\W", "", w.text.lower()) for w in x) for x in (phrase, again))
    letters, repeated = (sum(map(len, words.elements())) for words in (first, first & second))
    return _FOR_REPEATING * repeated / letters + _FOR_EACH_LETTER * repeated


def _skipped(words: list[Word], voice: Floats, duration: float) -> Iterator[tuple[float, float]]:
    """The stretches between words in which a voice goes on."""
    marks = np.reshape([(mark.start, mark.end) for mark in speech_marks(voice)], (-1, 2))
    starts = [0.0, *(word.end + _SLACK for word in words)]
    ends = [*(word.start - _SLACK for word in words), duration]
    for start, end in zip(starts, ends, strict=True):
        inside = marks.clip(start, max(start, end))
        inside = inside[inside[:, 1] > inside[:, 0]]
        if np.diff(inside).sum() >= min(_SKIPPED, duration / 2):
            first, last = float(inside[0, 0]), float(inside[-1, 1])
            yield max(first - _SLACK, 0), min(last + _SLACK, duration)
