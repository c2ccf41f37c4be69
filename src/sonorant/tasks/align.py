"""Align transcripts with their recordings."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from math import inf
from pathlib import Path, PurePosixPath

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.layouts import Corpus, Recording, read_corpus, read_pair
from sonorant.errors import SonorantError, UsageError
from sonorant.model.model import Model
from sonorant.tasks.aligner import Aligner
from sonorant.tasks.batch import Outputs, Results
from sonorant.tasks.choose_model import fitting_model, with_rules
from sonorant.tasks.pieces import Piece, map_by_voice
from sonorant.tasks.utterances import Span, report_unknown_words, split_transcribed
from sonorant.text.tokens import Token
from sonorant.transcript import Transcript, Utterance, Word
from sonorant.types import Array, Progress, StrPath, no_progress

logger = logging.getLogger(__name__)


def align(
    source: StrPath | Sequence[StrPath] | Audio | Array,
    text: StrPath | Transcript | None = None,
    *,
    output: StrPath | None = None,
    model: StrPath | Model | None = None,
    dictionary: StrPath | None = None,
    language: str | None = None,
    formats: str | Sequence[str] = "textgrid",
    rules: StrPath | None = None,
    channel: int | None = None,
    rate: int | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Time every word and phone of a corpus, or of one recording and its `text`.

    `text` is a transcript's file, the words themselves, or a `Transcript`. An array needs its
    `rate`. Without a `model`, the bundled English one is used; or, if the `language` or the
    `dictionary` does not fit it, one is trained on the corpus and saved in `output`. Inputs that
    fail do not stop the others: they are in the result's `failures`.
    """
    corpus = _corpus(source, text, rate)
    outputs, results = Outputs(output, formats, corpus), Results(failures=corpus.problems)
    if not corpus.recordings:
        return results
    if chosen := fitting_model(model, dictionary, language):
        chosen = chosen if rules is None else with_rules(chosen, rules)
    else:
        from sonorant.tasks.train import train

        saved = None if output is None else _unused(Path(output), language or Path(dictionary or "").stem)
        chosen = train(
            Corpus(corpus.recordings),
            saved,
            dictionary=dictionary,
            language=language,
            rules=rules,
            channel=channel,
            jobs=jobs,
            progress=progress,
            on_failure=lambda failure: None,  # aligning meets it again
        )
    aligner, lexicon = Aligner(chosen), chosen.lexicon

    def cut(audio: Audio, channel: int | None, span: Span) -> list[Span]:
        from sonorant.tasks.anchors import cut_at_anchors

        return cut_at_anchors(chosen, audio, channel, span, jobs=jobs)

    def split(recording: Recording) -> Iterable[Piece]:
        return split_transcribed(recording, lexicon, rate=chosen.front_end.rate, channel=channel, cut=cut)

    tokens: list[Token] = []
    aligned = map_by_voice(corpus.recordings, split, aligner.align, jobs)
    for done, (recording, pieces) in enumerate(aligned, 1):
        progress("Aligning", done, len(corpus.recordings))
        try:
            if isinstance(pieces, SonorantError):
                raise pieces
            transcript = _transcript(recording, pieces, lexicon.language)
            outputs.write(recording, transcript)
            results.append(transcript)
            tokens += (token for piece, _ in pieces for token in piece.tokens)
        except SonorantError as error:
            results.failures.append(error)
    outputs.finish()
    report_unknown_words(tokens, lexicon)
    return results


def _corpus(
    source: StrPath | Sequence[StrPath] | Audio | Array,
    text: StrPath | Transcript | None,
    rate: int | None,
) -> Corpus:
    if text is None:
        if isinstance(source, Audio | np.ndarray):
            raise UsageError("there is no text to align the audio with", "Pass `text`.")
        return read_corpus([source] if isinstance(source, str | os.PathLike) else source)
    if not isinstance(source, str | os.PathLike | Audio | np.ndarray):
        raise UsageError("one text cannot be aligned with several recordings", "Leave it out.")
    audio = source if isinstance(source, Audio) else Audio(source, rate)
    if isinstance(text, str) and not os.path.isfile(text):
        text = Transcript((Utterance(text),))
    if isinstance(text, Transcript):
        return Corpus([Recording(PurePosixPath(audio.path.stem if audio.path else "audio"), audio, "", text)])
    return read_pair(audio.path, text)


def _unused(folder: Path, name: str) -> Path:
    paths = (folder / f"{name}{f'-{n}' * (n > 1)}.model" for n in count(1))
    return next(path for path in paths if not path.exists())


def _transcript(
    recording: Recording, pieces: list[tuple[Piece, list[Word]]], language: str | None
) -> Transcript:
    assert recording.transcript
    given = recording.transcript
    words: dict[int, list[Word]] = {}
    for piece, found in pieces:
        words.setdefault(piece.utterance, []).extend(found)
    duration = max(piece.end for piece, _ in pieces)
    if all(utterance.end < inf for utterance in given.utterances):
        duration = max(duration, recording.audio.info().duration or 0.0)
    utterances = []
    for index, utterance in enumerate(given.utterances):
        own = tuple(words.get(index, ()))
        start, end = utterance.start, min(utterance.end, duration)
        if own and utterance.end == inf:
            start, end = own[0].start, own[-1].end
        speaker = utterance.speaker or recording.speaker
        utterances.append(replace(utterance, start=start, end=end, speaker=speaker, words=own))
    return Transcript(tuple(utterances), duration, recording.audio.path, given.tiers, language, "aligner")
