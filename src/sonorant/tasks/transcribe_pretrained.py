"""Recognise with the pretrained recogniser: the pieces of all recordings stream over the cores."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from statistics import fmean
from typing import TYPE_CHECKING

from sonorant.corpus.recording import Recording
from sonorant.errors import SonorantError
from sonorant.parallel import parallel_map, worker_count
from sonorant.pretrained.log_mel import RATE
from sonorant.pretrained.recogniser import PretrainedRecogniser
from sonorant.transcript import Transcript, Utterance, Word
from sonorant.types import Floats, Progress

if TYPE_CHECKING:
    from sonorant.tasks.word_times import WordTimer

_UTTERANCE_GAP = 1.5
_SENTENCE_END = re.compile(r"(?<!\bMr|\bMs|\bDr|\bSt)(?<!\bMrs)(?<!\b[A-Z])[.!?]$")
_UNSURE = 0.6  # mean confidence


@dataclass
class _Piece:
    recording: int
    start: float = 0.0
    end: float = 0.0
    samples: Floats | None = None
    error: SonorantError | None = None
    words: list[Word] = field(default_factory=list)


def recognise_pretrained(
    recordings: Sequence[Recording],
    recogniser: PretrainedRecogniser,
    *,
    terms: Sequence[str],
    language: str | None,
    timer: WordTimer | None,
    channel: int | None,
    jobs: int | None,
    progress: Progress,
) -> Iterator[tuple[Recording, Transcript | SonorantError]]:
    """Each recording in order, with its transcript or the reason that it has none."""
    hints = recogniser.network.hints(terms, language)

    def cut() -> Iterator[_Piece]:
        for index, recording in enumerate(recordings):
            try:
                blocks = recording.audio.blocks(RATE, channel=channel)
                for start, samples in recogniser.pieces(blocks):
                    yield _Piece(index, start, start + len(samples) / RATE, samples)
            except SonorantError as error:
                yield _Piece(index, error=error)
            else:
                yield _Piece(index)  # so that even a recording too short for a piece has a result

    def hear(piece: _Piece) -> _Piece:
        if piece.samples is None:
            return piece
        words = recogniser.words(piece.samples, hints)
        if timer:
            words = timer.retime(words, piece.samples, RATE)
        return replace(
            piece, samples=None, words=[delayed_word(word, piece.start) for word in words]
        )

    pieces = _share_cores(cut(), worker_count(jobs), recogniser.network.use_threads)
    progress("Transcribing", 0, len(recordings))
    for index, own in groupby(parallel_map(hear, pieces, jobs), key=lambda piece: piece.recording):
        recording, heard = recordings[index], []
        for piece in own:
            heard.append(piece)
            length = piece.end and recording.audio.info().duration
            progress(
                "Transcribing", index + min(piece.end / length if length else 0, 1), len(recordings)
            )
        yield recording, heard[-1].error or _transcript(recording, heard, language, channel)
    progress("Transcribing", len(recordings), len(recordings))


def _share_cores(
    pieces: Iterator[_Piece], cores: int, use_threads: Callable[[int], None]
) -> Iterator[_Piece]:
    """A core for each piece is the most efficient, but a lone clip should not leave any idle."""
    first = list(islice(pieces, 2 * cores))
    use_threads(max(cores // max(sum(piece.samples is not None for piece in first), 1), 1))
    return chain(first, pieces)


def delayed_word(word: Word, by: float) -> Word:
    phones = tuple(replace(p, start=p.start + by, end=p.end + by) for p in word.phones)
    return replace(word, start=word.start + by, end=word.end + by, phones=phones)


def _transcript(
    recording: Recording, pieces: list[_Piece], language: str | None, channel: int | None
) -> Transcript:
    words = [word for piece in pieces for word in piece.words]
    utterances = tuple(
        Utterance(
            " ".join(word.text for word in sentence),
            sentence[0].start,
            sentence[-1].end,
            recording.speaker,
            channel,
            tuple(sentence),
            _confidence(sentence),
        )
        for sentence in in_sentences(words)
    )
    doubts = list(recording.audio.faults)
    if not words:
        doubts.append("no speech was recognised")
    elif _confidence(words) < _UNSURE:
        doubts.append("the recogniser is unsure: the speech is unclear, or not in its languages")
    aligned = sum(bool(word.phones) for word in words)
    return Transcript(
        utterances,
        max(piece.end for piece in pieces),
        recording.audio.path,
        language=language,
        timing="aligner" if 2 * aligned > len(words) else "recogniser",
        doubts=tuple(doubts),
    )


def _confidence(words: list[Word]) -> float:
    return fmean(word.confidence or 0 for word in words)


def in_sentences(words: list[Word]) -> Iterator[list[Word]]:
    sentence: list[Word] = []
    for word in words:
        if sentence and (
            _SENTENCE_END.search(sentence[-1].text)
            or word.start - sentence[-1].end > _UTTERANCE_GAP
        ):
            yield sentence
            sentence = []
        sentence.append(word)
    if sentence:
        yield sentence
