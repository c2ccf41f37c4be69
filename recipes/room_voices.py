"""The bundled model of voices, for telling a meeting's speakers apart.

    python recipes/room_voices.py DATA

DATA holds `read-english` (LibriSpeech, CC BY 4.0) and `noise`. Only the simulator's training
voices and noises are used. Each is heard at five speeds, which count as different voices, in
rooms that are a few echoes and a decaying noise.
"""

import sys
from pathlib import Path

import numpy as np
from meeting_splits import noise_files, readers
from scipy import signal

from sonorant.acoustic.estimator import fit_gmm
from sonorant.acoustic.gmm import Gmm, Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.acoustic.transforms import lda
from sonorant.archive import write_archive
from sonorant.audio import Audio
from sonorant.dsp.runs import widened
from sonorant.meetings.room import voices
from sonorant.meetings.room.frames import HOP, RATE

SPEEDS = 0.88, 0.94, 1.0, 1.06, 1.12
ROOMS = 5  # for each voice
CLOSE = 0.2  # the share of takes from a close microphone, as voice samples often are
SECONDS = 21  # in each room
GAUSSIANS, DIRECTIONS = 12, 40
SHRINKAGE = 0.2  # of the mean variance within speakers
DRIFT = {"seated": 0.1, "anywhere": 0.3}


def in_a_room(dry: np.ndarray, noise: np.ndarray, random: np.random.Generator) -> np.ndarray:
    reverberation = random.uniform(0.15, 0.7)
    times = np.arange(round(reverberation * RATE)) / RATE
    response = random.standard_normal(len(times)) * 10 ** (-3 * times / reverberation)
    response *= (times / 0.02).clip(0, 1)
    response *= 10 ** (random.uniform(-10, 4) / 20) / np.linalg.norm(response)
    response[random.integers(10, 300, 5)] += random.uniform(0, 0.4, 5)
    response[0] = 1 if random.random() > CLOSE else 20
    wet = signal.oaconvolve(dry, response.astype(np.float32))[: len(dry)]
    noise = np.resize(np.roll(noise, random.integers(len(noise))), len(dry))
    return wet / wet.std() + noise / noise.std() * np.float32(10 ** (-random.uniform(12, 45) / 20))


def hear(folder: Path, noises: list[np.ndarray], random: np.random.Generator) -> list[np.ndarray]:
    """The frames of one reader's speech, at each speed in each room."""
    sound = np.concatenate([Audio(path).read(RATE) for path in sorted(folder.glob("*.opus"))[:14]])
    takes = []
    for speed in SPEEDS:
        for start in random.integers(len(sound), size=ROOMS):
            take = np.resize(np.roll(sound, start), round(SECONDS * speed * RATE))
            dry = Audio(take, round(speed * RATE)).read(RATE)
            dry = dry[: len(dry) // HOP * HOP]
            levels = dry.reshape(-1, HOP).std(axis=1)
            speech = widened(levels > 0.1 * np.percentile(levels, 90), 6)
            wet = in_a_room(dry, noises[random.integers(len(noises))], random)
            takes.append(voices.voice_frames(wet)[speech])
    return takes


def train_space(
    background: Gmm, takes: list[np.ndarray], speakers: np.ndarray, drift: float
) -> voices.VoiceSpace:
    chunks, owners = [], []
    for take, speaker in zip(takes, speakers, strict=True):
        count = len(take) // voices.CHUNK
        pulls = voices.pulls(background, take[: count * voices.CHUNK])
        chunks.append(pulls.reshape(count, voices.CHUNK, -1).mean(axis=1))
        owners += [speaker] * count
    points, owners = np.concatenate(chunks), np.array(owners, np.int32)
    moments = gather_moments(points, Occupancy.of_path(owners), owners.max() + 1)
    counts, means = moments[:, 0], moments[:, 1 : 1 + points.shape[1]] / moments[:, :1]
    within = points - means[owners]
    scatter = (points.T @ points).astype(float) + SHRINKAGE * within.var() * len(points) * np.eye(
        points.shape[1]
    )
    projection = lda(moments, scatter, DIRECTIONS)
    projection /= (within @ projection).std(axis=0).astype(np.float32)
    spread = (means @ projection).var(axis=0) - (1 / counts).mean()
    return voices.VoiceSpace(
        projection, points.mean(axis=0) @ projection, spread.astype(np.float32), drift
    )


def training_noises(data: Path) -> list[np.ndarray]:
    return [Audio(path).read(RATE) for path in noise_files(data, "train")]


def listen(data: Path, random: np.random.Generator) -> list[np.ndarray]:
    noises = training_noises(data)
    return [take for folder in readers(data, "train") for take in hear(folder, noises, random)]


def livelier(take: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Talkers vary their loudness, effort and pitch more than readers do."""
    changes = random.normal(0, 1, (len(take) // voices.CHUNK + 1, 4)).repeat(voices.CHUNK, axis=0)
    take[:, :3] += changes[: len(take), :3] * [0.7, 1.0, 0.5]
    take[:, -1] *= np.exp(0.08 * changes[: len(take), 3])
    return take


def train(takes: list[np.ndarray], random: np.random.Generator) -> voices.VoiceModel:
    seated = list(takes)
    for meeting in np.array_split(random.permutation(len(takes)), len(takes) // 4):
        together = voices.centred(np.concatenate([takes[n] for n in meeting]))
        ends = np.cumsum([len(takes[n]) for n in meeting])
        for n, take in zip(meeting, np.split(together, ends[:-1]), strict=True):
            seated[n] = livelier(take, random)
    sample = np.ascontiguousarray(np.concatenate(seated)[::5, :-1])
    one_state = np.zeros(len(sample), np.int32)
    background = fit_gmm(sample, one_state, 1, totals=[GAUSSIANS] * 5, rounds=4)
    numbers, alone = np.arange(len(takes)), [voices.centred(take) for take in takes]
    return voices.VoiceModel(
        background,
        train_space(background, seated, numbers, DRIFT["seated"]),
        train_space(background, alone, numbers // ROOMS, DRIFT["anywhere"]),
    )


if __name__ == "__main__":
    random = np.random.default_rng(0)
    write_archive(
        train(listen(Path(sys.argv[1]), random), np.random.default_rng(1)).state(), voices.FILE
    )
