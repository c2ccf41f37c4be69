"""Who said what in a meeting: each word once, under its speaker."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.layouts import find_audio
from sonorant.corpus.recording import Corpus, Recording
from sonorant.dsp.clocks import RATE
from sonorant.errors import SonorantError, UsageError
from sonorant.meetings.channels import Channels, open_channels
from sonorant.meetings.close import close_turns, hear_turns
from sonorant.meetings.derived_audio import DerivedAudio
from sonorant.meetings.detector import DEFAULT, Detector, load_detector
from sonorant.meetings.kinds import are_close, one_for_each_wearer
from sonorant.meetings.room.pipeline import RoomOptions, room_meeting
from sonorant.meetings.turns import Hear, Turn
from sonorant.tasks.batch import Outputs, Results
from sonorant.tasks.choose_recogniser import choose_recogniser
from sonorant.tasks.meeting_hearing import hearing
from sonorant.tasks.recognise import as_utterance
from sonorant.tasks.transcribe import Source, as_shown
from sonorant.tasks.transcribe_pretrained import in_sentences
from sonorant.transcript import Transcript, Utterance, Word
from sonorant.types import Progress, StrPath, no_progress

if TYPE_CHECKING:
    from sonorant.model.model import Model
    from sonorant.model.transcriber import Transcriber
    from sonorant.pretrained.recogniser import PretrainedRecogniser

logger = logging.getLogger(__name__)

KINDS = "close", "room"
_MIXED_AT_ONCE = 60  # seconds


class Minutes(NamedTuple):
    turns: Transcript  # who spoke when, without text
    said: Transcript  # the same, if nothing was recognised


def meeting(
    sources: Source | Sequence[Source],
    *,
    mics: str | None = None,
    output: StrPath | None = None,
    formats: str | Sequence[str] = "txt,srt,rttm",
    names: Sequence[str] | None = None,
    detector: StrPath = DEFAULT,
    speakers: int | None = None,
    voices: Mapping[str, StrPath | Audio] | None = None,
    combine: str = "auto",
    overlap: str = "auto",
    separate: str = "auto",
    model: StrPath | Model | Transcriber | PretrainedRecogniser | None = None,
    lm: StrPath | None = None,
    language: str | None = None,
    vocabulary: StrPath | Sequence[str] | None = None,
    align_model: StrPath | Model | None = None,
    verbatim: bool = False,
    rate: int | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Results:
    """One transcript, from 1 to 16 channels in files, a folder, `Audio` objects or arrays.

    `mics` is "close", "room", or None to find out. Close microphones take their wearers' `names`
    and a `detector`. Room microphones take the number of `speakers`, samples of their `voices`
    by name, and ways to `combine` channels, detect `overlap` and `separate` it. The recogniser's
    options are those of `transcribe`. With "rttm" as the only format, nothing is recognised and
    the utterances are bare turns. Files that were left out are in the result's `failures`.
    """
    if mics not in (None, *KINDS):
        raise UsageError(f"there are no microphones of the kind {mics!r}", "Give close or room.")
    if names is not None and not all(name.strip() for name in names):
        raise UsageError("a speaker's name is empty", "Give one for each file or channel.")
    samples = {name: v if isinstance(v, Audio) else Audio(v) for name, v in (voices or {}).items()}
    room = RoomOptions(combine, overlap, separate, speakers, samples)
    if mics == "close" and room.need_a_room:
        cause = "--voice, --combine, --overlap and --separate are for room microphones"
        raise UsageError(cause, "Close ones are named by their files or by --names.")
    if mics == "room" and (names is not None or detector != DEFAULT):
        cause = "--names and --detector are for close microphones"
        raise UsageError(cause, "Name the speakers in a room with --voice NAME=FILE.")
    wanted, chosen, hear = Outputs(output, formats, Corpus()).formats, load_detector(detector), None
    if wanted != ["rttm"]:
        recogniser = choose_recogniser(
            model, language=language, vocabulary=vocabulary, align_model=align_model, lm=lm
        )
        hear = hearing(recogniser, jobs=jobs, progress=progress)
    name, audios = _inputs(sources, rate)
    channels = open_channels(audios, names=names, jobs=jobs)
    mics = mics or kind_of(channels, room)
    if mics == "room" and names is not None:
        logger.warning("The names are not used: name the speakers in a room with --voice.")
    if mics == "close":
        channels = one_for_each_wearer(channels)
        if speakers not in (None, len(channels)):
            channels.doubts.append(f"there are {len(channels)} wearers, not {speakers}")
    minutes = take_minutes(channels, mics, hear, chosen, room, jobs=jobs, progress=progress)
    said = replace(minutes.said, audio=audios[0].path, language=language)

    sound = _mixed(channels, mics) if output and "html" in wanted else audios[0]
    recording = Recording(PurePosixPath(name), sound, "")
    for format in wanted:
        shown = minutes.turns if format == "rttm" else as_shown(said, format, verbatim=verbatim)
        Outputs(output, format, Corpus([recording])).write(recording, shown)
    return Results([said], channels.failures)


def kind_of(channels: Channels, room: RoomOptions) -> str:
    if room.need_a_room:
        kind, reason = "room", "their options were given"
    elif are_close(channels):
        kind, reason = "close", "each hears its own speaker best"
    else:
        kind, reason = "room", "they hear everyone alike" if len(channels) > 1 else "there is one"
    logger.info("Taking these for %s microphones, since %s.", kind, reason)
    return kind


def take_minutes(
    channels: Channels,
    mics: str,
    hear: Hear | None,
    detector: Detector,
    room: RoomOptions,
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Minutes:
    places: dict[str, int] = {}
    if mics == "close":
        turns = close_turns(channels, detector, jobs=jobs, progress=progress)
        words = hear_turns(channels, turns, hear, progress=progress) if hear and turns else []
        places = dict(zip(channels.names, channels.places, strict=True))
    else:
        turns, words = room_meeting(channels, hear, room, jobs=jobs, progress=progress)
    doubts = [*channels.doubts, *["no speech was found"] * (not (words if hear else turns))]
    bare = Transcript(tuple(_bare(turns)), channels.duration, doubts=tuple(doubts))
    return Minutes(bare, with_words(bare, words, places) if hear else bare)


def with_words(
    turns: Transcript, words: Sequence[tuple[str, Word]], channels: Mapping[str, int]
) -> Transcript:
    """Each speaker's words in sentences, and the sentences in the order of their starts."""
    by_speaker = defaultdict(list)
    for speaker, word in sorted(words, key=lambda said: said[1].start):
        by_speaker[speaker].append(word)
    utterances = [
        as_utterance(sentence, speaker, channels.get(speaker))
        for speaker, own in by_speaker.items()
        for sentence in in_sentences(own)
    ]
    aligned = sum(bool(word.phones) for _, word in words)
    return replace(
        turns,
        utterances=tuple(sorted(utterances, key=lambda utterance: utterance.start)),
        timing="aligner" if 2 * aligned > len(words) else "recogniser",
    )


def speakers_of(
    recordings: Sequence[Recording],
    hear: Hear,
    *,
    language: str | None,
    channel: int | None,
    jobs: int | None,
    progress: Progress,
) -> Iterator[tuple[Recording, Transcript | SonorantError]]:
    """Each recording as a meeting of its own: what `transcribe` gives, with speakers."""
    detector, room = load_detector(), RoomOptions()
    for recording in recordings:
        try:
            audio = recording.audio
            one = DerivedAudio(partial(audio.blocks, RATE, channel=channel), RATE)
            channels = open_channels(audio if channel is None else one)
            mics = kind_of(channels, room) if len(channels) > 1 else "room"
            said = take_minutes(
                channels, mics, hear, detector, room, jobs=jobs, progress=progress
            ).said
        except SonorantError as error:
            error.path = error.path or recording.audio.path
            yield recording, error
        else:
            yield recording, replace(said, audio=audio.path, language=language)


def _bare(turns: Sequence[Turn]) -> Iterator[Utterance]:
    """Without channels: NIST's tools would score each channel as a meeting of its own."""
    for turn in sorted(turns, key=lambda turn: turn.start):
        yield Utterance("", turn.start, turn.end, turn.speaker)


def _inputs(sources: Source | Sequence[Source], rate: int | None) -> tuple[str, list[Audio]]:
    """The name of the outputs, and the recordings. A folder stands for those in it."""
    lone = isinstance(sources, str | os.PathLike | Audio | np.ndarray)
    listed: list[Source] = [sources] if lone else list(sources)  # type: ignore[list-item, arg-type]
    names, audios = [], []
    for source in listed:
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            corpus = find_audio([source])
            if not corpus.recordings:
                raise corpus.problems[0]
            names.append(Path(source).resolve().name)
            audios += [recording.audio for recording in corpus.recordings]
        else:
            audios.append(source if isinstance(source, Audio) else Audio(source, rate))
            names.append(audios[-1].path.stem if audios[-1].path else "")
    return next(iter(names), "") or "meeting", audios


def _mixed(channels: Channels, mics: str) -> Audio:
    """What the review page plays: all wearers equally loud, or a room's first channel."""
    heard = channels if mics == "close" else channels.select([0])
    gains, starts = heard.gains, range(0, int(heard.duration) + 1, _MIXED_AT_ONCE)

    def blocks() -> Iterator[np.ndarray]:
        return (gains @ heard.read(start, start + _MIXED_AT_ONCE) for start in starts)

    scale = 0.98 / max(float(np.abs(block).max(initial=1e-9)) for block in blocks())
    return DerivedAudio(lambda: (scale * block for block in blocks()), RATE)
