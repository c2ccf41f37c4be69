"""Turn recordings into timed text."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.layouts import find_audio
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import UsageError
from sonorant.formats.cue_breaks import likely_language
from sonorant.pretrained.checkpoint import FILES
from sonorant.pretrained.recogniser import PretrainedRecogniser
from sonorant.tasks.batch import Outputs, Rendering, Results
from sonorant.tasks.choose_recogniser import Pretrained, choose_recogniser
from sonorant.tasks.fingerprint import stamp
from sonorant.tasks.lot_work import Step, work_through
from sonorant.tasks.lots import lots_of
from sonorant.tasks.resume import Batch, Made, made_each
from sonorant.tasks.transcribe_pretrained import recognise_pretrained
from sonorant.text.disfluency import without_disfluencies
from sonorant.transcript import Transcript
from sonorant.types import Array, Progress, StrPath, no_progress
from sonorant.workers.workers import Workers

if TYPE_CHECKING:
    from sonorant.lm.grammar import Grammar
    from sonorant.lm.language_model import LanguageModel
    from sonorant.model.model import Model
    from sonorant.model.transcriber import Transcriber
    from sonorant.tasks.recognise import Extras

Source = StrPath | Audio | Array
_SUBTITLES = "srt", "vtt"


def transcribe(
    source: Source | Sequence[Source],
    *,
    output: StrPath | None = None,
    formats: str | Sequence[str] = "txt",
    model: StrPath | Model | Transcriber | PretrainedRecogniser | None = None,
    lm: StrPath | LanguageModel | None = None,
    grammar: StrPath | Grammar | None = None,
    rescore: StrPath | LanguageModel | None = None,
    rescore_weight: float = 1.0,
    nbest: int | None = None,
    lattices: bool = False,
    pictures: bool = False,
    language: str | None = None,
    vocabulary: StrPath | Sequence[str] | None = None,
    align_model: StrPath | Model | None = None,
    verbatim: bool = False,
    speakers: bool = False,
    enhance: bool = False,
    channel: int | None = None,
    rate: int | None = None,
    redo: bool = False,
    cluster: StrPath | Workers | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Recognise files, folders, `Audio` objects, or arrays at `rate`.

    `model` is a pretrained recogniser or its folder, or a model of Sonorant's own. Only that takes
    `lm`, `grammar` and `rescore` (see `compile_recogniser`), and writes `nbest` lists and
    `lattices`, or for templates `pictures` of their paths.
    `vocabulary` is a list of names and terms, or a file with one a line. `align_model`
    times the words: by default the bundled one, for English; "none" keeps the recogniser's times.
    Subtitles leave out hesitations and stutters unless `verbatim`; the transcripts never do.
    With `speakers`, each recording is a `meeting` of its own, and its utterances say who spoke.
    `enhance` removes noise first, for a model of Sonorant's own.
    Inputs that fail do not stop the others: they are in the result's `failures`. Those that an
    earlier run finished in `output` are read back, unless `redo`. `cluster` is the address of a
    Dask scheduler.
    """
    corpus = corpus_of(source, rate)
    if enhance:
        from sonorant.tasks.enhance import with_enhancement

        corpus = with_enhancement(corpus)
    outputs, results = Outputs(output, formats, corpus), Results(failures=corpus.problems)
    if not corpus.recordings:
        return results
    if speakers and (
        lattices or pictures or any(part is not None for part in (grammar, rescore, nbest))
    ):
        cause = "--speakers goes with no grammar, rescoring, N-best list or lattice"
        raise UsageError(cause, "Leave out one or the other.")
    chosen = choose_recogniser(
        model,
        language=language,
        vocabulary=vocabulary,
        align_model=align_model,
        lm=lm,
        grammar=grammar,
        rescore=rescore,
        rescore_weight=rescore_weight,
        needs_lattices=lattices or pictures or nbest is not None,
    )
    chosen = _without_own_enhancement(chosen) if enhance else chosen
    sources: object = chosen
    extras, stage = None, "Transcribing"
    if isinstance(chosen, Pretrained):
        weights = _weights(chosen.source)
        files = [stamp(weights / name) for name in FILES] if isinstance(weights, Path) else weights
        sources = files, chosen.terms, stamp(align_model)
        chosen = chosen if cluster is None else chosen._replace(source=weights)
    elif not speakers:
        from sonorant.tasks.htk_corpus import suited
        from sonorant.tasks.recognise import Extras

        if (fitted := suited(chosen.model, corpus.recordings)) is not chosen.model:
            chosen = chosen.with_model(fitted)
        extras = Extras(nbest, lattices, pictures).checked(chosen.model, output)
        stage = "Recognising"
    recordings, options = corpus.recordings, _Options(extras, speakers, language, channel, verbatim)
    batch = Batch("transcribe", outputs, (sources, options, enhance), kind=Transcript, redo=redo)
    # Only a model of Sonorant's own adapts to a speaker.
    lots = (
        [[recording] for recording in recordings] if extras is None else lots_of(recordings, jobs)
    )
    prepare = partial(_transcribing, chosen, options, outputs.render)
    work_through(batch, lots, prepare, stage, cluster=cluster, jobs=jobs, progress=progress)
    return batch.gathered(results)


class _Options(NamedTuple):
    extras: Extras | None
    speakers: bool
    language: str | None
    channel: int | None
    verbatim: bool


def _transcribing(
    chosen: Pretrained | Transcriber,
    options: _Options,
    render: Rendering,
    jobs: int | None,
    progress: Progress,
) -> Step:
    extras, speakers, language, channel, verbatim = options

    def made(recording: Recording, found: Transcript | Made) -> Made:
        transcript, files = found if isinstance(found, Made) else Made(found)
        shown = partial(as_shown, verbatim=verbatim)
        return Made(transcript, {**render(recording, transcript, shown), **files})

    if speakers:
        from sonorant.tasks.meeting import speakers_of
        from sonorant.tasks.meeting_hearing import hearing

        hear = hearing(chosen, jobs=jobs, progress=progress)
        each = partial(speakers_of, hear=hear, language=language)
    elif isinstance(chosen, Pretrained):
        each = partial(
            recognise_pretrained,
            recogniser=chosen.load(progress),
            terms=chosen.terms,
            language=chosen.language,
            timer=chosen.timer,
        )
    else:
        from sonorant.tasks.recognise import recognise_lots

        assert extras
        return lambda lots: made_each(
            made, recognise_lots(lots, chosen, extras, channel=channel, jobs=jobs)
        )
    return lambda lots: made_each(
        made, each([*chain(*lots)], channel=channel, jobs=jobs, progress=progress)
    )


def _weights(
    source: StrPath | PretrainedRecogniser | None,
) -> StrPath | PretrainedRecogniser | None:
    """The pretrained recogniser's folder, as any process can find it. None is the default."""
    if isinstance(source, str | os.PathLike):
        return Path(source).absolute() if Path(source).is_dir() else None
    return source.source if type(source) is PretrainedRecogniser else source


def _without_own_enhancement(chosen: Pretrained | Transcriber) -> Transcriber:
    if isinstance(chosen, Pretrained):
        remedy = "Leave out --enhance, or name a Sonorant model with --model."
        raise UsageError("enhancement makes the pretrained recogniser worse", remedy)
    from sonorant.model.enhancing import for_enhanced_speech

    return chosen.with_model(for_enhanced_speech(chosen.model))


def as_shown(transcript: Transcript, format: str, *, verbatim: bool) -> Transcript:
    """Subtitles go without hesitations, false starts and stutters."""
    if verbatim or format not in _SUBTITLES:
        return transcript
    usual = likely_language(transcript.text.split())
    utterances = (
        without_disfluencies(u, transcript.language or likely_language(u.text.split(), usual=usual))
        for u in transcript.utterances
    )
    return replace(transcript, utterances=tuple(u for u in utterances if u.words))


def corpus_of(source: Source | Sequence[Source], rate: int | None) -> Corpus:
    lone = isinstance(source, str | os.PathLike | Audio | np.ndarray)
    sources: list[Source] = [source] if lone else list(source)  # type: ignore[list-item, arg-type]
    paths = [item for item in sources if isinstance(item, str | os.PathLike)]
    if paths and len(paths) == len(sources):
        return find_audio(paths)
    recordings: dict[str, Recording] = {}
    for number, item in enumerate(sources, 1):
        audio = item if isinstance(item, Audio) else Audio(item, rate)
        name = audio.path.stem if audio.path else "audio" if lone else f"audio-{number}"
        while name in recordings:
            name += f"-{number}"
        recordings[name] = Recording(PurePosixPath(name), audio, "")
    return Corpus(list(recordings.values()))
