"""Word error of front ends and transforms, clean and with coffee-shop noise at 10 dB.

    python benchmarks/front_ends.py DATA WORK an4 mfcc,lda ff2,lda mfcc,mida
    python benchmarks/front_ends.py DATA WORK read-english mfcc,lda --dictionary CMUDICT --lm ARPA

Each system is FEATURES,TRANSFORM, trained on clean speech. `p` is the two-sided paired bootstrap
against the first. WORK keeps WAV copies and each utterance's errors, so nothing is run twice.
AN4 holds out every fifth training speaker for development; read-english uses `more`.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from accuracy import hear, said
from measure import RATE, report, wav_copy
from rapidfuzz.distance import Levenshtein
from splits import (
    hold_out_speakers,
)

import sonorant
from sonorant.corpus.layouts import Corpus, read_corpus
from sonorant.dsp.noises import Noise
from sonorant.lm.language_model import load_language_model
from sonorant.tasks.shared_work import SharedWork

SNR = 10.0
DEVELOPMENT_STRIDE = 5  # of the files in `more`


def split(options) -> dict[str, list]:
    def read(part: str) -> list:
        name = f"{options.corpus}/{part}"
        return read_corpus([wav_copy(options.data / name, options.work / name)]).recordings

    training = read("train")
    if options.corpus == "an4":
        training, development = hold_out_speakers(training)
    else:
        development = read("more")[::DEVELOPMENT_STRIDE]
    every = slice(None, None, options.stride)
    return {"train": training[every], "dev": development, "test": read("test")[every]}


def errors(transcriber, recordings: list, noise: Noise | None) -> list[tuple[int, int]]:
    """Each utterance's errors and words."""
    sounds = [recording.audio.read(RATE) for recording in recordings]
    if noise:
        sounds = [noise.added(samples, SNR, seed) for seed, samples in enumerate(sounds)]
    found = ([word.text.lower() for word in h.words] for h in hear(transcriber, recordings, sounds))
    pairs = zip(map(said, recordings), found, strict=True)
    return [(Levenshtein.distance(truth, words), len(truth)) for truth, words in pairs]


def summary(counts: list, baseline: list) -> dict:
    ours, theirs = np.array(counts), np.array(baseline)
    draws = np.random.default_rng(0).integers(len(ours), size=(4000, len(ours)))
    gaps = (ours - theirs)[draws, 0].sum(axis=1)
    chance = min(1.0, 2 * min(np.mean(gaps <= 0), np.mean(gaps >= 0)))
    return {"wer": round(100 * ours[:, 0].sum() / ours[:, 1].sum(), 1), "p": round(chance, 3)}


def main(options) -> None:
    sets, shared, baseline = split(options), SharedWork(), None
    noise = Noise.named(options.data / "noise/coffee-shop.opus", RATE).part("test")
    lm = load_language_model(options.lm or options.data / "an4/an4.lm")
    dictionary = options.dictionary or options.data / "an4/an4.dic"
    folder = options.work / f"front-ends-{options.corpus}-{options.stride}"
    folder.mkdir(exist_ok=True)
    for system in options.systems:
        features, transform = system.split(",")
        stem, began = system.replace(":", "+"), time.process_time()
        model, record = folder / f"{stem}.model", folder / f"{stem}.json"
        counts = json.loads(record.read_text()) if record.exists() else {}
        if not model.exists():
            methods = {"features": features, "transform": transform, "robust": "none"}
            corpus = Corpus(sets["train"])
            sonorant.train(corpus, model, dictionary=dictionary, jobs=1, shared=shared, **methods)
        if missing := [name for name in options.sets if name not in counts]:
            transcriber = sonorant.compile_recogniser(model, lm=lm)
        for name in missing:
            part, _, noisy = name.partition("-")
            counts[name] = errors(transcriber, sets[part], noise if noisy else None)
            record.write_text(json.dumps(counts))
        baseline = baseline or counts
        row = {name: summary(counts[name], baseline[name]) for name in options.sets}
        report(system, row | {"cpu_seconds": round(time.process_time() - began)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("corpus", choices=["an4", "read-english"])
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--dictionary", type=Path)
    parser.add_argument("--lm", type=Path)
    parser.add_argument("--stride", type=int, default=1, help="of the training and test files")
    names = ["dev", "dev-noisy", "test", "test-noisy"]
    parser.add_argument("--sets", nargs="+", choices=names, default=["dev", "test", "test-noisy"])
    main(parser.parse_args())
