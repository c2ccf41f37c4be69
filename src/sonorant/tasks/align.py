"""Align transcripts with their recordings."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.feature_file import sound_or_features
from sonorant.corpus.layouts import Corpus, Recording, read_corpus, read_pair
from sonorant.corpus.ledger import file_fingerprint
from sonorant.errors import SonorantError, UsageError
from sonorant.formats.registry import TRANSCRIPT_SUFFIXES, read_transcript
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.enhancing import for_enhanced_speech
from sonorant.model.file import load_model
from sonorant.model.model import Model
from sonorant.tasks.batch import Outputs, Rendering, Results, Saved
from sonorant.tasks.choose_model import model_for, with_rules
from sonorant.tasks.corpus_alignment import CorpusAlignment
from sonorant.tasks.extra_tiers import ExtraTiers, tier_names
from sonorant.tasks.fingerprint import fingerprint, program, stamp, stamp_method
from sonorant.tasks.htk_corpus import suited
from sonorant.tasks.lot_work import Step, work_through
from sonorant.tasks.lots import lots_of
from sonorant.tasks.receipts import Receipts
from sonorant.tasks.resume import Batch, Made, made_each
from sonorant.tasks.utterances import report_unknown_words
from sonorant.text.languages import primary_language
from sonorant.transcript import Transcript, Utterance
from sonorant.types import Array, Progress, StrPath, no_progress
from sonorant.workers.workers import Workers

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
    redo: bool = False,
    cluster: StrPath | Workers | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Time every word and phone of a corpus, or of one recording and its `text`.

    `text` is a transcript's file, the words themselves, or a `Transcript`. An array needs its
    `rate`, and `channel` counts from 0. Without a `model`, the bundled English one is used. If
    the `language` or the `dictionary` does not fit it, or `units` are named, one is trained on the
    corpus and saved in `output`. `tiers` names further tiers, from "syllables", "classes" and
    "free-phones". `enhance` removes noise first, however little there is. Inputs that fail do not
    stop the others: they are in the result's `failures`. Those that an earlier run finished in
    `output` are read back, unless `redo`. `cluster` is the address of a Dask scheduler.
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
    settings = [*map(stamp, (model, dictionary, rules)), stamp_method(units)]
    settings += [language, enhance, channel]
    if chosen := not units and model_for(recordings, model, dictionary, language):
        chosen = chosen if rules is None else with_rules(chosen, rules)
        if language is None:
            recordings = in_language(recordings, chosen.lexicon, results.failures)
    else:
        from sonorant.tasks.train import train

        name = primary_language(language) or Path(dictionary or units or "").stem
        left_out: list[SonorantError] = []  # aligning meets them again, unless nothing is left
        make = partial(
            train,
            Corpus(recordings),
            dictionary=dictionary,
            language=language,
            units=units,
            rules=rules,
            channel=channel,
            cluster=cluster,
            jobs=jobs,
            progress=progress,
            on_failure=left_out.append,
        )
        try:
            chosen = _trained(make, outputs.folder, name, (settings, recordings), redo=redo)
        except SonorantError:
            if len(left_out) < len(recordings):
                raise
            return Results(failures=[*results.failures, *left_out])
        settings.append(chosen)
        chosen = suited(chosen, recordings)

    chosen = for_enhanced_speech(chosen) if enhance else chosen
    batch = Batch("align", outputs, (settings, extra_tiers), kind=Transcript, redo=redo)
    prepare = partial(_aligning, chosen, extra_tiers, channel, outputs.render)
    lots = lots_of(recordings, jobs)
    work_through(
        batch,
        lots,
        prepare,
        "Aligning",
        cluster=cluster,
        jobs=jobs,
        progress=progress,
        may_fork=True,
    )
    batch.gathered(results)
    texts = (utterance.text for found in results for utterance in found.utterances)
    lexicon = chosen.lexicon
    report_unknown_words((token for text in texts for token in lexicon.tokenise(text)), lexicon)
    return results


def _aligning(
    model: Model,
    tiers: Sequence[str],
    channel: int | None,
    render: Rendering,
    jobs: int | None,
    _: Progress,
) -> Step:
    extra = ExtraTiers(tiers, model, channel)

    def made(recording: Recording, transcript: Transcript) -> Made:
        transcript = extra.added(transcript, recording)
        return Made(transcript, render(recording, transcript))

    return lambda lots: made_each(
        made, CorpusAlignment(model, channel=channel, jobs=jobs).run(*lots)
    )


def _trained(
    train: Callable[[Path | None], Model],
    folder: Path | None,
    name: str,
    sources: object,
    *,
    redo: bool,
) -> Model:
    """A model of the corpus: a new one, or the one that an earlier run made from these sources."""
    news = "No model fits, so one is trained on the corpus."
    if folder is None:
        logger.info(news)
        return train(None)
    receipts, key = Receipts(folder, "train"), fingerprint(program(), sources)
    if not redo and (receipt := receipts.find(name, key)):
        (path,) = receipt.files.values()
        logger.info("Using %s, which an earlier run trained on this corpus.", path)
    else:
        logger.info(news)
        train(path := _unused(folder, name))
        receipts.record(name, key, None, [Saved(path.suffix, path, file_fingerprint(path), path)])
        logger.info("Saved it as %s. Use it again with --model.", path)
    return load_model(path)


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
    if isinstance(source, str | os.PathLike):
        source = sound_or_features(Path(source))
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
