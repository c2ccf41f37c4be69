"""Align transcripts with their recordings."""

import logging
import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.layouts import Corpus, Recording, read_corpus, read_pair
from sonorant.errors import SonorantError, UsageError
from sonorant.formats.registry import TRANSCRIPT_SUFFIXES, read_transcript
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.enhancing import for_enhanced_speech
from sonorant.model.model import Model
from sonorant.tasks.batch import Outputs, Results
from sonorant.tasks.choose_model import fitting_model, with_rules
from sonorant.tasks.corpus_alignment import CorpusAlignment
from sonorant.tasks.extra_tiers import ExtraTiers, tier_names
from sonorant.tasks.utterances import report_unknown_words
from sonorant.text.languages import primary_language
from sonorant.transcript import Transcript, Utterance
from sonorant.types import Array, Progress, StrPath, no_progress

logger = logging.getLogger(__name__)

_FEW_WORDS = 4


def align(
    source: StrPath | Sequence[StrPath] | Audio | Array | Corpus,
    text: StrPath | Transcript | None = None,
    *,
    output: StrPath | None = None,
    model: StrPath | Model | None = None,
    dictionary: StrPath | None = None,
    language: str | None = None,
    formats: str | Sequence[str] = "textgrid",
    tiers: str | Sequence[str] = (),
    units: str | None = None,
    rules: StrPath | None = None,
    enhance: bool = False,
    channel: int | None = None,
    rate: int | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Time every word and phone of a corpus, or of one recording and its `text`.

    `text` is a transcript's file, the words themselves, or a `Transcript`. An array needs its
    `rate`, and `channel` counts from 0. Without a `model`, the bundled English one is used. If
    the `language` or the `dictionary` does not fit it, or `units` are named, one is trained on the
    corpus and saved in `output`. `tiers` names further tiers, from "syllables", "classes" and
    "free-phones". `enhance` removes noise first, however little there is. Inputs that fail do not
    stop the others: they are in the result's `failures`.
    """
    extra_tiers, corpus = tier_names(tiers), corpus_to_align(source, text, rate)
    if enhance:
        from sonorant.tasks.enhance import with_enhancement

        corpus = with_enhancement(corpus)
    outputs, results = Outputs(output, formats, corpus), Results(failures=corpus.problems)
    if not corpus.recordings:
        return results
    recordings = corpus.recordings
    if units and model:
        raise UsageError("units are chosen when a model is trained", "Give a model or units.")
    if chosen := not units and fitting_model(model, dictionary, language):
        chosen = chosen if rules is None else with_rules(chosen, rules)
        if language is None:
            recordings = in_language(recordings, chosen.lexicon, results.failures)
    else:
        from sonorant.tasks.train import train

        name = primary_language(language) or Path(dictionary or units or "").stem
        saved = None if output is None else _unused(Path(output), name)
        logger.info("No model fits, so one is trained on the corpus.")
        left_out: list[SonorantError] = []  # aligning meets them again, unless nothing is left
        try:
            chosen = train(
                Corpus(recordings),
                saved,
                dictionary=dictionary,
                language=language,
                units=units,
                rules=rules,
                channel=channel,
                jobs=jobs,
                progress=progress,
                on_failure=left_out.append,
            )
        except SonorantError:
            if len(left_out) < len(recordings):
                raise
            return Results(failures=[*results.failures, *left_out])
        if saved:
            logger.info("Saved it as %s. Use it again with --model.", saved)

    chosen = for_enhanced_speech(chosen) if enhance else chosen
    alignment = CorpusAlignment(chosen, channel=channel, jobs=jobs)
    extra = ExtraTiers(extra_tiers, chosen, channel)
    progress("Aligning", 0, len(recordings))
    for done, (recording, transcript) in enumerate(alignment.run(recordings), 1):
        try:
            if isinstance(transcript, SonorantError):
                raise transcript
            transcript = extra.added(transcript, recording)
            outputs.write(recording, transcript)
            results.append(transcript)
        except SonorantError as error:
            results.failures.append(error)
        progress("Aligning", done, len(recordings))
    outputs.finish()
    report_unknown_words(alignment.tokens, chosen.lexicon)
    return results


def corpus_to_align(
    source: StrPath | Sequence[StrPath] | Audio | Array | Corpus,
    text: StrPath | Transcript | None,
    rate: int | None,
) -> Corpus:
    if isinstance(source, Corpus):
        return source
    if not isinstance(source, str | os.PathLike | Audio | np.ndarray):
        if text is not None:
            raise UsageError("one text cannot be aligned with several recordings", "Leave it out.")
        return read_corpus(source)
    if text is None:
        if isinstance(source, Audio | np.ndarray):
            raise UsageError("there is no text to align the audio with", "Pass `text`.")
        return read_corpus([source])
    if isinstance(text, os.PathLike) and Path(text).is_dir():
        raise UsageError("is a folder", "Give one corpus, or a recording and its text.", path=text)
    audio = source if isinstance(source, Audio) else Audio(source, rate)
    if isinstance(text, str) and not _names_a_file(text):
        text = Transcript((Utterance(text),))
    if not isinstance(text, Transcript):
        if audio.path:
            return read_pair(audio.path, text)
        text = read_transcript(text)
    name = PurePosixPath(audio.path.stem if audio.path else "audio")
    return Corpus([Recording(name, audio, "", text)])


def _names_a_file(text: str) -> bool:
    return os.path.isfile(text) or text.lower().endswith(tuple(TRANSCRIPT_SUFFIXES))  # noqa: PTH113


def in_language(
    recordings: list[Recording], lexicon: Lexicon, failures: list[SonorantError]
) -> list[Recording]:
    """Those whose text is not plainly in another language. The others join the failures."""
    texts = [recording.transcript.text if recording.transcript else "" for recording in recordings]
    reasons = [lexicon.misfit(text) for text in texts]
    # A few words say little alone, so the short texts are also judged together.
    short = [i for i, text in enumerate(texts) if len(text.split(None, _FEW_WORDS)) <= _FEW_WORDS]
    if together := lexicon.misfit("\n".join(texts[i] for i in short)):
        for i in short:
            reasons[i] = reasons[i] or f"in the corpus as a whole, {together}"
    for recording, reason in zip(recordings, reasons, strict=True):
        if reason:
            cause = f"the text is not in the model's language: {reason}"
            remedy = "Name its language with --language (the model's own, to insist)."
            failures.append(SonorantError(cause, remedy, path=recording.transcript_path))
    return [recording for recording, reason in zip(recordings, reasons, strict=True) if not reason]


def _unused(folder: Path, name: str) -> Path:
    stem = "".join(c if c.isalnum() else "-" for c in name)
    paths = (folder / f"{stem}{f'-{n}' * (n > 1)}.model" for n in count(1))
    return next(path for path in paths if not path.exists())
