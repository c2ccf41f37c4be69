"""Simulated meetings: read voices, placed in the turns of real meetings, in simulated rooms.

    python recipes/meeting_simulator.py DATA OUTPUT

DATA holds `read-english` (LibriSpeech, CC BY 4.0), `meetings/turns` (AMI, CC BY 4.0) and `noise`.
Training, development and test meetings share no voice, room, turn file or noise. A room's
response is pyroomacoustics' image sources to the third order, then a synthetic diffuse tail with
the room's reverberation time. Mouths and microphones have no directivity, and nobody moves.
"""

import json
import sys
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyroomacoustics
from meeting_splits import noise_files, readers, turn_files
from scipy import fft, signal
from scipy.io import wavfile

import sonorant
from sonorant.formats.registry import render
from sonorant.formats.rttm import parse_rttm
from sonorant.transcript import Transcript, Utterance, Word

RATE = 16000
SOUND_SPEED = 343.0
HEADSET, LAPEL, ARRAY_RADIUS, ARRAY_SIZE = 0.03, 0.25, 0.10, 8  # metres, and microphones
SNR = 20.0  # decibels, on the table. The same noise field reaches every microphone.
GAIN_SPREAD = 10.0  # decibels
PAUSE = 0.3  # seconds: as in NIST's references, shorter gaps do not end a turn
IMAGE_ORDER = 3
MIXING_TIME = 0.025  # seconds after which the tail has faded in


class Split(NamedTuple):
    seed: int
    meetings: int
    seconds: float
    sentences: int  # of each voice


SPLITS = {
    "dev": Split(2, 4, 120.0, 12),
    "train": Split(1, 10, 120.0, 6),
    "test": Split(3, 6, 300.0, 1000),
}


class Voice:
    """One reader's sentences end to end, handed out a turn at a time."""

    def __init__(self, name: str, samples: np.ndarray, words: list[Word]) -> None:
        self.name, self.samples, self.words = name, samples, words
        self._starts, self._ends = np.array([(w.start, w.end) for w in words]).T
        self._gaps = np.append(self._starts[1:] - self._ends[:-1], 1.0)
        self._next = 0

    @classmethod
    def read(cls, folder: Path, sentences: int, cache: Path) -> "Voice":
        stored = cache / f"{folder.name}.npz"
        if not stored.exists():
            parts, texts, times, at = [], [], [], 0.0
            for transcript in sonorant.align(sorted(folder.glob("*.opus"))[:sentences]):
                words = transcript.words
                if all(word.text and word.end > word.start for word in words):
                    first = max(words[0].start - 0.1, 0)
                    span = slice(round(first * RATE), round((words[-1].end + 0.15) * RATE))
                    parts.append(sonorant.Audio(transcript.audio).read(RATE)[span])
                    texts += [word.text.lower() for word in words]
                    times += [(w.start - first + at, w.end - first + at) for w in words]
                    at += len(parts[-1]) / RATE
            samples = np.concatenate(parts)
            cache.mkdir(parents=True, exist_ok=True)
            np.savez(stored, samples=samples / samples.std(), texts=texts, times=times)
        with np.load(stored) as arrays:
            texts, times = arrays["texts"].tolist(), arrays["times"].tolist()
            words = [Word(text, *span) for text, span in zip(texts, times, strict=True)]
            return cls(folder.name, arrays["samples"], words)

    def say(self, start: float, length: float) -> tuple[int, np.ndarray, list[Word]]:
        """Whole words for about `length` seconds: their first sample's place, sound and times."""
        if self._ends[-1] - self._starts[self._next % len(self.words)] < length:
            self._next = 0
        first = self._next % len(self.words)
        misfit = np.abs(self._ends[first:] - self._starts[first] - length)
        last = first + int(np.argmin(misfit - min(length / 3, 1.0) * (self._gaps[first:] > 0.05)))
        self._next = last + 1
        lead = min(self._gaps[first - 1] / 2, 0.05, self._starts[first])
        begin = round((self._starts[first] - lead) * RATE)
        end = round((self._ends[last] + min(self._gaps[last] / 2, 0.1)) * RATE)
        sound = self.samples[begin:end].copy()
        fade = np.linspace(0, 1, min(RATE // 200, len(sound)), dtype=np.float32)
        sound[: len(fade)] *= fade
        sound[-len(fade) :] *= fade[::-1]
        place = max(round((start - lead) * RATE), 0)
        shift = (place - begin) / RATE
        words = self.words[first : last + 1]
        return place, sound, [Word(w.text, w.start + shift, w.end + shift) for w in words]


@dataclass
class Material:
    """What the meetings of one split are made of."""

    voices: list[Voice]
    turns: list[Transcript]
    noises: list[np.ndarray]

    @classmethod
    def read(cls, data: Path, split: str, cache: Path) -> "Material":
        voices, turns = readers(data, split), turn_files(data, split)
        return cls(
            [Voice.read(folder, SPLITS[split].sentences, cache) for folder in voices],
            [parse_rttm(path.read_text())[path.stem] for path in turns],
            [sonorant.Audio(path).read(RATE) for path in noise_files(data, split)],
        )


def converse(
    voices: list[Voice], turns: Transcript, seconds: float, random: np.random.Generator
) -> tuple[np.ndarray, Transcript]:
    """Each voice's dry sound, and what was said, in a stretch of `turns` where all have a say."""
    people = [turns.speakers[n % len(turns.speakers)] for n in range(len(voices))]
    spans = [
        np.array([(u.start, u.end) for u in turns.utterances if u.speaker == person])
        for person in people
    ]

    def least_said(origin: float) -> float:
        return min(np.diff(own.clip(origin, origin + seconds)).sum() for own in spans)

    origins = random.uniform(0, max(own.max() for own in spans) - seconds, 200)
    origin = max(origins, key=lambda origin: min(least_said(origin), 0.05 * seconds))
    dry, utterances = np.zeros((len(voices), round(seconds * RATE)), np.float32), []
    for voice, own, track in zip(voices, spans, dry, strict=True):
        words: list[Word] = []
        for start, end in (own - origin).clip(0.2, seconds - 1.5):
            start = max(start, words[-1].end + 0.15 if words else 0)
            if end - start > 0.1:
                place, sound, said = voice.say(start, end - start)
                if place + len(sound) <= len(track):
                    track[place : place + len(sound)] += sound * 10 ** (random.normal(0, 1.5) / 20)
                    words += said
        breaks = [n for n in range(1, len(words)) if words[n].start - words[n - 1].end >= PAUSE]
        for first, last in zip([0, *breaks], [*breaks, len(words)], strict=True):
            if run := tuple(words[first:last]):
                text = " ".join(word.text for word in run)
                utterances.append(Utterance(text, run[0].start, run[-1].end, voice.name, None, run))
    return dry, Transcript(tuple(sorted(utterances, key=lambda u: u.start)), seconds)


class Room(NamedTuple):
    size: np.ndarray
    reverberation: float  # seconds to fall by 60 dB
    table: np.ndarray  # its middle
    mouths: np.ndarray  # (speakers, 3)

    @classmethod
    def draw(cls, speakers: int, random: np.random.Generator) -> "Room":
        """Every two speakers are 1 to 2 m apart."""
        size = random.uniform((4.5, 4.0, 2.5), (8.0, 6.0, 3.2))
        table = np.append(size[:2] / 2 + random.uniform(-0.5, 0.5, 2), 0.78)
        while True:
            angles = (np.arange(speakers) + random.uniform(-0.2, 0.2, speakers)) / speakers
            angles = 2 * np.pi * (angles + random.random())
            seats = random.uniform(0.7, 1.1, speakers) * [np.cos(angles), np.sin(angles)]
            mouths = table + np.vstack([seats, random.uniform(0.35, 0.5, speakers)]).T
            if all(1 <= np.linalg.norm(a - b) <= 2 for a, b in combinations(mouths, 2)):
                return cls(size, random.uniform(0.3, 0.6), table, mouths)

    def worn(self, distance: float | np.ndarray) -> np.ndarray:
        """A microphone below and in front of each mouth."""
        ahead = (self.table - self.mouths) * [1, 1, 0]
        way = 0.4 * ahead / np.linalg.norm(ahead, axis=1, keepdims=True) + [0, 0, -np.sqrt(0.84)]
        return self.mouths + np.reshape(distance, (-1, 1)) * way

    def array(self) -> np.ndarray:
        angles = 2 * np.pi * np.arange(ARRAY_SIZE) / ARRAY_SIZE
        return self.table + ARRAY_RADIUS * np.c_[np.cos(angles), np.sin(angles), 0 * angles]

    def responses(self, microphones: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """(speakers, microphones, taps). Direct sound from 1 m has unit energy."""
        absorption, _ = pyroomacoustics.inverse_sabine(self.reverberation, self.size)
        room = pyroomacoustics.ShoeBox(
            self.size, RATE, materials=pyroomacoustics.Material(absorption), max_order=IMAGE_ORDER
        )
        for mouth in self.mouths:
            room.add_source(mouth)
        room.add_microphone_array(microphones.T)
        room.compute_rir()
        lead = pyroomacoustics.constants.get("frac_delay_length") // 2
        times = (np.arange(round(self.reverberation * RATE)) - lead) / RATE
        envelope = 10 ** (-3 * times / self.reverberation) * (times / MIXING_TIME).clip(0, 1) ** 2
        area = 2 * (self.size @ np.roll(self.size, 1))
        reflected = 16 * np.pi * (1 - absorption) / (area * absorption)  # by diffuse-field theory
        responses = np.zeros((len(self.mouths), len(microphones), len(times)), np.float32)
        for speaker, own in enumerate(responses):
            for microphone, response in enumerate(own):
                early = room.rir[microphone][speaker][: len(times)]
                response[: len(early)] = early
            direct = np.linalg.norm(microphones - self.mouths[speaker], axis=1) ** -2.0
            imaged = np.median(np.square(own).sum(axis=1) - direct)
            tail = diffuse(random.standard_normal(own.shape), microphones) * envelope
            wanted = max(reflected - imaged, reflected / 3)
            own += tail * np.sqrt(wanted / np.square(tail).sum(axis=1).mean())
        return responses


def diffuse(sounds: np.ndarray, microphones: np.ndarray) -> np.ndarray:
    """Mix independent sounds, one a microphone, to the coherence of a diffuse field."""
    hertz, _, spectra = signal.stft(sounds.astype(np.float32), RATE, nperseg=512)
    apart = np.linalg.norm(microphones[:, None] - microphones, axis=2)
    values, axes = np.linalg.eigh(np.sinc(2 * hertz[:, None, None] * apart / SOUND_SPEED))
    roots = (axes * np.sqrt(values.clip(0))[:, None]) @ axes.mT
    mixed = roots.astype(np.complex64) @ np.ascontiguousarray(spectra.swapaxes(0, 1))
    return signal.istft(mixed.swapaxes(0, 1), RATE, nperseg=512)[1][:, : sounds.shape[1]]


def reverberate(dry: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """The sum over speakers at each microphone, by overlap-add."""
    size = 1 << 16
    hop, filters = size - responses.shape[2], fft.rfft(responses, size)
    wet = np.zeros((responses.shape[1], dry.shape[1] + size), np.float32)
    for at in range(0, dry.shape[1], hop):
        spectra = fft.rfft(dry[:, at : at + hop], size)
        wet[:, at : at + size] += fft.irfft((spectra[:, None] * filters).sum(axis=0))
    return wet[:, : dry.shape[1]]


def noise_field(
    noise: np.ndarray, microphones: np.ndarray, length: int, random: np.random.Generator
) -> np.ndarray:
    """Of unit power: a real noise from all around, and each microphone's hiss 20 dB below it."""
    noise = signal.sosfilt(signal.butter(2, 80, "highpass", fs=RATE, output="sos"), noise)
    shifts = (np.arange(len(microphones)) + random.random()) * len(noise) / len(microphones)
    field = diffuse(np.array([np.roll(noise, int(n))[:length] for n in shifts]), microphones)
    field = field / field.std() + 0.1 * random.standard_normal(field.shape, np.float32)
    return np.tile(field, -(-length // field.shape[1]))[:, :length]


def write_meeting(
    folder: Path, material: Material, number: int, seconds: float, random: np.random.Generator
) -> None:
    voices = [material.voices[n] for n in random.permutation(len(material.voices))[:4]]
    dry, truth = converse(voices, material.turns[number % len(material.turns)], seconds, random)
    dry *= 10 ** (random.uniform(-3, 3, (len(dry), 1)) / 20)
    room = Room.draw(len(voices), random)
    microphones = np.vstack([room.worn(HEADSET), room.worn(LAPEL), room.array()])
    sound = reverberate(dry, room.responses(microphones, random))
    level = sound[-ARRAY_SIZE:, dry.any(axis=0)].std() * 10 ** (-SNR / 20)
    noise = material.noises[number % len(material.noises)]
    sound += level * noise_field(noise, microphones, sound.shape[1], random)
    gains = random.uniform(-GAIN_SPREAD, 0, len(sound))
    sound *= (10 ** (gains / 20)).astype(np.float32)[:, None]

    groups = np.split(sound, [len(voices), 2 * len(voices)])
    headsets, lapels, array = ((g * (30000 / np.abs(g).max())).astype(np.int16) for g in groups)
    for kind, tracks in ("headset", headsets), ("lapel", lapels):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for voice, track in zip(voices, tracks, strict=True):
            wavfile.write(folder / kind / f"{voice.name}.wav", RATE, track)
    wavfile.write(folder / "array.wav", RATE, array.T)
    for format in "rttm", "stm", "json":
        (folder / f"truth.{format}").write_text(render(truth, format, name=folder.name))
    scene = {name: np.asarray(value).tolist() for name, value in room._asdict().items()}
    scene |= {"speakers": [voice.name for voice in voices], "gains": gains.tolist()}
    (folder / "scene.json").write_text(json.dumps(scene | {"microphones": microphones.tolist()}))


def main(data: Path, output: Path) -> None:
    for name, split in SPLITS.items():
        material = Material.read(data, name, output / "voices")
        for number in range(split.meetings):
            random = np.random.default_rng([split.seed, number])
            write_meeting(
                output / name / f"{name}{number}", material, number, split.seconds, random
            )
            print(f"{name}{number}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
