"""A small meeting in the toy language, as close microphones would hear it."""

import numpy as np
import toy
from scipy.io import wavfile

from sonorant.transcript import Transcript, Utterance

RATE = toy.RATE


def conversation(wearers=3, turns=9, seed=0, crosstalk=0.1):
    """(channels, samples), and the truth. Speakers are called by their channel's number."""
    random, spoken, at = np.random.default_rng(seed), [], 0.5
    for turn in range(turns):
        words = toy.random_words(int(random.integers(4, 9)), 100 * seed + turn)
        samples = toy.say(words, turn % wearers, 100 * seed + turn, margin=0.01).samples
        spoken.append((turn % wearers, at, " ".join(words), samples / samples.std()))
        at += len(samples) / RATE + random.uniform(0.4, 0.9)
    sound = random.normal(0, 0.004, (wearers, round(at * RATE)))
    for who, start, _, samples in spoken:
        for channel, track in enumerate(sound):
            first = round(start * RATE) + (40 + 10 * (who + channel)) * (channel != who)
            track[first : first + len(samples)] += samples * (1 if channel == who else crosstalk)
    sound *= 0.03 * random.uniform(0.3, 1, (wearers, 1))
    said = (Utterance(text, t, t + len(x) / RATE, str(who)) for who, t, text, x in spoken)
    return sound.astype(np.float32), Transcript(tuple(said), at)


def save(folder, tracks):
    """A file for each track, or for each (samples, channels) group of them."""
    folder.mkdir(exist_ok=True)
    for number, track in enumerate(tracks):
        wavfile.write(folder / f"{number}.wav", RATE, np.asarray(track, np.float32))
    return [folder / f"{number}.wav" for number in range(len(tracks))]
