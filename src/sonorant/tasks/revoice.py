"""Give recordings another speaker's pitch, pace and formants."""

import logging
import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sonorant.audio import Audio
from sonorant.choices import check_range
from sonorant.corpus.recording import Corpus, Recording
from sonorant.dsp.formant_shift import shift_formants
from sonorant.dsp.formants import RATE
from sonorant.dsp.intonation import (
    Intonation,
    intonation,
    pitch_factors,
    standard_level,
    standard_pitches,
)
from sonorant.dsp.pitch import STEP
from sonorant.dsp.psola import psola
from sonorant.dsp.segment import cut_at_pauses
from sonorant.dsp.voices import FormantMoves, Segment, Voice, describe, speed_towards
from sonorant.errors import SonorantError, UsageError
from sonorant.lexicon.phone_labels import is_phone, is_vowel
from sonorant.parallel import parallel_map
from sonorant.tasks.aligned_corpus import UnalignedError, aligned_corpus, check_fit
from sonorant.tasks.conversions import Converted, Destination, convert_each
from sonorant.tasks.phone_table import vowel_names
from sonorant.tasks.resume import Made
from sonorant.tasks.transcribe import Source, corpus_of
from sonorant.types import Array, Doubles, Floats, Progress, StrPath, no_progress, path_list

if TYPE_CHECKING:
    from sonorant.model.model import Model

logger = logging.getLogger(__name__)

_TARGET_SECONDS = 600.0  # more would tell nothing new
_PIECE = 60.0  # seconds converted at a time
_FEWEST_FRAMES, _FEWEST_OF_TARGET, _FEWEST_TO_CORRECT = 5, 20, 200  # voiced ones
_STRETCHES = 0.5, 2.0  # of the pitch range, unless it is set by hand
_PITCHES = 50.0, 800.0  # that any frame may be given
_TRIES, _CLOSE = 4, 0.005


def revoice(
    source: Source | Sequence[Source],
    like: Source | Sequence[Source] | None = None,
    *,
    output: StrPath | None = None,
    pitch: float | None = None,
    pitch_range: float | None = None,
    contour: str | Sequence[float] | None = None,
    speed: float | None = None,
    formants: float | None = None,
    alignments: StrPath | Sequence[StrPath] = (),
    model: "StrPath | Model | None" = None,
    channel: int | None = None,
    rate: int | None = None,
    redo: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Converted[Path | Floats]:
    """Make files, folders, `Audio` objects, or arrays at `rate` sound like the speaker in `like`.

    What is set by hand is not taken from `like`: the median `pitch` in hertz, `pitch_range` in
    semitones, the `contour` of each phrase as semitones at even steps, and factors for `speed` and
    `formants`. Phones come from `alignments`, or files beside the audio, or transcripts aligned
    with `model`. Results are mono, at their input's rate. `output` is a folder, or a .wav or .flac
    file for one input; without it, samples are returned. Inputs that fail are in `failures`.
    Those that an earlier run finished in the folder are passed over, unless `redo`.
    """
    wish = _Wish(pitch, pitch_range, _contour(contour), speed, formants)
    if like is None and all(value is None for value in vars(wish).values()):
        raise UsageError("nothing says how the voice should change", "Give --like, or --pitch.")
    corpus, examples = corpus_of(source, rate), [] if like is None else _examples(like, rate)
    place = Destination(output, source, corpus, ".revoiced", others=examples)
    if like is not None and (speed is None or formants is None):
        folders = path_list(alignments)
        options = {"model": model, "channel": channel, "jobs": jobs, "progress": progress}
        examples = _with_phones(examples, like, folders, options | {"channel": None})
        if any(example.transcript for example in examples):
            corpus.recordings = _with_phones(corpus.recordings, source, folders, options)
    if examples:
        target, melody = _target(examples, jobs)
        wish = replace(wish, target=target, melody=melody)

    def work(recording: Recording, jobs: int | None) -> Made:
        blocks = _revoiced(recording, wish, channel, jobs)
        if output is None:
            return Made(np.concatenate(list(blocks)))
        return place.sound(blocks, recording.audio.info().rate)

    batch = place.batch("revoice", (wish, channel), redo=redo)
    return convert_each(work, corpus, batch, "Revoicing", jobs, progress)


@dataclass(frozen=True)
class _Wish:
    pitch: float | None
    pitch_range: float | None
    contour: Doubles | None
    speed: float | None
    formants: float | None
    target: Voice | None = None
    melody: Intonation | None = None  # the target's

    def __post_init__(self) -> None:
        check_range("the pitch in hertz", self.pitch, 60, 500)
        check_range("the range in semitones", self.pitch_range, 0, 24)
        check_range("the speed", self.speed, 0.25, 4)
        check_range("the formants' factor", self.formants, 0.5, 2)

    def intonation(self, own: Intonation) -> Intonation:
        level, below, above, contour = self.melody or own
        if self.pitch_range is None:
            below = own.below * np.clip(below / own.below, *_STRETCHES)
            above = own.above * np.clip(above / own.above, *_STRETCHES)
        else:
            below, above = (self.pitch_range * side / (below + above) for side in (below, above))
        contour = contour if self.contour is None else self.contour
        return Intonation(self.pitch or level, below, above, contour)


def _contour(given: str | Sequence[float] | None) -> Doubles | None:
    if given is None:
        return None
    try:
        steps = np.array(
            given.replace(",", " ").split() if isinstance(given, str) else given, float
        )
    except (TypeError, ValueError):
        steps = np.zeros(0)
    if steps.ndim != 1 or not len(steps) or not np.all(np.abs(steps) <= 24):
        raise UsageError(f"{given!r} is no contour", "Give semitones up to 24, such as 2,0,-3.")
    return steps


def _examples(like: Source | Sequence[Source], rate: int | None) -> list[Recording]:
    examples, seconds = [], 0.0
    try:
        corpus = corpus_of(like, rate)
        if corpus.problems:
            raise corpus.problems[0]
        for recording in corpus.recordings:
            examples.append(recording)
            if (seconds := seconds + recording.audio.duration()) >= _TARGET_SECONDS:
                break
    except SonorantError as error:
        raise UsageError(error.cause, error.remedy, path=error.path) from error
    if not examples:
        raise UsageError("there is no recording of the target", "Give one.")
    if len(speakers := {recording.speaker for recording in corpus.recordings}) > 1:
        logger.warning("The target has %d folders, which are taken for one speaker.", len(speakers))
    return examples


def _with_phones(
    recordings: list[Recording], source: Any, alignments: Sequence[StrPath], options: dict[str, Any]
) -> list[Recording]:
    """The same recordings. A faulty alignment or transcript costs only the finer mapping."""
    given: list[Any] = (
        [source] if isinstance(source, str | os.PathLike | Audio | np.ndarray) else source
    )
    if not all(isinstance(item, str | os.PathLike) for item in given):
        return recordings
    corpus, fitting = aligned_corpus(Corpus(recordings), given, alignments, **options), {}
    for recording in corpus.recordings:
        try:
            check_fit(recording)
            fitting[recording.name] = recording
        except SonorantError as error:
            corpus.problems.append(error)
    for problem in corpus.problems:
        if alignments or not isinstance(problem, UnalignedError):
            logger.warning("%s: %s, so no phones are used.", problem.path, problem.cause)
    return [fitting.get(recording.name, recording) for recording in recordings]


def _segments(recording: Recording) -> list[Segment]:
    words = recording.transcript.words if recording.transcript else []
    phones = [phone for word in words for phone in word.phones if is_phone(phone.label)]
    names = vowel_names(np.array([phone.label for phone in phones], object))
    return [
        Segment(name, phone.start, phone.end, is_vowel(phone.label))
        for name, phone in zip(names, phones, strict=True)
    ]


def _target(examples: list[Recording], jobs: int | None) -> tuple[Voice, Intonation]:
    sounds = [next(example.audio.excerpts([(0, _TARGET_SECONDS)], RATE)) for example in examples]
    voice = describe(zip(sounds, map(_segments, examples), strict=True), jobs)
    if sum(map(np.count_nonzero, voice.tracks)) < _FEWEST_OF_TARGET:
        cause, remedy = "holds too little voiced speech to imitate", "Give a sentence or more."
        raise UsageError(cause, remedy, path=examples[0].audio.path)
    melody = intonation(voice.tracks)
    pitches = np.concatenate([standard_pitches(samples, RATE) for samples in sounds])
    return voice, melody._replace(level=standard_level(pitches, melody.level))


def _revoiced(
    recording: Recording, wish: _Wish, channel: int | None, jobs: int | None
) -> Iterator[Floats]:
    """The voice is measured as a whole, and then converted piece by piece."""
    audio, rate = recording.audio, recording.audio.info().rate
    voice, starts, segments = _described(recording, channel, jobs)
    if np.count_nonzero(whole := np.concatenate(voice.tracks)) < _FEWEST_FRAMES:
        raise SonorantError("holds no voiced speech", "Check the recording.", path=audio.path)
    own = intonation([whole], contoured=wish.melody is not None or wish.contour is not None)
    ends = np.cumsum([len(hertz) for hertz in voice.tracks])
    factors = np.split(pitch_factors(whole, own, wish.intonation(own)), ends[:-1])
    speed = wish.speed or (speed_towards(voice, wish.target) if wish.target else 1.0)
    goal = wish.formants or wish.target or 1
    moves = None if goal == 1 else FormantMoves(voice, goal)
    fewest = _FEWEST_TO_CORRECT if len(starts) > 1 else _FEWEST_FRAMES

    def convert(piece: tuple[int, Floats]) -> Floats:
        number, samples = piece
        hertz = voice.tracks[number]
        # A step is a whole number of samples, so at some rates it is not quite the analysis's.
        hop = round(STEP * rate)
        frames = (np.arange(-(-len(samples) // hop)) + 0.5) * hop / (STEP * rate)
        frames = np.minimum(frames.astype(int), len(hertz) - 1)
        if moves:
            places, shifts = moves.along(len(hertz), segments[number])
            samples = shift_formants(samples, rate, hertz[frames], places[frames], shifts[frames])
        wanted, level = (factors[number] * hertz)[hertz > 0], None
        if (wish.pitch or wish.melody) and len(wanted) >= fewest:
            level = float(np.median(wanted))
        return _at_level(samples, rate, hertz[frames], factors[number][frames], speed, level)

    pieces = audio.excerpts(list(pairwise([*starts, inf])), rate, channel=channel)
    return _within_full_scale(parallel_map(convert, enumerate(pieces), jobs))


def _described(
    recording: Recording, channel: int | None, jobs: int | None
) -> tuple[Voice, list[float], list[list[Segment]]]:
    """The voice, with a track for each piece; and each piece's start, and phones from there."""
    phones = sorted(_segments(recording), key=lambda phone: phone.start)
    times, starts, segments = [phone.start for phone in phones], [], []

    def pieces() -> Iterator[tuple[Floats, list[Segment]]]:
        blocks = recording.audio.blocks(RATE, channel=channel)
        for start, samples in cut_at_pauses(blocks, RATE, longest=_PIECE):
            own = phones[
                bisect_left(times, start) : bisect_left(times, start + len(samples) / RATE)
            ]
            starts.append(start)
            segments.append([p._replace(start=p.start - start, end=p.end - start) for p in own])
            yield samples, segments[-1]
        if not starts:  # less than one sample at this rate
            yield np.zeros(1, np.float32), []

    return describe(pieces(), jobs), starts, segments


def _within_full_scale(pieces: Iterator[Floats]) -> Iterator[Floats]:
    """From a piece that would clip on, all are turned down."""
    peak = 1.0
    for samples in pieces:
        peak = max(peak, float(np.abs(samples).max(initial=0)))
        yield samples / np.float32(peak)


def _at_level(
    samples: Floats, rate: int, hertz: Floats, factors: Array, speed: float, level: float | None
) -> Floats:
    """Resynthesis changes which frames sound voiced, so the median is measured and put right."""
    usual = np.median(hertz[hertz > 0]) if hertz.any() else _PITCHES[0]
    best, least, known = samples, np.inf, np.where(hertz > 0, hertz, usual)
    for _ in range(_TRIES):
        bounded = np.clip(factors * known, *_PITCHES) / known
        result = psola(samples, rate, pitch=bounded, duration=1 / speed, hertz=hertz)
        if level is None:
            return result
        error = np.log(standard_level(standard_pitches(result, rate), level) / level)
        if abs(error) < least:
            best, least = result, abs(error)
        if least < _CLOSE:
            break
        factors = factors * np.exp(-error)
    return best
