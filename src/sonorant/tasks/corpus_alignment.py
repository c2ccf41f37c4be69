"""Align every recording of a corpus with one model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import inf

from sonorant.corpus.layouts import Recording
from sonorant.errors import SonorantError
from sonorant.model.model import Model
from sonorant.model.text_graph import fewest_frames
from sonorant.tasks.aligner import Aligner
from sonorant.tasks.pieces import Piece, map_by_lot
from sonorant.tasks.pins import Pin, divided, find_pins, with_pins
from sonorant.tasks.utterances import Span, mismatch, split_transcribed, too_much_text
from sonorant.tasks.verdict import doubts, is_mismatch
from sonorant.transcript import Status, Transcript, Utterance, Word
from sonorant.types import Floats


class CorpusAlignment:
    def __init__(self, model: Model, *, channel: int | None, jobs: int | None) -> None:
        self._model, self._channel, self._jobs = model, channel, jobs
        self._pins: dict[int, dict[int, list[Pin]]] = {}  # by the recording's identity

    def run(
        self, *lots: Sequence[Recording]
    ) -> Iterator[tuple[Recording, Transcript | SonorantError]]:
        """Each recording in order, with its alignment or the reason that it has none."""
        aligned = map_by_lot(lots, self._split, Aligner(self._model).align, self._jobs)
        for recording, pieces in aligned:
            if isinstance(pieces, SonorantError):
                yield recording, pieces
            else:
                yield recording, self._refusal(recording, pieces) or self._joined(recording, pieces)

    def _split(self, recording: Recording) -> Iterable[Piece]:
        assert recording.transcript
        lexicon, rate = self._model.lexicon, self._model.front_end.rate
        try:
            pins = self._pins[id(recording)] = find_pins(recording.transcript, lexicon)
        except SonorantError as error:
            raise SonorantError(error.cause, error.remedy, path=recording.transcript_path) from None
        return split_transcribed(
            recording,
            lexicon,
            rate=rate,
            channel=self._channel,
            cut=self._cut,
            divide=lambda index, span: divided(span, pins[index]) if index in pins else [span],
        )

    def _cut(self, blocks: Iterable[Floats], span: Span) -> list[Span]:
        from sonorant.tasks.anchors import cut_at_anchors

        return cut_at_anchors(self._model, blocks, span, jobs=self._jobs)

    def _refusal(
        self, recording: Recording, pieces: list[tuple[Piece, list[Word]]]
    ) -> SonorantError | None:
        model, words = self._model, [word for _, found in pieces for word in found]
        if len(pieces) == 1 and any(word.status == Status.NOT_SPOKEN for word in words):
            piece = pieces[0][0]
            frames = round((piece.end - piece.start) / model.front_end.step)
            if fewest_frames(piece.tokens, model.lexicon, model.hmms) > frames:
                return too_much_text(recording, piece)
        return mismatch(recording.audio.path) if is_mismatch(words) else None

    def _joined(self, recording: Recording, pieces: list[tuple[Piece, list[Word]]]) -> Transcript:
        given, audio, pins = recording.transcript, recording.audio, self._pins.pop(id(recording))
        assert given
        words: dict[int, list[Word]] = {}
        for piece, found in pieces:
            words.setdefault(piece.utterance, []).extend(found)
        duration = audio.duration()
        utterances = []
        for index, utterance in enumerate(given.utterances):
            own = with_pins(words[index], pins[index]) if index in pins else words.get(index, [])
            utterances.append(_filled(utterance, own, recording.speaker, duration))
        transcript = Transcript(
            tuple(utterances), duration, audio.path, given.tiers, self._model.lexicon.language
        )
        reasons = [*audio.faults, *doubts(transcript.words)]
        if late := sum(utterance.start >= duration for utterance in given.utterances):
            reasons.insert(0, f"{late} of its utterances start after its end at {duration:.2f} s")
        return replace(transcript, timing="aligner", doubts=tuple(reasons))


def _filled(utterance: Utterance, words: list[Word], speaker: str, duration: float) -> Utterance:
    if words and words[-1].end > duration:
        words = [_clipped(word, duration) for word in words]
    start, end = min(utterance.start, duration), min(utterance.end, duration)
    if words and utterance.end == inf:
        start, end = words[0].start, words[-1].end
    sure = round(sum(word.confidence or 0 for word in words) / len(words), 3) if words else None
    speaker = utterance.speaker or speaker
    return Utterance(utterance.text, start, end, speaker, utterance.channel, tuple(words), sure)


def _clipped(word: Word, duration: float) -> Word:
    """Resampling can add a fraction of a sample, and a given time can lie past the end."""
    phones = tuple(replace(phone, end=min(phone.end, duration)) for phone in word.phones)
    return replace(
        word, start=min(word.start, duration), end=min(word.end, duration), phones=phones
    )
