"""Segmenting speech without a transcript, against TIMIT's labels.

    python benchmarks/segments.py DATA measure
    python benchmarks/segments.py DATA fit > src/sonorant/dsp/class_weights.py

`fit` needs `scikit-learn`. It learns the cues' weights from the bundled model's alignments of
read English: as recorded, in the telephone's band, and in noise. It never reads TIMIT.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from measure import RATE, report
from rapidfuzz.distance import Levenshtein
from splits import (
    TIMIT_DEVELOPMENT,
)

import sonorant
from sonorant.audio import Audio
from sonorant.corpus.layouts import read_corpus
from sonorant.dsp.broad_classes import CLASSES, STEP, cues, evidence
from sonorant.formats.registry import read_transcript
from sonorant.lexicon.broad_class import broad_class
from sonorant.lexicon.phones import base_phone
from sonorant.scoring.boundaries import labels_of
from sonorant.transcript import Mark

TOLERANCE = 0.02  # seconds, within which a boundary counts as found
HEADER = '''"""What each cue says for each broad class. benchmarks/segments.py writes this file.

A logistic regression, fitted on model-aligned speech from LibriSpeech (Panayotov and others,
CC BY 4.0).
"""

import numpy as np

# fmt: off
# A cue's threshold; its weight for each class after silence; and those of its part beyond that.
_CUES = {'''
FOOTER = """# fmt: on

THRESHOLDS = {name: row[0] for name, row in _CUES.items()}
_WEIGHTS = [*(row[1] for row in _CUES.values()), *(row[2] for row in _CUES.values()), _CONSTANT]
WEIGHTS = np.pad(np.array(_WEIGHTS, np.float32), ((0, 0), (1, 0)))"""


def as_classes(phones) -> list[Mark]:
    marks = []
    for phone in phones:
        if number := phone.label and broad_class(phone.label):
            joins = marks and marks[-1].label == CLASSES[number] and marks[-1].end >= phone.start
            marks.append(Mark(CLASSES[number], (marks.pop() if joins else phone).start, phone.end))
    return marks


def frame_labels(marks, duration: float) -> np.ndarray:
    labels = np.full(round(duration / STEP), "", object)
    for mark in marks:
        labels[round(mark.start / STEP) : round(mark.end / STEP)] = mark.label
    return labels


def fit(data: Path) -> None:
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    noises = [Audio(path).read(RATE) for path in sorted((data / "noise").glob("*.opus"))]
    measured, labels = [], []
    for number, recording in enumerate(read_corpus([data / "read-english/train"]).recordings[::14]):
        (aligned,) = sonorant.align(recording.audio, recording.transcript, jobs=1)
        samples = recording.audio.read(RATE)
        if number % 4 == 1:
            noise = np.resize(noises[number // 4 % len(noises)], len(samples))
            samples = samples + noise * (samples.std() / noise.std() / 10 ** rng.uniform(0.7, 1.3))
        if number % 3 == 2:
            samples = Audio(Audio(samples, RATE).read(8000), 8000).read(RATE)
        measured.append(cues(samples))
        classes = as_classes(labels_of(aligned).phones)
        labels.append(frame_labels(classes, len(measured[-1]["level"]) * STEP))
    found = {name: np.concatenate([own[name] for own in measured])[::2] for name in measured[0]}
    thresholds = {name: round(float(np.median(values)), 2) for name, values in found.items()}
    inputs = evidence(found, thresholds)[:, :-1].astype(float)
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
    truth = [CLASSES.index(label) for label in np.concatenate(labels)[::2]]
    # Halfway to equal classes, or vowels would swallow the approximants beside them.
    shares = dict(enumerate(np.sqrt(len(truth) / len(CLASSES) / np.bincount(truth))))
    regression = LogisticRegression(C=0.05, class_weight=shares, max_iter=300)
    regression.fit((inputs - mean) / scale, truth)
    weights = ((regression.coef_[1:] - regression.coef_[0]) / scale).T.round(2) + 0.0
    constant = regression.intercept_[1:] - regression.intercept_[0] - mean @ weights
    print(HEADER)
    for row, (name, threshold) in enumerate(thresholds.items()):
        plain, beyond = (tuple(own.tolist()) for own in weights[row :: len(thresholds)])
        print(f'    "{name}":\n        ({threshold}, {plain}, {beyond}),')
    print(f"}}\n_CONSTANT = {tuple(constant.round(2).tolist())}\n{FOOTER}")


def found_boundaries(truth, ours) -> np.ndarray:
    """How many boundaries pair off within the tolerance, and how many each side has."""
    true, own = (sorted({round(t, 4) for m in s for t in (m.start, m.end)}) for s in (truth, ours))
    hits = i = j = 0
    while i < len(true) and j < len(own):
        if abs(true[i] - own[j]) <= TOLERANCE + 1e-6:
            hits, i, j = hits + 1, i + 1, j + 1
        else:
            i, j = i + (true[i] < own[j]), j + (true[i] >= own[j])
    return np.array([hits, len(true), len(own)])


def figures(rows: list) -> dict:
    """Of (true marks, our marks, duration) rows."""
    frames = [frame_labels(true, end) == frame_labels(own, end) for true, own, end in rows]
    errors = sum(Levenshtein.distance(*([m.label for m in s] for s in row[:2])) for row in rows)
    hits, true_count, own_count = sum(found_boundaries(*row[:2]) for row in rows)
    return {
        "frames_right": round(100 * np.concatenate(frames).mean(), 1),
        "label_error": round(100 * errors / sum(len(row[0]) for row in rows), 1),
        "boundary_recall": round(100 * hits / true_count, 1),
        "boundary_precision": round(100 * hits / own_count, 1),
    }


def measure(data: Path, groups=("development", "others")) -> None:
    def plain(phones) -> list[Mark]:
        return [Mark(base_phone(p.label), p.start, p.end) for p in phones if p.label]

    for group in groups:
        speakers = sorted((data / "timit/corpus").iterdir())
        speakers = [
            s for s in speakers if (s.name in TIMIT_DEVELOPMENT) == (group == "development")
        ]
        for tier in ("classes", "phones"):
            start = time.process_time()
            results = [one for s in speakers for one in sonorant.segment(s, tiers=tier, jobs=1)]
            speed = sum(one.duration for one in results) / (time.process_time() - start)
            rows = {}
            for one in results:
                name = Path(one.audio.parent.name, one.audio.stem + ".TextGrid")
                truth = plain(labels_of(read_transcript(data / "timit/reference" / name)).phones)
                ours = plain(labels_of(one).phones)
                pairs = {"phones": (truth, ours), "phones as classes": (truth, as_classes(ours))}
                for kind, (true, own) in (
                    pairs if tier == "phones" else {tier: (truth, one.tiers[0].marks)}
                ).items():
                    true = true if kind == "phones" else as_classes(true)
                    rows.setdefault(kind, []).append((true, own, one.duration))
            for kind, own in rows.items():
                report(f"{group}: {kind}", figures(own) | {"per_core": round(speed)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["measure", "fit"])
    arguments = parser.parse_args()
    {"measure": measure, "fit": fit}[arguments.part](arguments.data)
