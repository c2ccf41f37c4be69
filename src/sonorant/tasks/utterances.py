"""Split a recording and its transcript into pieces that are short enough to search whole."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.layouts import Recording
from sonorant.errors import SonorantError
from sonorant.lexicon.lexicon import Lexicon
from sonorant.tasks.pieces import Piece
from sonorant.text.tokens import Token
from sonorant.types import Floats

logger = logging.getLogger(__name__)

LONGEST_PIECE = 40.0  # seconds
_MOST_LISTED = 40


class Span(NamedTuple):
    """A stretch of audio, and the tokens that are said in it."""

    start: float
    end: float
    tokens: Sequence[Token]
    clarity: float = 0.0  # of the speech around it, if that is known


# Divides a long span, given its samples in blocks.
Cutter = Callable[[Iterable[Floats], Span], list[Span]]


class _Planned(NamedTuple):
    span: Span
    utterance: int
    voice: Hashable


def split_transcribed(
    recording: Recording,
    lexicon: Lexicon,
    *,
    rate: int,
    channel: int | None,
    cut: Cutter,
    divide: Callable[[int, Span], list[Span]] = lambda utterance, span: [span],
) -> Iterable[Piece]:
    """`divide` may split the utterance of some index at known times; `cut`, what is too long."""
    assert recording.transcript
    audio, utterances = recording.audio, recording.transcript.utterances
    plans: dict[int | None, list[_Planned]] = {}
    for index, utterance in enumerate(utterances):
        if tokens := lexicon.tokenise(utterance.text):
            speaker = recording.speaker + utterance.speaker
            # Without a speaker's name, nothing says that two files hold the same voice.
            voice = speaker or (recording.name if len(utterances) > 1 else None)
            plans.setdefault(utterance.channel if channel is None else channel, []).extend(
                _Planned(span, index, voice)
                for span in divide(index, Span(utterance.start, utterance.end, tokens))
            )
    if not plans:
        raise SonorantError(
            "the transcript has no words",
            "Write what is said in it.",
            path=recording.transcript_path,
        )
    (own_channel, planned), *others = plans.items()
    if len(planned) == 1 and not others:  # the usual case, which is read here and now
        start, end, *_ = planned[0].span
        limit = min(end, start + LONGEST_PIECE + 1)
        (samples,) = audio.excerpts([(start, limit)], rate, channel=own_channel)
        if len(samples) <= LONGEST_PIECE * rate:
            return [_piece(planned[0], samples, rate)]
    return _stream(audio, plans, rate, cut)


def _stream(
    audio: Audio, plans: dict[int | None, list[_Planned]], rate: int, cut: Cutter
) -> Iterator[Piece]:
    for channel, planned in plans.items():
        short, reader = [], _Reader(audio, rate, channel)
        for plan in sorted(planned, key=lambda plan: plan.span.start):
            start, end, *_ = plan.span
            if min(end, audio.info().duration or inf) - start <= LONGEST_PIECE:
                short.append(plan)
            else:  # one long text may cover many speakers, so its pieces adapt alone
                spans = cut(reader.blocks(start, end), plan.span)
                short += [_Planned(span, plan.utterance, None) for span in spans]
        short.sort(key=lambda plan: plan.span.start)
        excerpts = audio.excerpts([plan.span[:2] for plan in short], rate, channel=channel)
        for plan, samples in zip(short, excerpts, strict=True):
            yield _piece(plan, samples, rate)


class _Reader:
    """Reads stretches in the order of their starts. It goes back only where they overlap."""

    def __init__(self, audio: Audio, rate: int, channel: int | None) -> None:
        self._open, self._rate = partial(audio.blocks, rate, channel=channel), rate
        self._blocks, self._block, self._position = self._open(), np.empty(0, np.float32), 0

    def blocks(self, start: float, end: float) -> Iterator[Floats]:
        first, last = round(start * self._rate), end * self._rate
        if first < self._position:
            self._blocks, self._block, self._position = self._open(), self._block[:0], 0
        while True:
            stop = int(min(last - self._position, len(self._block)))
            if len(part := self._block[max(first - self._position, 0) : stop]):
                yield part
            if stop < len(self._block) or (block := next(self._blocks, None)) is None:
                return
            self._block, self._position = block, self._position + len(self._block)


def _piece(plan: _Planned, samples: Floats, rate: int) -> Piece:
    start, end, tokens, clarity = plan.span
    if start + (len(samples) + 1) / rate < end:
        end = start + len(samples) / rate
    return Piece(start, end, samples, plan.voice, tokens, plan.utterance, clarity)


def too_much_text(recording: Recording, piece: Piece) -> SonorantError:
    where = f" from {piece.start:.2f} s" if piece.start else ""
    return SonorantError(
        f"more text than the audio can hold: {len(piece.tokens)} words in "
        f"{piece.end - piece.start:.2f} s{where}",
        "Check that the transcript belongs to this recording, and that the audio is whole.",
        path=recording.audio.path,
    )


def mismatch(audio: Path | None) -> SonorantError:
    return SonorantError(
        "the transcript does not match the speech: it seems to belong to another recording",
        "Check the pairing, the channel and the language.",
        path=audio,
    )


def report_unknown_words(tokens: Iterable[Token], lexicon: Lexicon) -> float:
    """List the words that no dictionary has. Returns the share that can be pronounced."""
    counts = Counter(word for token in tokens for word in token.likeliest)
    entries = lexicon.pronounce(counts)
    guessed, noise = [], []
    for word, _ in counts.most_common():
        if not entries[word].pronunciations:
            noise.append(word)
        elif entries[word].guessed:
            guessed.append(word)
    for words, fate in ((guessed, "got guessed pronunciations"), (noise, "count as spoken noise")):
        if words:
            more = " ... (`sonorant check` lists them all)" * (len(words) > _MOST_LISTED)
            listed = ", ".join(words[:_MOST_LISTED]) + more
            logger.info("Words not in the dictionary (%d) %s: %s", len(words), fate, listed)
    return sum(n for word, n in counts.items() if entries[word].pronunciations) / (
        counts.total() or 1
    )
