"""A meeting from room microphones: who spoke when, and then what each one said."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.beamforming import delay_and_sum
from sonorant.dsp.runs import bridged, runs
from sonorant.dsp.smoothing import averaged
from sonorant.errors import SonorantError, UsageError
from sonorant.meetings.channels import Channels
from sonorant.meetings.room.clustering import MOST_SPEAKERS
from sonorant.meetings.room.diarisation import diarise
from sonorant.meetings.room.frames import STEP, anyone, frames_in
from sonorant.meetings.room.listening import Evidence, Window, listen, segment, window_counts
from sonorant.meetings.room.microphones import Microphones
from sonorant.meetings.room.names import name_speakers, sample_frames
from sonorant.meetings.room.overlap import bundled_overlap, normalised, speaker_counts
from sonorant.meetings.room.seats import learn_seats, refine, seat_shares, with_faint
from sonorant.meetings.room.streams import Stream, beamformed, separated
from sonorant.meetings.room.voices import Speakers, clearest
from sonorant.meetings.room.words import Combine, recognise
from sonorant.meetings.turns import Hear, Turn
from sonorant.pretrained.segmentation import SegmentationNetwork
from sonorant.transcript import Word
from sonorant.types import Array, Bools, Floats, Ints, Progress, no_progress

logger = logging.getLogger(__name__)

COMBINATIONS = "auto", "mvdr", "best", "delay-and-sum", "rover"
DETECTORS = "auto", "both", "pyannote", "hmm"
SEPARATIONS = (
    "auto",
    "none",
    "harmonic",
    "harmonic-segment",
    "decorrelation",
    "decorrelation-segment",
)
MOST_MICROPHONES = 8  # the best ones: the work grows with the square of their number

_PAUSE = frames_in(0.3)  # as in NIST's references, a shorter one does not end a turn
_NEARBY = frames_in(3.0)  # without seats, doubtful speech goes to whoever speaks most nearby
_MAYBE = 0.4  # a probability of speech, by any detector, that is worth recognising
_HMM_WEIGHT = 0.5  # beside 1 for the network


@dataclass(frozen=True)
class RoomOptions:
    combine: str = "auto"
    overlap: str = "auto"
    separate: str = "auto"
    speakers: int | None = None
    voices: Mapping[str, Audio] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, known, what in (
            (self.combine, COMBINATIONS, "way to combine microphones"),
            (self.overlap, DETECTORS, "overlap detector"),
            (self.separate, SEPARATIONS, "way to separate overlaps"),
        ):
            if name not in known:
                raise UsageError(f"there is no {what} named {name!r}", f"Use {', '.join(known)}.")
        if self.speakers is not None and not 1 <= self.speakers <= MOST_SPEAKERS:
            cause = f"cannot look for {self.speakers} speakers"
            raise UsageError(cause, f"Give 1 to {MOST_SPEAKERS}, or no number.")
        if self.separates and self.combine in ("mvdr", "rover"):
            cause = f"{self.separate} separation does not go with {self.combine}"
            raise UsageError(cause, "Combine by best or delay-and-sum.")

    @property
    def need_a_room(self) -> bool:
        """Whether any was given that close microphones have no use for."""
        return replace(self, speakers=None) != RoomOptions()

    @property
    def separates(self) -> bool:
        return self.separate not in ("auto", "none")


class Diarisation(NamedTuple):
    active: Bools  # (speakers, frames), in the order that they first speak
    heard: Bools  # the same with doubtful speech, for the recogniser to judge
    counts: Ints  # how many the detector heard in each frame
    voice: Floats  # see `voice_frames`
    seats: Array | None  # see `learn_seats`; None if direction does not tell the speakers apart


def room_meeting(
    channels: Channels,
    hear: Hear | None,
    options: RoomOptions,
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> tuple[list[Turn], list[tuple[str, Word]]]:
    """The turns, and each word once under its speaker. Without `hear` there are no words."""
    if options.separate.startswith("decorrelation") and len(channels) < 2:
        raise UsageError("decorrelation needs two microphones", "Separate by harmonic, or none.")
    samples = {name: sample_frames(audio) for name, audio in options.voices.items()}
    microphones = Microphones(channels, MOST_MICROPHONES)
    found = who_spoke_when(microphones, options, jobs=jobs, progress=progress)
    if options.speakers and len(found.active) < options.speakers:
        logger.warning("Only %d of %d speakers were found.", len(found.active), options.speakers)
    names = name_speakers(clearest(found.voice, found.active), samples)
    turns = [
        Turn(name, first * STEP, min(last * STEP, channels.duration))
        for name, row in zip(names, found.active, strict=True)
        for first, last in runs(row)
    ]
    turns.sort(key=lambda turn: turn.start)
    if hear is None:
        return turns, []
    combine = combination(found, options, len(microphones))
    words = recognise(microphones, found.heard, combine, hear, jobs=jobs, progress=progress)
    names = names or ["speaker-1"]  # the recogniser may hear someone whom the detector missed
    return turns, [(names[speaker], word) for speaker, word in words]


def who_spoke_when(
    microphones: Microphones,
    options: RoomOptions,
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Diarisation:
    network = _network(options.overlap)
    windows = segment(microphones, network, jobs=jobs, progress=progress) if network else []
    evidence = listen(microphones, cues=options.overlap != "pyannote", jobs=jobs, progress=progress)
    counts = speaker_counts(count_speakers(evidence, windows))
    active, seated = diarise(evidence, counts, windows, options.speakers)
    seats, shares = None, averaged(active.T, _NEARBY).T
    if len(microphones) > 1 and (seated or len(active) == 1):
        seats = learn_seats(microphones, active)
        shares = seat_shares(microphones, seats, jobs=jobs, progress=progress)
        active = refine(active, shares, len(microphones)) if seated else active
    shares[~active.any(axis=1)] = -1
    heard = with_faint(active, _maybe_speech(evidence, windows), shares) if len(active) else active
    order = [n for n in np.argsort(active.argmax(axis=1)).tolist() if active[n].any()]
    active, heard = active[order], heard[order]
    for row in *active, *heard:
        row[:] = bridged(row, _PAUSE)
    seats = None if seats is None else seats[:, [*order, -1]]
    return Diarisation(active, heard, counts, evidence.voice, seats)


def _maybe_speech(evidence: Evidence, windows: list[Window]) -> Bools:
    chances = [1 - window_counts(windows)[:, 0]] if windows else []
    chances += [evidence.cues["speech"][:, 0]] if evidence.cues else []
    return anyone(np.array(chances) > _MAYBE)


def count_speakers(evidence: Evidence, windows: list[Window]) -> Floats:
    """(frames, 3): the probabilities of none, one and several, by the detectors that ran."""
    if not evidence.cues:
        return window_counts(windows)
    model = bundled_overlap(array="correlation" in evidence.cues)
    own = model.probabilities(evidence.cues)
    if not windows:
        return own
    likelihoods = (own + 1e-2) / np.exp(model.network.log_priors)
    # In real rooms the HMM misses faint speech and most overlaps, so it may only add speakers.
    likelihoods = np.maximum.accumulate(likelihoods, axis=1)
    return normalised((window_counts(windows) + 1e-4) * likelihoods**_HMM_WEIGHT)


def combination(found: Diarisation, options: RoomOptions, microphones: int) -> Combine:
    name = options.combine
    if name == "auto":
        name = "best" if options.separates or microphones == 1 else "mvdr"
    if name == "mvdr" and found.seats is not None:
        return partial(beamformed, seats=found.seats)
    if name == "mvdr" and microphones > 1 and len(found.active):
        logger.info("Direction does not tell the speakers apart, so MVDR is not used.")
    if name == "rover":
        return lambda samples, _: [Stream(None, channel) for channel in samples]
    method = options.separate
    if method == "auto":
        method = "harmonic" if name == "best" else "none"
    separates = method != "none" and len(found.active) > 1
    speakers = Speakers.of(found.voice, found.active) if separates else None

    def combine(samples: Floats, active: Bools) -> list[Stream]:
        mixture = samples[0] if name == "best" or len(samples) == 1 else delay_and_sum(samples)
        if speakers and active.sum(axis=0).max() > 1:
            return separated(mixture, samples, active, speakers, method)
        return [Stream(None, mixture)]

    return combine


def _network(detector: str) -> SegmentationNetwork | None:
    if detector == "hmm":
        return None
    try:
        return SegmentationNetwork()
    except SonorantError as error:
        if detector != "auto":
            remedy = "The hmm overlap detector needs no download."
            raise SonorantError(error.cause, remedy) from error
        logger.warning("%s, so overlaps are found by the bundled HMM alone.", error.cause)
        return None
