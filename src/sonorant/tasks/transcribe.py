"""Turn recordings into timed text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.layouts import find_audio
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import SonorantError, UsageError
from sonorant.files import read_text
from sonorant.formats.cue_breaks import likely_language
from sonorant.pretrained.languages import known_language
from sonorant.pretrained.recogniser import PretrainedRecogniser
from sonorant.pretrained.store import DEFAULT
from sonorant.tasks.batch import Outputs, Results
from sonorant.tasks.transcribe_pretrained import recognise_pretrained
from sonorant.text.disfluency import without_disfluencies
from sonorant.text.numbers import primary_language
from sonorant.transcript import Transcript
from sonorant.types import Array, Progress, StrPath, no_progress

if TYPE_CHECKING:
    from sonorant.lm.grammar import Grammar
    from sonorant.lm.language_model import LanguageModel
    from sonorant.model.model import Model
    from sonorant.model.transcriber import Transcriber
    from sonorant.tasks.word_times import WordTimer

Source = StrPath | Audio | Array
_SUBTITLES = "srt", "vtt"
NO_ALIGNER = "none"


def load_recogniser(
    folder: StrPath | None = None, *, progress: Progress = no_progress
) -> PretrainedRecogniser:
    """The pretrained recogniser, to give to many calls of `transcribe` as their `model`."""
    default = folder is None or (folder == DEFAULT and not Path(DEFAULT).is_dir())
    return PretrainedRecogniser(None if default else Path(folder or ""), progress=progress)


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
    language: str | None = None,
    vocabulary: StrPath | Sequence[str] | None = None,
    align_model: StrPath | Model | None = None,
    verbatim: bool = False,
    speakers: bool = False,
    channel: int | None = None,
    rate: int | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Recognise files, folders, `Audio` objects, or arrays at `rate`.

    `model` is a pretrained recogniser or its folder, or a model of Sonorant's own. Only that takes
    `lm`, `grammar` and `rescore` (see `compile_recogniser`), and writes `nbest` lists and
    `lattices`. `vocabulary` is a list of names and terms, or a file with one a line. `align_model`
    times the words: by default the bundled one, for English; "none" keeps the recogniser's times.
    Subtitles leave out hesitations and stutters unless `verbatim`; the transcripts never do.
    With `speakers`, each recording is a `meeting` of its own, and its utterances say who spoke.
    Inputs that fail do not stop the others: they are in the result's `failures`.
    """
    corpus = _corpus(source, rate)
    outputs, results = _outputs(output, formats, corpus), Results(failures=corpus.problems)
    if not corpus.recordings:
        return results
    joined = any(part is not None for part in (lm, grammar, rescore))
    heard: Iterator[tuple[Recording, Transcript | SonorantError]]
    if speakers:
        from sonorant.tasks.meeting import speakers_of
        from sonorant.tasks.meeting_hearing import hearing

        if lattices or any(part is not None for part in (grammar, rescore, nbest)):
            cause = "--speakers goes with no grammar, rescoring, N-best list or lattice"
            raise UsageError(cause, "Leave out one or the other.")
        hear = hearing(
            model,
            lm=lm,
            language=language,
            vocabulary=vocabulary,
            align_model=align_model,
            jobs=jobs,
            progress=progress,
        )
        heard = speakers_of(
            corpus.recordings,
            hear,
            language=language,
            channel=channel,
            jobs=jobs,
            progress=progress,
        )
    elif isinstance(model, PretrainedRecogniser) or model is None or _names_pretrained(model):
        if joined or nbest is not None or lattices:
            remedy = "Favour words with --vocabulary, or name a model of Sonorant's with --model."
            cause = "the pretrained recogniser takes no language model and keeps no lattice"
            raise UsageError(cause, remedy)
        language = language and known_language(language)
        terms, timer = _terms(vocabulary), _timer(align_model, language)
        if not isinstance(model, PretrainedRecogniser):
            model = load_recogniser(model, progress=progress)  # type: ignore[arg-type]
        heard = recognise_pretrained(
            corpus.recordings,
            model,
            terms=terms,
            language=language,
            timer=timer,
            channel=channel,
            jobs=jobs,
            progress=progress,
        )
    else:
        from sonorant.model.transcriber import Transcriber
        from sonorant.tasks.recognise import Extras, compile_recogniser, recognise

        if vocabulary is not None or align_model not in (None, NO_ALIGNER):
            cause = "a vocabulary and an alignment model are for the pretrained recogniser"
            raise UsageError(cause, "This model times its own words, and takes them from --lm.")
        extras = Extras(output, nbest, lattices).checked()
        if not isinstance(model, Transcriber):
            own = _own_model(model, language)
            model = compile_recogniser(
                own, lm=lm, grammar=grammar, rescore=rescore, rescore_weight=rescore_weight
            )
        elif joined:
            cause = "this recogniser has its language models already"
            raise UsageError(cause, "Give them to `compile_recogniser`.")
        heard = recognise(
            corpus.recordings, model, extras, channel=channel, jobs=jobs, progress=progress
        )

    for recording, transcript in heard:
        try:
            if isinstance(transcript, SonorantError):
                raise transcript
            for group in outputs:
                group.write(recording, as_shown(transcript, group.formats[0], verbatim=verbatim))
            results.append(transcript)
        except SonorantError as error:
            results.failures.append(error)
    for group in outputs:
        group.finish()
    return results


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


def _outputs(folder: StrPath | None, formats: str | Sequence[str], corpus: Corpus) -> list[Outputs]:
    """Subtitles apart from the other formats, since they show other words."""
    names = Outputs(folder, formats, Corpus()).formats
    groups = [n for n in names if n in _SUBTITLES], [n for n in names if n not in _SUBTITLES]
    return [Outputs(folder, group, corpus) for group in groups if group]


def _corpus(source: Source | Sequence[Source], rate: int | None) -> Corpus:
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


def _names_pretrained(model: StrPath | Model | Transcriber) -> bool:
    if not isinstance(model, str | os.PathLike):
        return False
    return model == DEFAULT or (model != "english" and Path(model).is_dir())


def _own_model(source: StrPath | Model, language: str | None) -> Model:
    from sonorant.model.file import load_model

    model = load_model(source)
    wanted, own = primary_language(language), primary_language(model.lexicon.language)
    if wanted and own and wanted != own:
        remedy = "Name another model, or make one with `sonorant train`."
        raise UsageError(f"the model is for the language {own!r}, not {language!r}", remedy)
    return model


def _terms(vocabulary: StrPath | Sequence[str] | None) -> list[str]:
    if not isinstance(vocabulary, str | os.PathLike):
        return list(vocabulary or ())
    try:
        lines = read_text(vocabulary).splitlines()
    except SonorantError as error:
        raise UsageError(error.cause, error.remedy, path=vocabulary) from error
    cells = (c for line in lines if not line.startswith("#") for c in re.split("[,;\t]", line))
    return [term for cell in cells if (term := cell.strip().strip('"').strip())]


def _timer(align_model: StrPath | Model | None, language: str | None) -> WordTimer | None:
    if align_model == NO_ALIGNER or (align_model is None and language not in (None, "en")):
        return None
    from sonorant.tasks.word_times import WordTimer

    model = _own_model("english" if align_model is None else align_model, language)
    return WordTimer(model, any_text=language is not None)
