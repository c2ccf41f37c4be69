"""A synthetic toy language, whose speech has known boundaries.

Vowels and nasals are harmonics shaped by formants, and fricatives are bands of noise. Speakers
differ in pitch, in the length of the vocal tract and in level.
"""

from typing import NamedTuple

import numpy as np
from scipy import signal
from scipy.io import wavfile

RATE = 16000
FORMANTS = {
    "a": (750, 1250, 2600),
    "e": (480, 1900, 2600),
    "i": (280, 2300, 3000),
    "o": (480, 850, 2500),
    "u": (300, 700, 2300),
    "m": (250, 1100, 2200),
}
BANDS = {"s": (4500, 7500), "ʃ": (2000, 4000), "f": (800, 7000)}
LEVELS = {"m": 0.3, "s": 0.25, "ʃ": 0.3, "f": 0.06}
WORDS = {
    word: tuple(word.replace("sh", "ʃ"))
    for word in [
        "masi",
        "shumo",
        "fesa",
        "amis",
        "sofu",
        "mesh",
        "ifo",
        "sumash",
        "fimu",
        "osha",
        "mof",
        "sime",
        "shafe",
        "a",
    ]
}


class Sentence(NamedTuple):
    samples: np.ndarray
    words: list  # of (word, start, end)
    phones: list

    @property
    def text(self):
        return " ".join(word for word, _, _ in self.words)


def sound(phone, count, speaker, rng):
    if phone in BANDS:
        band = signal.butter(4, BANDS[phone], "bandpass", fs=RATE, output="sos")
        wave = signal.sosfilt(band, rng.normal(size=count))
    else:
        pitch, tract = 100 + 23 * (speaker % 6) + rng.uniform(-8, 8), 0.94 + 0.03 * (speaker % 5)
        wave = np.diff(np.floor(np.arange(count + 1) * pitch / RATE + 0.999))
        for formant in FORMANTS[phone]:
            angle = 2 * np.pi * formant * tract * rng.uniform(0.97, 1.03) / RATE
            wave = signal.lfilter([1], [1, -2 * 0.97 * np.cos(angle), 0.97**2], wave)
        wave -= wave.mean()
    return wave / wave.std() * LEVELS.get(phone, 1) * rng.uniform(0.8, 1.2)


def say(words, speaker=0, seed=0, margin=0.25):
    """Each word is in WORDS, or is spelled with its phones."""
    rng = np.random.default_rng([seed, speaker])
    parts, timed_words, phones = [np.zeros(int(margin * RATE))], [], []
    at = len(parts[0])
    for index, word in enumerate(words):
        if index and rng.random() < 0.25:
            parts.append(np.zeros(rng.integers(2400, 5000)))
            at += len(parts[-1])
        start = at
        for phone in WORDS.get(word) or word:
            parts.append(sound(phone, rng.integers(1000, 2200), speaker, rng))
            phones.append((phone, at / RATE, (at + len(parts[-1])) / RATE))
            at += len(parts[-1])
        timed_words.append((word, start / RATE, at / RATE))
    samples = np.concatenate([*parts, parts[0]])
    samples = (samples + rng.normal(0, 0.003, len(samples))) * 0.03 * (1 + speaker % 3)
    return Sentence(samples.astype(np.float32), timed_words, phones)


def random_words(count, seed):
    """No word starts with the phone that the one before it ends with: that has no boundary."""
    rng, words = np.random.default_rng(seed), []
    while len(words) < count:
        word = str(rng.choice(list(WORDS)))
        if not words or WORDS[words[-1]][-1] != WORDS[word][0]:
            words.append(word)
    return words


def save(sentence, path, text=None):
    """Write `path`.wav and `path`.lab."""
    path.parent.mkdir(parents=True, exist_ok=True)
    wavfile.write(f"{path}.wav", RATE, np.rint(sentence.samples * 32767).astype(np.int16))
    path.with_name(f"{path.name}.lab").write_text(text or sentence.text, encoding="utf-8")


def write_corpus(folder, speakers=range(6), sentences=14):
    """Returns each recording's sentence, by its name."""
    truth = {}
    for speaker in speakers:
        for n in range(sentences):
            name = f"speaker{speaker}/{n:02}"
            truth[name] = say(random_words(3 + n % 5, 100 * speaker + n), speaker, n)
            save(truth[name], folder / name)
    return truth


def write_dictionary(path, words=WORDS):
    lines = (f"{word}\t{' '.join(phones)}\n" for word, phones in words.items())
    path.write_text("".join(lines), encoding="utf-8")
    return path
