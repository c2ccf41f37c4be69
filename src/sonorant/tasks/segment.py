"""Segment speech that has no transcript: into broad classes, or into a model's phones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from sonorant.audio import Audio
from sonorant.choices import check_name
from sonorant.corpus.recording import Recording
from sonorant.dsp.broad_classes import BroadClasses
from sonorant.errors import SonorantError, UsageError
from sonorant.formats.table import render_rows
from sonorant.pretrained.voice import VoiceDetector
from sonorant.tasks.batch import Outputs, Results
from sonorant.tasks.fingerprint import stamp
from sonorant.tasks.lots import lots_of
from sonorant.tasks.pieces import Piece, map_by_lot, pieces_of
from sonorant.tasks.resume import Batch, Lot, Made, made_each
from sonorant.tasks.transcribe import Source, corpus_of
from sonorant.transcript import Mark, Phone, Status, Tier, Transcript, Utterance, Word
from sonorant.types import Progress, StrPath, no_progress

if TYPE_CHECKING:
    from sonorant.model.free_phones import PhoneRecogniser
    from sonorant.model.model import Model

CLASSES, PHONES = TIERS = "classes", "phones"
FREE_PHONES = "free phones"  # their tier's name, beside an alignment's own phones
_FORMATS = "textgrid", "eaf", "json", "csv"  # the others hold only words
_RATE = 16000
_PAUSE = 0.3  # seconds between sounds that are judged apart, as speech or as noise

Interval = TypeVar("Interval", Mark, Phone)


class _Segments(NamedTuple):
    classes: list[Mark]
    phones: list[list[Phone]]  # by stretch of speech


def segment(
    source: Source | Sequence[Source],
    *,
    output: StrPath | None = None,
    formats: str | Sequence[str] = "textgrid",
    tiers: str | Sequence[str] = TIERS,
    model: StrPath | Model | None = None,
    channel: int | None = None,
    rate: int | None = None,
    redo: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Segment files, folders, `Audio` objects, or arrays at `rate`.

    The broad "classes" need no model, and come as a tier of that name. The "phones" are those of
    `model`, by default the bundled English one; they come in an untranscribed word for each
    stretch of speech. Inputs that fail do not stop the others: they are in the result's `failures`.
    Those that an earlier run finished in `output` are read back, unless `redo`.
    """
    names = _names(tiers)
    if model is not None and PHONES not in names:
        raise UsageError("the broad classes use no model", "Add phones to --tiers.")
    corpus = corpus_of(source, rate)
    outputs, results = Outputs(output, formats, corpus), Results(failures=corpus.problems)
    for name in outputs.formats:
        check_name("format for segments", name, _FORMATS)
    if not corpus.recordings:
        return results
    render = outputs.render._replace(formats=[f for f in outputs.render.formats if f != "csv"])

    def made(recording: Recording, found: Transcript) -> Made:
        table = {".csv": _table(found)} if "csv" in outputs.formats else {}
        return Made(found, {**render(recording, found), **table})

    batch = Batch("segment", outputs, (names, stamp(model), channel), kind=Transcript, redo=redo)
    if lots := batch.unfinished(lots_of(corpus.recordings, jobs)):
        outcomes = made_each(made, Segmenting(names, model).run(lots, channel, jobs))
        batch.keep_all(outcomes, lots, "Segmenting", progress)
    return batch.gathered(results)


class Segmenting:
    """Makes the `tiers`, from TIERS."""

    def __init__(self, tiers: Sequence[str], model: StrPath | Model | None = None) -> None:
        self._voice, self._classes = VoiceDetector(), BroadClasses() if CLASSES in tiers else None
        self._phones: PhoneRecogniser | None = None
        if PHONES in tiers:
            from sonorant.model import free_phones
            from sonorant.model.file import ENGLISH, load_model

            self._phones = free_phones.PhoneRecogniser(load_model(model or ENGLISH))

    def run(
        self, lots: Sequence[Lot], channel: int | None, jobs: int | None
    ) -> Iterator[tuple[Recording, Transcript | SonorantError]]:
        """Each recording in order, with its segments or the reason that it has none."""

        def split(recording: Recording) -> Iterable[Piece]:
            return pieces_of(recording, _RATE, channel)

        for recording, pieces in map_by_lot(lots, split, self._work, jobs):
            if isinstance(pieces, SonorantError):
                yield recording, pieces
            else:
                yield recording, self._transcript(recording, pieces, channel)

    def added(
        self, transcript: Transcript, recording: Recording, channel: int | None
    ) -> Transcript:
        """An alignment of the recording, with these tiers below its own."""
        ((_, found),) = self.run([[recording]], channel, 1)
        if isinstance(found, SonorantError):
            raise found
        phones = (Mark(p.label, p.start, p.end) for word in found.words for p in word.phones)
        ours = [*found.tiers, *[Tier(FREE_PHONES, tuple(phones))] * bool(self._phones)]
        theirs = [tier for tier in transcript.tiers if tier not in ours]
        return replace(transcript, tiers=(*theirs, *ours))

    def _work(self, pieces: list[Piece]) -> list[_Segments]:
        phones: list[list[Phone]] = [[] for _ in pieces]
        if self._phones:
            rate = self._phones.model.front_end.rate
            converted = [Audio(piece.samples, _RATE).read(rate) for piece in pieces]
            phones = self._phones.hear(converted, [piece.start for piece in pieces])
        found = []
        for piece, own in zip(pieces, phones, strict=True):
            voice = _moved(self._voice.segment(piece.samples, _RATE), piece.start)
            marks = self._classes.segment(piece.samples, _RATE) if self._classes else []
            classes = [m for run in _spoken(_moved(marks, piece.start), voice) for m in run]
            found.append(_Segments(classes, _spoken(own, voice)))
        return found

    def _transcript(
        self, recording: Recording, pieces: list[tuple[Piece, _Segments]], channel: int | None
    ) -> Transcript:
        classes = tuple(mark for _, found in pieces for mark in found.classes)
        words = [
            Word("", run[0].start, run[-1].end, None, Status.UNTRANSCRIBED, tuple(run))
            for _, found in pieces
            for run in found.phones
        ]
        return Transcript(
            tuple(Utterance("", w.start, w.end, recording.speaker, channel, (w,)) for w in words),
            pieces[-1][0].end if pieces else 0.0,
            recording.audio.path,
            (Tier(CLASSES, classes),) * bool(self._classes),
            doubts=(
                *recording.audio.faults,
                *["no speech was found"] * (not classes and not words),
            ),
        )


def _table(transcript: Transcript) -> str:
    rows = [(t.name, m.start, m.end, m.label) for t in transcript.tiers for m in t.marks]
    rows += [(PHONES, p.start, p.end, p.label) for w in transcript.words for p in w.phones]
    return render_rows(("tier", "start", "end", "label"), rows)


def _names(tiers: str | Sequence[str]) -> list[str]:
    listed = tiers if isinstance(tiers, str) else ",".join(tiers)
    return [check_name("tier", name, TIERS) for name in listed.replace(",", " ").split() or [""]]


def _moved(marks: list[Mark], by: float) -> list[Mark]:
    return [Mark(m.label, round(m.start + by, 7), round(m.end + by, 7)) for m in marks]


def _spoken(intervals: list[Interval], voice: list[Mark]) -> list[list[Interval]]:
    """The runs between pauses in which a voice is heard. The others are noise."""
    runs: list[list[Interval]] = []
    for interval in intervals:
        if not runs or interval.start - runs[-1][-1].end >= _PAUSE:
            runs.append([])
        runs[-1].append(interval)
    return [r for r in runs if any(v.start < r[-1].end and r[0].start < v.end for v in voice)]
