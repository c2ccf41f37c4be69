"""The bundled HMM detectors of overlap, for one microphone and for several.

    python recipes/room_overlap.py DATA MEETINGS

MEETINGS is the output of `meeting_simulator.py` for DATA. Only its training meetings and noises
are used: as they are, and in worse conditions.
"""

import sys
from pathlib import Path

import numpy as np
from room_voices import training_noises
from scipy import signal

from sonorant.acoustic.network_training import train_network
from sonorant.archive import write_archive
from sonorant.audio import Audio
from sonorant.dsp.runs import runs
from sonorant.formats.rttm import parse_rttm
from sonorant.meetings.channels import open_channels
from sonorant.meetings.room import overlap
from sonorant.meetings.room.frames import HOP, RATE, activity
from sonorant.meetings.room.listening import listen
from sonorant.meetings.room.microphones import Microphones

SINGLE = ["cepstra", "pitch", "voicing", "peak-valley", "kurtosis", "speech"]
ARRAY = [*SINGLE, "correlation"]


def worsened(sound: np.ndarray, counts: np.ndarray, noises: list, random) -> np.ndarray:
    """With turns of unequal loudness, a noise that comes and goes, and a slope in the spectrum."""
    decibels = np.zeros(len(counts))
    for first, last in runs(counts > 0):
        decibels[first:last] = random.uniform(-14, 3)
    gains = np.convolve(10 ** (decibels / 20), np.ones(9) / 9, "same").repeat(HOP)[: sound.shape[1]]
    noise = noises[random.integers(len(noises))]
    noise = np.array([np.resize(np.roll(noise, random.integers(RATE)), len(gains)) for _ in sound])
    swells = 10 ** (random.normal(-24, 7, len(gains) // (RATE // 2) + 1) / 20)
    swells = np.interp(np.arange(len(gains)), np.linspace(0, len(gains), len(swells)), swells)
    hiss = signal.lfilter([1], [1, -0.8], random.standard_normal(sound.shape))
    mixed = (
        sound / sound.std() * gains
        + noise / noise.std() * swells
        + random.uniform(0.01, 0.05) * hiss
    )
    return 0.02 * signal.lfilter([1], [1, random.uniform(-0.8, 0.3)], mixed)


def examples(folder: Path, noises: list) -> list[tuple[dict, np.ndarray]]:
    """The cues and the numbers of speakers, from parts of each meeting's array."""
    found, random = [], np.random.default_rng(0)
    for meeting in sorted(folder.iterdir()):
        channels = open_channels(meeting / "array.wav")
        sound = channels.read(0, channels.duration)
        (truth,) = parse_rttm((meeting / "truth.rttm").read_text()).values()
        counts = activity(truth, -(-sound.shape[1] // HOP)).sum(axis=0)
        worse = [worsened(sound[pair], counts, noises, random) for pair in ([1, 5], [3, 4])]
        for take in sound[::2], *worse:
            microphones = Microphones(open_channels(Audio(take.T, RATE)), len(take))
            found.append((listen(microphones, cues=True).cues, np.minimum(counts, 2)))
    return found


def train(meetings: list[tuple[dict, np.ndarray]], names: list[str]) -> overlap.OverlapModel:
    frames = np.vstack([np.hstack(list(overlap.pooled(cues, names))) for cues, _ in meetings])
    counts = np.concatenate([counts[:: overlap.STRIDE] for _, counts in meetings]).astype(np.int32)
    network = train_network(frames, counts, 3, hidden=(32,), epochs=4, weight_decay=1.0)
    return overlap.OverlapModel(names, network)


def main(data: Path, folder: Path) -> None:
    meetings = examples(folder / "train", training_noises(data))
    models = {"single": train(meetings, SINGLE), "array": train(meetings, ARRAY)}
    write_archive({name: model.state() for name, model in models.items()}, overlap.FILE)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
