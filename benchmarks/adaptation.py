"""Word errors before and after `adapt`.

    python benchmarks/adaptation.py DATA WORK digits|amounts|learners [--lm ARPA] [--development]

`digits` leaves each speaker out of training in turn, and `amounts` adapts to fewer recordings.
`learners` adapts the bundled model, and recognises with `--lm`. With `--development`, the test
sets are not touched.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import report
from splits import (
    hold_out_speakers,
    hold_out_takes,
)

import sonorant
from sonorant.corpus.layouts import Corpus, read_corpus
from sonorant.lm.language_model import load_language_model
from sonorant.tasks.recognise import Extras, recognise
from sonorant.types import no_progress


def errors(model, recordings, lm=None, *, alone=False):
    """`alone` recognises each file by itself, as when commands arrive one at a time."""
    given = [replace(r, speaker="") for r in recordings] if alone else recordings
    transcriber = sonorant.compile_recogniser(model, lm=lm)
    heard = recognise(given, transcriber, Extras(), channel=None, jobs=None, progress=no_progress)
    result = sonorant.score_wer(
        {str(r.name): r.transcript for r in recordings}, {str(r.name): t for r, t in heard}
    )
    return np.array([result.errors, result.words])


def digit_folds(data, work, development):
    """For each speaker: a model of the others, the speech to adapt to, and the test speech."""
    training = read_corpus([data / "digits/train"]).recordings
    if development:
        adapting, test = hold_out_takes(training)
    else:
        adapting, test = training, read_corpus([data / "digits/test"]).recordings
    for speaker in sorted({r.speaker for r in training}):
        path = work / f"without-{speaker}.model"
        if not path.exists():
            others = Corpus([r for r in training if r.speaker != speaker])
            sonorant.train(others, path, language="en", start="flat")
        own = ([r for r in part if r.speaker == speaker] for part in (adapting, test))
        yield sonorant.load_model(path), *own


def digits(folds, variants):
    table = {}
    for model, adapting, test in folds:
        for name, make in {"before": lambda model, _: model, **variants}.items():
            made = make(model, adapting)
            both = [errors(made, test, alone=alone)[0] for alone in (False, True)]
            table.setdefault(name, []).append(both)
    for name, rows in table.items():
        together, alone = np.transpose(rows).tolist()
        report(name, {"together": [sum(together), together], "alone": [sum(alone), alone]})


def adapted(choose=list, **options):
    return lambda model, said: sonorant.adapt(model, Corpus(choose(said)), **options)


def some(count):
    return lambda said: [said[i] for i in np.random.default_rng(0).permutation(len(said))[:count]]


def learners(data, lm, development):
    adapting = read_corpus([data / "learners/train"]).recordings
    if development:
        adapting, test = hold_out_speakers(adapting)
    else:
        test = read_corpus([data / "learners/test"]).recordings
    model = sonorant.load_model("english")
    report("before", errors(model, test, lm).tolist())
    for name, options in {"auto": {}, "no variants": {"variants": False}}.items():
        made = sonorant.adapt(model, Corpus(adapting), **options)
        report(name, {"errors": errors(made, test, lm).tolist(), **made.about["adaptation"]})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", choices=["digits", "amounts", "learners"])
    parser.add_argument("--lm", type=Path)
    parser.add_argument("--development", action="store_true")
    given = parser.parse_args()
    folds = digit_folds(given.data, given.work, given.development)
    if given.part == "digits":
        variants = {method: adapted(method=method) for method in ("fmllr", "mllr", "map", "auto")}
        digits(folds, variants | {"no transcripts": adapted(transcripts=False)})
    elif given.part == "amounts":
        variants = {f"{count} files": adapted(some(count)) for count in (3, 12, 30, 60)}
        digits(folds, variants | {"two words only": adapted(lambda said: said[: len(said) // 5])})
    else:
        learners(given.data, given.lm and load_language_model(given.lm), given.development)


if __name__ == "__main__":
    main()
