"""Giving the pretrained recogniser's words the aligner's finer times."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, islice

from sonorant.errors import SonorantError
from sonorant.model.model import Model
from sonorant.tasks.aligner import Aligner
from sonorant.transcript import Status, Word
from sonorant.types import Floats

_FARTHEST = 0.5  # seconds: the recogniser's times are coarse, but never this far out
_SHORTEST = 0.02


class WordTimer:
    """Thread-safe."""

    def __init__(self, model: Model, *, any_text: bool) -> None:
        """Unless `any_text`, what is plainly in another language keeps its times."""
        self._aligner, self._lexicon, self._any_text = Aligner(model), model.lexicon, any_text

    def retime(self, words: list[Word], samples: Floats, rate: int) -> list[Word]:
        """The same words. Those that the aligner placed have phones."""
        text = " ".join(word.text for word in words)
        if not words or (not self._any_text and self._lexicon.misfit(text)):
            return words
        try:
            aligned = self._aligner.align_samples(samples, text, rate=rate)
        except SonorantError:
            return words
        tokens = [token for token in aligned if token.status is not Status.UNTRANSCRIBED]
        guessed = sum(token.status is Status.GUESSED for token in tokens)
        if not self._any_text and 2 * guessed >= len(tokens):
            return words  # too short for `misfit` to judge, and hardly in the dictionary
        return merge_times(words, tokens, len(samples) / rate)


def merge_times(words: Sequence[Word], tokens: Sequence[Word], duration: float) -> list[Word]:
    """`words` at the times of their `tokens`. The others fit in between, and none is lost."""
    placed = list(map(_placed, words, _tokens_by_word(words, tokens)))
    while True:
        merged: list[Word] = []
        for found, group in groupby(range(len(words)), key=lambda i: placed[i] is not None):
            run = list(group)
            if found:
                merged += filter(None, (placed[index] for index in run))
                continue
            following = next(filter(None, islice(placed, run[-1] + 1, None)), None)
            room = merged[-1].end if merged else 0.0, following.start if following else duration
            if room[1] - room[0] < _SHORTEST * len(run) and (merged or following):
                # The neighbours have taken these words' sound, so their times are wrong too.
                for index in (max(run[0] - 1, 0), min(run[-1] + 1, len(words) - 1)):
                    placed[index] = None
                break
            merged += _fitted([words[index] for index in run], *room)
        else:
            return merged


def _tokens_by_word(words: Sequence[Word], tokens: Sequence[Word]) -> list[list[Word]]:
    """A word such as "well-known" may be several tokens, and "%" none."""
    owned: list[list[Word]] = [[] for _ in words]
    text, cursor = " ".join(word.text for word in words), 0
    for token in tokens:
        if (start := text.find(token.text, cursor)) >= 0:
            cursor = start + len(token.text)
            if " " not in token.text:
                owned[text.count(" ", 0, start)].append(token)
    return owned


def _placed(word: Word, tokens: list[Word]) -> Word | None:
    if not tokens or any(token.status is Status.NOT_SPOKEN for token in tokens):
        return None
    start, end = tokens[0].start, tokens[-1].end
    if start > word.end + _FARTHEST or end < word.start - _FARTHEST:
        return None
    guessed = any(token.status is Status.GUESSED for token in tokens)
    phones = tuple(phone for token in tokens for phone in token.phones)
    status = Status.GUESSED if guessed else Status.ALIGNED
    return replace(word, start=start, end=end, status=status, phones=phones)


def _fitted(words: list[Word], earliest: float, latest: float) -> list[Word]:
    """Moved, and squeezed if need be, to lie within the limits."""
    first, length = words[0].start, words[-1].end - words[0].start
    scale = min((latest - earliest) / length, 1)
    start = min(max(first, earliest), latest - scale * length)

    def moved(time: float) -> float:
        return min(max(start + scale * (time - first), earliest), latest)

    return [replace(word, start=moved(word.start), end=moved(word.end)) for word in words]
