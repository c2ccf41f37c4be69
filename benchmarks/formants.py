"""The formant and pitch trackers beside Praat's: errors, agreement and speed.

    python benchmarks/formants.py DATA [synthetic] [agreement] [speed] [--development]

Needs praat-parselmouth.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import parselmouth
from measure import RATE, decode, report

from sonorant.dsp.formants import choose_tract, frame_spectra, run_starts, track_formants
from sonorant.dsp.phone_acoustics import hear
from sonorant.dsp.pitch import STEP, track_pitch
from sonorant.formats.registry import read_transcript
from sonorant.lexicon.phones import base_phone, manner

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from splits import (
    TIMIT_DEVELOPMENT,
)
from vowels import VOWELS, vowel

# Ranges of the formants' scale and of pitch, and the ceiling that Praat's manual advises.
SPEAKERS = {
    "men": ((0.92, 1.08), (85, 150), 5000),
    "women": ((1.08, 1.25), (165, 250), 5500),
    "children": ((1.25, 1.5), (230, 330), 8000),
}
GROSS = 0.2


def ours(samples, chosen, hertz):
    spectra = frame_spectra(samples, chosen)
    tract = choose_tract(spectra, run_starts(chosen), np.median(hertz[hertz > 0]))
    return track_formants(samples, chosen, tract), tract.ceiling


def sound(samples):
    return parselmouth.Sound(samples.astype(np.float64), RATE)


def praat(samples, times, ceiling=5500):
    found = sound(samples).to_formant_burg(maximum_formant=ceiling)
    return np.array([[found.get_value_at_time(n, t) for n in (1, 2, 3)] for t in times])


def percent(flags):
    return np.round(100 * np.mean(flags, axis=0), 1).tolist()


def synthetic(development):
    """Each speaker says ten vowels. A value missing, or off by a fifth, is a gross error."""
    random = np.random.default_rng(0 if development else 1)
    for snr in (60, 25):
        for kind, (scales, pitches, advised) in SPEAKERS.items():
            errors = defaultdict(list)
            for _ in range(8 if development else 20):
                scale, pitch = random.uniform(*scales), random.uniform(*pitches)
                truth = np.array([*VOWELS.values()]) * random.normal(1, 0.03, (len(VOWELS), 3))
                voice = {"widths": random.uniform(0.8, 1.5), "breath": random.uniform(0.01, 0.1)}
                said = [
                    vowel(row, pitch * random.uniform(0.88, 1.12, 2), scale=scale, **voice)
                    for row in truth
                ]
                samples = np.concatenate([np.pad(one, 400) for one in said])
                samples += random.normal(0, 0.05 * 10 ** (-snr / 20), len(samples))
                hertz = hear(samples).hertz
                frames = (30 * np.arange(len(said))[:, None] + [10, 15, 20]).ravel()
                times, truth = (frames + 0.5) * STEP, scale * truth.repeat(3, axis=0)
                for name, found in {
                    "sonorant": ours(samples, hertz > 0, hertz)[0][frames],
                    "praat": praat(samples, times),
                    "praat, advised ceiling": praat(samples, times, advised),
                }.items():
                    errors[name] += list(np.nan_to_num(np.abs(found / truth - 1), nan=1))
            for name, rows in errors.items():
                table = np.array(rows)
                gross = {"gross": percent(table.ravel() > GROSS), "each": percent(table > GROSS)}
                median = np.round(100 * np.median(table, axis=0), 1).tolist()
                report(f"{kind}, {snr} dB, {name}", gross | {"median error": median})


def agreement(data, development):
    """At the middles of TIMIT's voiced vowels, with Praat's ceiling set by the speaker's sex."""
    differences, strays, pitches, ceilings = [], defaultdict(list), [], {}
    for folder in sorted((data / "timit/corpus").iterdir()):
        if (folder.name in TIMIT_DEVELOPMENT) != development:
            continue
        parts, vowels, at = [], [], 0.0
        for path in sorted(folder.glob("*.flac")):
            reference = next((data / "timit/reference").rglob(f"{path.stem}.TextGrid"))
            phones = [p for word in read_transcript(reference).words for p in word.phones]
            vowels += [(base_phone(p.label), at + p.start, at + p.end) for p in phones]
            parts.append(decode(path))
            at += len(parts[-1]) / RATE
        samples = np.concatenate(parts)
        hertz = hear(samples).hertz
        chosen, middles, labels = np.zeros(len(hertz), bool), [], []
        for label, start, end in vowels:
            if manner(label) == "vowel":
                chosen[round(start / STEP) : round(end / STEP)] = True
                if end - start >= 0.05 and hertz[middle := int((start + end) / 2 / STEP)]:
                    middles.append(middle)
                    labels.append(label)
        times = (np.array(middles) + 0.5) * STEP
        tracks, ceilings[folder.name] = ours(samples, chosen & (hertz > 0), hertz)
        found = {
            "sonorant": tracks[middles],
            "praat": praat(samples, times),
            "praat, advised ceiling": praat(samples, times, 5000 + 500 * (folder.name[0] == "f")),
        }
        differences += list(np.abs(found["sonorant"] / found["praat, advised ceiling"] - 1))
        for name, values in found.items():
            for label in set(labels):
                if len(own := values[np.array(labels) == label]) >= 5:
                    strays[name] += list(~(np.abs(own / np.nanmedian(own, axis=0) - 1) <= GROSS))
        theirs = sound(samples).to_pitch()
        pitches += zip(
            hertz[(theirs.xs() / STEP).astype(int)], theirs.selected_array["frequency"], strict=True
        )
    report("ceilings", ceilings)
    report("vowels", len(differences))
    report("empty %", percent(np.isnan(differences)))
    report("median difference %", np.round(100 * np.nanmedian(differences, axis=0), 1).tolist())
    report("within 10%", percent(np.array(differences) < 0.1))
    report("% far from their vowel's median", {name: percent(s) for name, s in strays.items()})
    mine, theirs = np.array(pitches).T
    both = (mine > 0) & (theirs > 0)
    report("same voicing %", percent((mine > 0) == (theirs > 0)))
    report("pitch within 3%", percent(np.abs(mine[both] / theirs[both] - 1) < 0.03))


def speed(data):
    """Times real time, best of three. Formants are tracked in every frame, silent ones too."""
    folders = sorted((data / "timit/corpus").iterdir())[::2]
    speakers = [[decode(path) for path in sorted(folder.glob("*.flac"))] for folder in folders]
    files = [samples for speaker in speakers for samples in speaker]
    sounds, whole = [*map(sound, files)], [np.concatenate(speaker) for speaker in speakers]
    pitches = [hear(samples).hertz for samples in whole]
    for name, work in {
        "pitch": lambda: [track_pitch(samples, RATE) for samples in files],
        "pitch of one voice": lambda: [track_pitch(s, RATE, one_voice=True) for s in files],
        "praat's pitch": lambda: [one.to_pitch() for one in sounds],
        "formants, choosing each ceiling": lambda: [
            ours(samples, hertz >= 0, hertz) for samples, hertz in zip(whole, pitches, strict=True)
        ],
        "praat's formants": lambda: [one.to_formant_burg() for one in sounds],
        "praat's formants, at our step": lambda: [one.to_formant_burg(STEP) for one in sounds],
    }.items():
        taken = []
        for _ in range(3):
            start = np.array([time.perf_counter(), time.process_time()])
            work()
            taken.append([time.perf_counter(), time.process_time()] - start)
        wall, cpu = sum(map(len, files)) / RATE / np.min(taken, axis=0)
        report(name, {"by the clock": round(wall), "by processor time": round(cpu)})


if __name__ == "__main__":
    folder, developing = Path(sys.argv[1]), "--development" in sys.argv
    parts = {*sys.argv[2:]} - {"--development"} or {"synthetic", "agreement", "speed"}
    if "synthetic" in parts:
        synthetic(developing)
    if "agreement" in parts:
        agreement(folder, developing)
    if "speed" in parts:
        speed(folder)
