"""Score how learners read their texts."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.layouts import Corpus, Recording, find_audio
from sonorant.errors import SonorantError, UsageError
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.learner.examiner import Examiner
from sonorant.model.learner.passage import examine_passage, sentences_of
from sonorant.model.learner.result import Assessment, SentenceScore, Verdict, WordScore
from sonorant.model.model import Model
from sonorant.tasks.align import corpus_to_align, in_language
from sonorant.tasks.batch import Outputs
from sonorant.tasks.choose_model import fitting_model
from sonorant.tasks.conversions import Converted, convert_each
from sonorant.tasks.fingerprint import stamp
from sonorant.tasks.pieces import Piece
from sonorant.tasks.resume import Batch, Made
from sonorant.tasks.utterances import Span, report_unknown_words, split_transcribed
from sonorant.transcript import Transcript
from sonorant.types import Array, Floats, Progress, StrPath, no_progress

_LEAST_READ = 0.25  # of the text, or else of the time spent on other speech


def assess(
    source: StrPath | Sequence[StrPath] | Audio | Array | Corpus,
    text: StrPath | Transcript | None = None,
    *,
    output: StrPath | None = None,
    model: StrPath | Model | None = None,
    dictionary: StrPath | None = None,
    language: str | None = None,
    channel: int | None = None,
    rate: int | None = None,
    redo: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Converted[Assessment]:
    """Score each phone, word and sentence of a corpus, or of recordings of one `text`.

    The inputs are as for `align`. `output` gets a JSON file and a page for each recording.
    A learner who said something else, or nothing, gets that `verdict` and no score.
    Inputs that cannot be used are in the result's `failures`. Those that an earlier run
    finished in `output` are read back, unless `redo`.
    """
    corpus = _corpus(source, text, rate)
    outputs = Outputs(output, "json", corpus)
    settings = stamp(model), stamp(dictionary), language, channel
    if not (chosen := fitting_model(model, dictionary, language)):
        raise UsageError(
            "the bundled model is for English and its own phones",
            "Train a model on native speakers with `sonorant train`, and name it with --model.",
        )
    recordings, problems, examiner = corpus.recordings, [*corpus.problems], Examiner(chosen)
    if language is None:
        recordings = in_language(recordings, chosen.lexicon, problems)

    def work(recording: Recording, _: int | None) -> Made:
        _check_text(recording, chosen)
        pieces = split_transcribed(
            recording,
            chosen.lexicon,
            rate=chosen.front_end.rate,
            channel=channel,
            cut=partial(_cut, chosen),
        )
        assessment = _assessed(recording, pieces, examiner, chosen.lexicon)
        return Made(assessment, _files(assessment, recording) if outputs.folder else {})

    batch = Batch("assess", outputs, settings, kind=Assessment, redo=redo)
    results = convert_each(work, Corpus(recordings, problems), batch, "Assessing", jobs, progress)
    tokens = (token for result in results for token in chosen.lexicon.tokenise(result.text))
    report_unknown_words(tokens, chosen.lexicon)
    return results


def as_json(assessment: Assessment, *, indent: int | None = None) -> str:
    return json.dumps(asdict(assessment), default=str, indent=indent)


def _corpus(
    source: StrPath | Sequence[StrPath] | Audio | Array | Corpus,
    text: StrPath | Transcript | None,
    rate: int | None,
) -> Corpus:
    """Unlike in aligning, a whole class may read one text."""
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        source = [source]
    if text is None or isinstance(source, str) or not isinstance(source, Sequence):
        return corpus_to_align(source, text, rate)
    found = find_audio(source)
    if not found.recordings:
        return found
    first = corpus_to_align(found.recordings[0].audio, text, rate)
    recordings = [
        replace(own, transcript=read.transcript, transcript_path=read.transcript_path)
        for read in first.recordings
        for own in found.recordings
    ]
    return Corpus(recordings, found.problems + first.problems)


def _check_text(recording: Recording, model: Model) -> None:
    assert recording.transcript
    if not any(token.likeliest for token in model.lexicon.tokenise(recording.transcript.text)):
        remedy = "Write what the learner was to read."
        raise SonorantError("the text has no words", remedy, path=recording.transcript_path)


def _cut(model: Model, blocks: Iterable[Floats], span: Span) -> list[Span]:
    from sonorant.tasks.anchors import cut_at_anchors

    return cut_at_anchors(model, blocks, span, jobs=1)


def _assessed(
    recording: Recording, pieces: Iterable[Piece], examiner: Examiner, lexicon: Lexicon
) -> Assessment:
    given, audio = recording.transcript, recording.audio.path
    assert given
    plans = [list(sentences_of(u.text, lexicon.tokenise(u.text))) for u in given.utterances]
    several, seconds = sum(map(len, plans)) > 1, dict[Verdict, float]()
    words: dict[int, list[WordScore]] = {}
    for piece in pieces:
        at = len(own := words.setdefault(piece.utterance, []))
        whole = [
            range(span.start - at, span.stop - at)
            for _, span in plans[piece.utterance]
            if several and at <= span.start and span.stop <= at + len(piece.tokens)
        ]
        verdict, found = examine_passage(examiner, piece.samples, piece.tokens, piece.start, whole)
        seconds[verdict] = seconds.get(verdict, 0) + piece.end - piece.start
        own += found
    if (verdict := _verdict(seconds, [w for own in words.values() for w in own])) != Verdict.READ:
        return Assessment(given.text, verdict, audio=audio)
    sentences = tuple(
        SentenceScore(text, examiner.sentence_score(said), said)
        for index, own in sorted(words.items())
        for text, span in plans[index]
        for said in [tuple(own[span.start : span.stop])]
    )
    sizes = [sum(word.skipped or bool(word.phones) for word in s.words) for s in sentences]
    score = round(float(np.average([s.score or 0 for s in sentences], weights=sizes)), 1)
    return Assessment(given.text, verdict, score, sentences, audio)


def _verdict(seconds: dict[Verdict, float], words: list[WordScore]) -> Verdict:
    """From the time that each verdict covers. Much other speech holds a few words by chance."""
    heard, skipped = [word for word in words if word.phones], sum(word.skipped for word in words)
    reading, other = sum(w.end - w.start for w in heard), seconds.get(Verdict.SOMETHING_ELSE, 0)
    if len(heard) < _LEAST_READ * (len(heard) + skipped) and reading < _LEAST_READ * other:
        return Verdict.SOMETHING_ELSE
    return next(verdict for verdict in Verdict if verdict in seconds)


def _files(assessment: Assessment, recording: Recording) -> dict[str, str]:
    from sonorant.report.assessment import assessment_page

    page = assessment_page(assessment, recording.audio, title=str(recording.name))
    return {".json": as_json(assessment, indent=1) + "\n", ".html": page}
