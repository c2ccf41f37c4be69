"""Recognise with a trained model: a first pass, adaptation to the speaker, and a second pass."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from sonorant.corpus.layouts import Recording
from sonorant.dsp.segment import cut_at_pauses
from sonorant.errors import SonorantError, UsageError
from sonorant.model.model import Model
from sonorant.model.recogniser import Recogniser, Settings
from sonorant.model.speech import Speech
from sonorant.ngram.arpa import read_arpa
from sonorant.tasks.pieces import Piece, map_by_voice
from sonorant.tasks.utterances import LONGEST_PIECE
from sonorant.transcript import Transcript, Utterance, Word
from sonorant.types import Progress, StrPath


def recognise(
    recordings: Sequence[Recording],
    model: Model,
    *,
    lm: StrPath | None,
    channel: int | None,
    jobs: int | None,
    progress: Progress,
) -> Iterator[tuple[Recording, Transcript | SonorantError]]:
    """Each recording in order, with its transcript or the reason that it has none."""
    if lm is None:
        raise UsageError("this model needs a language model", "Name an ARPA file with --lm.")
    recogniser, rate = Recogniser(model, read_arpa(lm), Settings()), model.front_end.rate

    def split(recording: Recording) -> Iterable[Piece]:
        blocks = recording.audio.blocks(rate, channel=channel)
        pieces = (
            Piece(start, start + len(samples) / rate, samples, recording.speaker or recording.name)
            for start, samples in cut_at_pauses(blocks, rate, longest=LONGEST_PIECE)
        )
        return chain(list(islice(pieces, 2)), pieces)

    def work(pieces: list[Piece]) -> list[list[Word]]:
        speech = Speech(model, [piece.samples for piece in pieces])
        matches = recogniser.search(speech)
        if speech.adapt(matches):
            matches = recogniser.search(speech)
        return speech.words(matches, [piece.start for piece in pieces])

    for done, (recording, results) in enumerate(map_by_voice(recordings, split, work, jobs), 1):
        progress("Recognising", done, len(recordings))
        if isinstance(results, SonorantError):
            yield recording, results
            continue
        utterances = tuple(
            Utterance(
                " ".join(word.text for word in words),
                words[0].start,
                words[-1].end,
                recording.speaker,
                channel,
                tuple(words),
            )
            for _, words in results
            if words
        )
        duration, language = results[-1][0].end, model.lexicon.language
        yield recording, Transcript(utterances, duration, recording.audio.path, (), language, "aligner")
