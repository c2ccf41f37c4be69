"""Boundary errors on TIMIT and VoxAngeles: boundaries.py DATA WORK [MODEL]"""

import sys
from dataclasses import asdict
from pathlib import Path
from shutil import copyfile, copytree

import numpy as np
from measure import decode, report, write_wav
from scipy.signal import resample_poly
from splits import (
    TIMIT_DEVELOPMENT,
)

import sonorant


def score(name, reference, aligned):
    found = sonorant.score_boundaries(reference, aligned)
    keys = ("mean_ms", "median_ms", "scored_percent")
    report(name, {k: [asdict(getattr(found, k))[key] for key in keys] for k in ("words", "phones")})


def aligned(corpus, output, **options):
    sonorant.align(corpus, output=output, **options)
    return output


def degraded(corpus, target, degrade):
    for label in sorted(corpus.rglob("*.lab")):
        copy = target / label.relative_to(corpus)
        write_wav(copy.with_suffix(".wav"), *degrade(decode(label.with_suffix(".flac"))))
        copyfile(label, copy)
    return target


def subset(source, target, names):
    for name in names:
        copytree(source / name, target / name, dirs_exist_ok=True)
    return target


def timit(data, work, model):
    corpus, reference = data / "timit/corpus", data / "timit/reference"
    noise, rng = decode(data / "noise/coffee-shop.opus"), np.random.default_rng(0)

    def noisy(speech):
        stretch = noise.take(rng.integers(len(noise)) + np.arange(len(speech)), mode="wrap")
        return speech + stretch * speech.std() / stretch.std() / 10**0.5, 16000

    clean = aligned(corpus, work / "clean", model=model)
    score("timit", reference, clean)
    others = [path.name for path in corpus.iterdir() if path.name not in TIMIT_DEVELOPMENT]
    for name, speakers in (("development", TIMIT_DEVELOPMENT), ("held out", others)):
        own = [subset(f, work / name / f.name, speakers) for f in (reference, clean)]
        score(f"timit, {name} speakers", *own)
    for name, degrade in (("10 dB", noisy), ("8 kHz", lambda x: (resample_poly(x, 1, 2), 8000))):
        copy = degraded(corpus, work / name, degrade)
        score(f"timit, {name}", reference, aligned(copy, work / f"{name} aligned", model=model))


def conventions(corpus, reference, work, **options):
    """The references of every other file stand in for a user's corrections."""
    for number, path in enumerate(sorted(reference.rglob("*.TextGrid"))):
        copy = work / ("corrected", "truth")[number % 2] / path.relative_to(reference)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copyfile(path, copy)
    for name, corrected in (("without", None), ("with", work / "corrected")):
        model = sonorant.train(corpus, start="english", corrected=corrected, **options)
        found = aligned(corpus, work / name, model=model)
        score(f"{corpus.parent.name}, other files, {name} corrections", work / "truth", found)


def voxangeles(data, work):
    corpus, reference = data / "voxangeles/corpus", data / "voxangeles/reference"
    output = aligned(corpus, work / "voxangeles", dictionary=data / "voxangeles/words.dict")
    score("voxangeles", reference, output)
    for language in ("ell", "ces", "eus"):
        score(f"voxangeles, {language}", reference / language, output / language)


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:3])
    timit(data, work, (sys.argv[3:] or ["english"])[0])
    if not sys.argv[3:]:
        voxangeles(data, work)
        for name, words in (("timit", None), ("voxangeles", data / "voxangeles/words.dict")):
            folders = data / name / "corpus", data / name / "reference", work / f"{name} corrected"
            conventions(*folders, dictionary=words)
