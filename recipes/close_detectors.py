"""Trains the bundled detectors of a wearer's own speech, on simulated meetings.

    python recipes/close_detectors.py DATA MEETINGS

MEETINGS is the output of meeting_simulator.py. Training scenes are drawn afresh from its training
voices, and are more varied than its meetings. The search's two costs are chosen on its
development meetings and on varied scenes of the development voices.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from meeting_simulator import RATE, Material, Room, converse, noise_field, reverberate
from scipy import signal

from sonorant.archive import write_archive
from sonorant.dsp.runs import runs
from sonorant.formats.registry import read_transcript
from sonorant.meetings.channels import open_channels
from sonorant.meetings.cues import FEATURES, NEED_EQUAL_GAINS, Cues
from sonorant.meetings.detector import BUNDLED, COMBINATIONS, Detector
from sonorant.meetings.detector_training import train_detector
from sonorant.meetings.measurements import STEP, Measurements, measure, measure_channels
from sonorant.scoring.der import diarization_seconds
from sonorant.transcript import Mark, Transcript, Utterance

SCENES, DEVELOPMENT_SCENES, SECONDS = 500, 40, 36.0
CLIP = 450  # frames: statistics of a short clip are poor, and the detector must know it
SWITCH_COSTS, SPEECH_BONUSES = (3, 10, 20, 40, 90), (-1, -0.5, 0, 0.5, 1)

Scene = tuple[Measurements, np.ndarray]  # and whether each wearer speaks in each frame


def amplitude(decibels: float | np.ndarray) -> np.ndarray:
    return np.float32(10) ** (np.asarray(decibels, np.float32) / 20)


def speaking(truth: Transcript, wearers: list[str], frames: int) -> np.ndarray:
    labels = np.zeros((len(wearers), frames), bool)
    for u in truth.utterances:
        if u.speaker in wearers:
            labels[wearers.index(u.speaker), round(u.start / STEP) : round(u.end / STEP)] = True
    return labels


def add_body_noise(track: np.ndarray, level: float, random: np.random.Generator) -> None:
    """Breaths, rustles and knocks, which only this microphone hears."""
    for _ in range(random.poisson(random.choice([0, 3, 10]))):
        length, low = round(random.uniform(0.05, 0.9) * RATE), np.exp(random.uniform(3.5, 7.5))
        band = signal.butter(1, [low, low * random.uniform(1.5, 4)], "band", fs=RATE)
        burst = signal.lfilter(*band, random.standard_normal(length))
        knock = np.exp(-np.linspace(0, 12, length))
        burst *= (np.hanning(length) if random.random() < 0.7 else 2 * knock) / burst.std()
        at = random.integers(len(track) - length)
        track[at : at + length] += level * amplitude(random.uniform(-35, -5)) * burst


def commotion(length: int, random: np.random.Generator) -> np.ndarray:
    """Of unit power: ringing, squeaks, bangs and hisses in the room, which all hear."""
    sound, kinds = np.zeros(length), random.integers(4, size=2)
    for kind in random.choice(kinds, random.integers(4, 40)):
        times = np.arange(round(random.uniform(0.1, 1.2) * RATE)) / RATE
        hertz = np.exp(random.uniform(np.log(150), np.log(6000)))
        if kind == 0:
            event = np.sin(2 * np.pi * random.uniform(hertz, 7900, (6, 1)) * times).sum(axis=0)
        elif kind == 1:
            warble = 1 + 0.25 * np.sin(random.uniform(2, 80) * times)
            event = np.sin(2 * np.pi * hertz * np.cumsum(warble) / RATE)
        else:
            band = signal.butter(
                2, [hertz, min(hertz * random.uniform(1.3, 8), 7900)], "band", fs=RATE
            )
            event = signal.lfilter(*band, random.standard_normal(len(times)))
        event *= np.hanning(len(times)) if kind % 2 else np.exp(-8 * times / times[-1])
        at = random.integers(length - len(times))
        sound[at : at + len(times)] += amplitude(random.uniform(-20, 0)) * event / event.std()
    return sound / sound.std()


def murmur(
    track: np.ndarray, turns: list[Utterance], softest: float, random: np.random.Generator
) -> None:
    """Unlike reading, talk has remarks, first words and last words that are barely voiced."""
    decibels = np.zeros(len(track) * 100 // RATE)
    for turn in turns:
        parts = [turn] if turn.end - turn.start < 1 else [turn.words[0], turn.words[-1]]
        for part in parts:
            if random.random() < 0.8 / len(parts) ** 1.5:
                span = slice(round(100 * part.start) - 5, round(100 * part.end) + 5)
                decibels[span] = random.uniform(softest, 0)
    track *= amplitude(np.convolve(decibels, np.full(9, 1 / 9), "same")).repeat(RATE // 100)


def gate(track: np.ndarray, threshold: float) -> None:
    frames = track.reshape(-1, RATE // 100)
    frames *= (np.convolve(frames.std(axis=1) > threshold, np.ones(25), "same") > 0)[:, None]


def scene(material: Material, random: np.random.Generator) -> Scene:
    """Two to four people, not all of whom need wear a microphone."""
    voices = [material.voices[n] for n in random.permutation(len(material.voices))]
    voices = voices[: random.choice([2, 3, 4, 4, 4])]
    turns = material.turns[random.integers(len(material.turns))]
    dry, truth = converse(voices, turns, SECONDS, random)
    names = [voice.name for voice in voices]
    usual = random.choice([0.03, 0.05, 0.12, 0.25, 0.25])  # metres from mouth to microphone
    for track, name in zip(dry, names, strict=True):
        own = [u for u in truth.utterances if u.speaker == name]
        murmur(track, own, -24 if usual < 0.1 else -14, random)
    dry *= amplitude(random.uniform(-5, 5, (len(dry), 1)))

    room = Room.draw(4, random)
    room = room._replace(mouths=room.mouths[: len(dry)], reverberation=random.uniform(0.16, 0.7))
    count = len(dry) if random.random() < 0.7 else random.choice([1, 2, 2, 2, min(len(dry), 3)])
    distances = usual * np.exp(random.normal(0, random.choice([0.05, 0.3]), len(dry)))
    microphones = room.worn(distances.clip(0.02, 0.35))[:count]
    responses = room.responses(microphones, random)
    remote = random.random() < 0.08
    shielding = -100 if remote else random.choice([0, 0, random.uniform(-10, 0)])
    responses[~np.eye(len(dry), count, dtype=bool)] *= amplitude(shielding)
    sound = reverberate(dry, responses)
    noise = material.noises[random.integers(len(material.noises))][: 12 * RATE]
    if random.random() < 0.5:
        noise = noise / noise.std() + amplitude(random.uniform(-5, 25)) * commotion(
            len(noise), random
        )
    level = amplitude(random.uniform(-35, -5))
    sound += level * noise_field(noise, microphones, dry.shape[1], random)

    unlike, unsynchronised, gated = random.random(3) < (0.35, 0.3, 0.5 if remote else 0.06)
    for track, distance in zip(sound, distances, strict=False):
        add_body_noise(track, 1 / distance, random)
        if unlike:
            hiss = random.standard_normal(len(track), np.float32)
            track += amplitude(random.uniform(-60, -30)) / distance * hiss
        track[1:] += np.float32(random.uniform(-0.6, 0.6)) * track[:-1]
        if unsynchronised:
            track[:] = np.roll(track, random.integers(-90, 90))
        if gated and random.random() < 0.7:
            gate(track, amplitude(random.uniform(-30, -18)) / distance)
        if random.random() < 0.1:
            limit = amplitude(random.uniform(-18, 6)) / distance
            np.clip(track, -limit, limit, out=track)
        track *= amplitude(random.uniform(-25 if unlike else -10, 0) - 50)
    measured = measure(sound)
    return measured, speaking(truth, names[:count], measured.energies.shape[1])


def scenes(data: Path, meetings: Path, split: str, count: int) -> list[Scene]:
    material = Material.read(data, split, meetings / "voices")
    return [scene(material, np.random.default_rng([len(split), n])) for n in range(count)]


def examples(drawn: list[Scene]) -> Iterator[tuple[Cues, np.ndarray]]:
    for number, (measured, labels) in enumerate(drawn):
        first = number * 97 % (labels.shape[1] - 3 * CLIP)
        for span in slice(None), slice(first, first + CLIP), slice(-CLIP, None):
            yield Cues(Measurements(*(v[:, span].copy() for v in measured))), labels[:, span]


def simulated(folder: Path) -> Iterator[tuple[Cues, np.ndarray]]:
    for meeting, kind in product(sorted(folder.iterdir()), ("headset", "lapel")):
        channels = open_channels(sorted((meeting / kind).iterdir()))
        cues = Cues(measure_channels(channels))
        yield (
            cues,
            speaking(read_transcript(meeting / "truth.json"), channels.names, cues.frame_count),
        )


def tuned(detector: Detector, development: list[tuple[Cues, np.ndarray]]) -> Detector:
    channels = []
    for cues, labels in development:
        for channel, own in enumerate(labels):
            true = [Mark("", first * STEP, end * STEP) for first, end in runs(own)]
            channels.append((list(detector.inputs(cues, channel)), true, len(own) * STEP))

    def error(candidate: Detector) -> float:
        seconds = np.zeros(4)
        for inputs, true, end in channels:
            found = [Mark("", *span) for span in candidate.decode(iter(inputs))]
            # A narrow collar, so that short remarks count.
            seconds += diarization_seconds(
                true, found, collar=0.1, scored=[(0, end)], by_name=True
            )[0]
        return seconds @ [0, 2, 1, 0]  # missed speech is lost, but a false alarm is mostly silence

    detector = min((replace(detector, switch_cost=cost) for cost in SWITCH_COSTS), key=error)
    return min((replace(detector, speech_bonus=bonus) for bonus in SPEECH_BONUSES), key=error)


def designs() -> Iterator[tuple[str, list[str], str]]:
    for combination in reversed(COMBINATIONS):
        # A network extrapolates badly, and the default must hold for any gains.
        unsafe = NEED_EQUAL_GAINS if combination == "mlp" else set()
        yield combination, [name for name in FEATURES if name not in unsafe], combination
    for feature in FEATURES:
        yield feature, [feature], "concatenation"
        if feature != "cepstra":
            yield f"cepstra+{feature}", ["cepstra", feature], "concatenation"


def main(data: Path, meetings: Path) -> None:
    training = list(examples(scenes(data, meetings, "train", SCENES)))
    development = list(examples(scenes(data, meetings, "dev", DEVELOPMENT_SCENES)))
    development += simulated(meetings / "dev")
    detectors = {}
    for name, features, combination in designs():
        stride = 5 if combination == "mlp" else 23
        detector = train_detector(training, features, combination, stride=stride)
        detectors[name] = tuned(detector, development).state()
        print(name, flush=True)
    write_archive(detectors, BUNDLED)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
