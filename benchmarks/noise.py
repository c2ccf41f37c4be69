"""Recognition in noise, and the quality and speed of enhancement.

    python benchmarks/noise.py DATA WORK CMUDICT PART... [--lm ARPA]

`an4` and `digits` make the table of methods, and `default` tries the default model. `read-english`
needs the trigram and the model of `recognition.py` (--lm, --model). `quality` needs `noisereduce`
and `pystoi`. Tests use the last two fifths of each noise, and training never does.
"""

import argparse
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
from accuracy import hear, text_of, word_error
from measure import RATE, SONORANT, report, timed, wav_copy, write_wav

import sonorant
from sonorant.corpus.layouts import read_corpus, read_transcripts
from sonorant.dsp.enhancement import enhanced, weighting_named
from sonorant.dsp.noises import WHITE, Noise
from sonorant.model.enhancing import Enhancing
from sonorant.tasks.corpus_alignment import CorpusAlignment

TRAINED = ["birds", "doing-the-dishes", "exercise-bike", "fireplace", "rain", "summer-night"]
TRAINED += ["train", "waves", "wind"]
TESTED = [WHITE, "exercise-bike", "city"]  # nothing is trained on the last, or at 5 dB
METHODS = ["none", "enhancement", "combination", "predictive", "masking", "multi-condition"]
METHODS += ["matched"]
WEIGHTS = "least-squares", "minimum-variance", "time-domain", "learned"
PLAIN = "gmm:adapted=no"


def source(name):
    return name if name == WHITE else given.data / f"noise/{name}.opus"


def noisy(sounds, name, snr):
    if not name:
        return sounds
    noise = Noise.named(source(name), RATE).part("test")
    return [noise.added(samples, snr, number) for number, samples in enumerate(sounds)]


def compare(corpus, robust, noises=TESTED, snr="clean,20,10,5,0", acoustic=PLAIN):
    folder = given.work / "noises"
    folder.mkdir(parents=True, exist_ok=True)
    for path in map(source, TRAINED):
        if not (folder / path.name).exists():
            (folder / path.name).symlink_to(path.resolve())
    an4, trains = corpus == "an4", any(m.startswith(("multi", "predictive")) for m in robust)
    root = wav_copy(given.data / corpus, given.work / corpus) if an4 else given.data / corpus
    runs = sonorant.compare(
        root / "train",
        given.work / f"{corpus}-compared",
        test=root / "test",
        dictionary=given.data / "an4/an4.dic" if an4 else given.dictionary,
        lm=given.data / "an4/an4.lm" if an4 else None,
        acoustic=acoustic,
        robust=robust,
        noises=folder if trains else None,
        noise=list(map(source, noises)),
        snr=snr,
        jobs=given.jobs,
    )
    for method in robust:
        row = {str(r.condition): r.failure or r.wer for r in runs if r.system["robust"] == method}
        report(f"{corpus}, {acoustic}, {method}", row)


def default():
    for corpus in ("an4", "digits"):
        compare(corpus, ["none", "auto", "combination"], [WHITE], "clean,10", "gmm")


def linear():
    for corpus in ("an4", "digits"):
        compare(corpus, ["predictive:form=linear"], [WHITE])


def test_speech(every):
    recordings = read_corpus([given.data / "read-english/test"]).recordings[::every]
    return recordings, [recording.audio.read() for recording in recordings]


def unpunctuated_error(recordings, texts):
    def bare(text):
        return "".join(c for c in text if c.isalpha() or c in " '")

    return word_error([bare(r.transcript.text) for r in recordings], list(map(bare, texts)))


def read_english():
    recordings, sounds = test_speech(4)
    model = replace(sonorant.load_model(given.model), compensation=None)
    transcriber, heard = sonorant.compile_recogniser(model, lm=given.lm), noisy(sounds, WHITE, 10)
    for name, pieces in (("none", heard), ("enhancement", [enhanced(x, RATE) for x in heard])):
        texts = map(text_of, hear(transcriber, recordings, pieces))
        report(f"read-english, white at 10 dB, {name}", unpunctuated_error(recordings, texts))


def pretrained():
    recordings, sounds = test_speech(12)
    for name in (WHITE, "coffee-shop"):
        heard, row = noisy(sounds, name, 0), {}
        for method, pieces in (("none", heard), ("enhanced", [enhanced(x, RATE) for x in heard])):
            found = sonorant.transcribe(pieces, rate=RATE, align_model="none", jobs=given.jobs)
            row[method] = unpunctuated_error(recordings, [transcript.text for transcript in found])
        words = sum(len(recording.transcript.text.split()) for recording in recordings)
        report(f"pretrained, {name} at 0 dB", row | {"words": words})


def boundaries():
    recordings = read_corpus([given.data / "timit/corpus"]).recordings
    truths = read_transcripts(given.data / "timit/reference")[0]
    sounds, english = [r.audio.read() for r in recordings], sonorant.load_model("english")
    for name, snr in ((None, None), ("coffee-shop", 10), (WHITE, 10), (WHITE, 0)):
        pairs = zip(recordings, noisy(sounds, name, snr), strict=True)
        heard, row = [replace(r, audio=sonorant.Audio(x, RATE)) for r, x in pairs], {}
        for method, compensation in (("none", None), ("enhancement", Enhancing())):
            model = replace(english, compensation=compensation)
            found = CorpusAlignment(model, channel=None, jobs=given.jobs).run(heard)
            errors = asdict(sonorant.score_boundaries(truths, {str(r.name): t for r, t in found}))
            row[method] = [errors[tier]["mean_ms"] for tier in ("words", "phones")]
        report(f"timit, {name} at {snr} dB", row)


def si_sdr(clean, found):
    target = clean * (found @ clean) / (clean @ clean)
    return 10 * np.log10(np.sum(target**2) / np.sum((found - target) ** 2))


def quality():
    from noisereduce import reduce_noise
    from pystoi import stoi

    sounds = [samples[: 6 * RATE] for samples in test_speech(20)[1]]
    methods = {
        "noisy": lambda samples: samples,
        "noisereduce": partial(reduce_noise, sr=RATE),
        "noisereduce, stationary": partial(reduce_noise, sr=RATE, stationary=True),
        **{w: partial(enhanced, rate=RATE, weighting=weighting_named(w)) for w in WEIGHTS},
    }
    for method, clean in methods.items():
        row = {}
        for name in (WHITE, "city", "coffee-shop"):
            # Each sentence has one of the four ratios.
            heard = [noisy([x], name, (20, 10, 5, 0)[i % 4])[0] for i, x in enumerate(sounds)]
            pairs = list(zip(sounds, map(clean, heard), strict=True))
            scores = [(si_sdr(*pair), stoi(*pair, RATE)) for pair in pairs]
            row[name] = np.mean(scores, axis=0).round(3).tolist()
        report(f"SI-SDR and STOI, {method}", row)


def speed():
    sound = np.concatenate(noisy(test_speech(8)[1], "city", 10))[: 120 * RATE]
    enhanced(sound[:RATE], RATE)
    began = time.process_time()
    sonorant.enhance(sound, rate=RATE, jobs=1)
    report("times real time on one core", round(120 / (time.process_time() - began)))
    write_wav(given.work / "hour.wav", sound, repeats=30)
    enhance = ["enhance", given.work / "hour.wav", "-o", given.work / "enhanced", "--redo"]
    report("an hour", timed([*SONORANT, *enhance]))


PARTS = {name: partial(compare, name, METHODS) for name in ("an4", "digits")}
for part in (default, linear, read_english, pretrained, boundaries, quality, speed):
    PARTS[part.__name__.replace("_", "-")] = part

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("data", "work", "dictionary"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--lm", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    for part in given.parts:
        PARTS[part]()
