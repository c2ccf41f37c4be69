"""The bundled weights of `sonorant assess`.

    python recipes/assessment.py SPEECH LEARNERS WORK

SPEECH is read-english, of which `train` and `more` are read, and LEARNERS is speechocean762, of
which only `train` is. WORK keeps the ears between runs. The judges learn from what an ear makes of
speakers whom it never heard, and the phone figures printed are cross-validated by speaker.
It needs scikit-learn and the extra `neural`.
"""

import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from learner_ear import Taught, trained, untrained
from learner_scores import RIGHT, read_scores, votes
from learner_trials import excerpt, with_changed_phones, with_stress_elsewhere
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import sonorant
from sonorant.acoustic.affine import Affine
from sonorant.acoustic.network import Network
from sonorant.acoustic.network_training import Standardiser
from sonorant.archive import read_archive, write_archive
from sonorant.corpus.layouts import read_corpus
from sonorant.lexicon.phones import base_phone, has_primary_stress
from sonorant.lexicon.syllables import is_nucleus
from sonorant.model.learner import judges
from sonorant.model.learner.ear import BANK, base_phones, ear_outputs
from sonorant.model.learner.examiner import LEAST_CHANCE_READ
from sonorant.model.learner.judges import Judges, Panel, Weights, phone_clues
from sonorant.model.learner.reading import Reader, Reading
from sonorant.model.learner.result import PhoneScore, WordScore
from sonorant.model.learner.stress import Prosody, stress_clues
from sonorant.model.speech import Speech
from sonorant.transcript import Status

FOLDS = 5
MOVED_SHARE = 0.6
ACCEPTED = 1.6  # the mean mark of a phone that counts as said well
MODEL = sonorant.load_model("english")
OUTPUTS = ear_outputs(MODEL.hmms)
PHONES = base_phones(MODEL.hmms)
NATIVE_SENTENCES, LONGEST_NATIVE = 80, 6.0  # seconds


def lesson(samples: np.ndarray, text: str, words: list[dict] | None = None) -> Taught:
    """Of a learner, only the phones that the experts accept are taught."""
    match = Speech(MODEL, [samples]).match_exactly(0, MODEL.lexicon.tokenise(text))
    found = match.alignment
    weights = np.full(len(found.units), 0.3 if words else 1.0, np.float32)
    for owner in set(found.owners[found.owners >= 0].tolist()) if words else ():
        spoken = match.text.spoken[owner]
        marks = votes(list(map(base_phone, spoken.phones)), words[spoken.token])
        weights[found.owners == owner] = [np.mean(m or [0]) >= ACCEPTED for m in marks]
    logs = np.log(BANK.energies(samples)).astype(np.float16)
    return Taught(logs, OUTPUTS[found.states], found.per_frame(weights))


def train_ears(speech: Path, rows: list[dict], path: Path) -> list[Network]:
    """One without each fold of the learners, and lastly one with them all."""
    if not path.exists():
        recordings = read_corpus([speech]).recordings
        natives = [lesson(r.audio.read(), r.transcript.text) for r in recordings]
        learners = [lesson(row["samples"], row["text"], row["words"]) for row in rows]
        native, ears = trained(untrained(natives), natives, epochs=6, rate=4e-3), []
        for fold in range(FOLDS + 1):
            own = [t for t, row in zip(learners, rows, strict=True) if row["fold"] != fold]
            ears.append(trained(native, 4 * own + natives[fold::8], epochs=1, rate=2e-3))
        write_archive({"ears": [ear.state() for ear in ears]}, path)
    return list(map(Network.from_state, read_archive(path)["ears"]))


def learner_rows(learners: Path) -> list[dict]:
    rows = read_scores(learners, "train")
    speakers = sorted({row["speaker"] for row in rows})
    for row in rows:
        row["samples"] = sonorant.Audio(row["audio"]).read()
        row["fold"] = speakers.index(row["speaker"]) % FOLDS
    return rows


def native_rows(folder: Path) -> list[dict]:
    """Short sentences, whose phones count as right."""
    short = [r for r in read_corpus([folder]).recordings if r.audio.duration() < LONGEST_NATIVE]
    speakers = sorted({r.speaker for r in short})
    return [
        {
            "samples": r.audio.read(),
            "text": r.transcript.text,
            "fold": speakers.index(r.speaker) % FOLDS,
        }
        for r in short[:: len(short) // NATIVE_SENTENCES]
    ]


def marks_of(reading: Reading, row: dict) -> list[list[int]]:
    if "words" not in row:
        return [[RIGHT] * 2] * len(reading.units)
    owners = dict.fromkeys(reading.match.alignment.owners[reading.units].tolist())
    said = [reading.match.text.spoken[owner] for owner in owners]
    return [m for s in said for m in votes([*map(base_phone, s.phones)], row["words"][s.token])]


def observe(rows: list[dict], ears: list[Network | None]) -> list[dict]:
    """What the reader makes of each sentence: as it is, and with made-up mistakes."""
    readers, random = [Reader(MODEL, ear) for ear in ears], np.random.default_rng(0)
    texts, seen = [MODEL.lexicon.tokenise(row["text"]) for row in rows], []

    def other(n: int) -> list:
        return texts[(n + random.integers(2, len(rows) - 1)) % len(rows)]

    for n, (row, tokens) in enumerate(zip(rows, texts, strict=True)):
        reader = readers[row["fold"]]
        reading = (hearing := reader.hear(row["samples"])).read(tokens)
        changed, really = with_changed_phones(hearing, reading, random)
        trials = {"right": reading, "other": hearing.read(other(n))}
        trials["right but unfinished"] = hearing.read(tokens + other(n)[: len(tokens)])
        trials["other and short"] = hearing.read(other(n)[-random.integers(1, 4) :])
        size = random.integers(1, 4)
        samples, own = excerpt(row["samples"], reading, BANK.rate, size, random)
        hearing = reader.hear(samples)
        trials["right excerpt"] = hearing.read(own)
        trials["other excerpt"] = hearing.read(other(n)[-random.choice([size, size, 9]) :])
        wrong = np.flatnonzero([said is not None for said in really])
        seen.append(
            row
            | {
                "timed": [word for word in reading.words if word.text],
                "clues": phone_clues(reading, PHONES),
                "marks": marks_of(reading, row),
                "changed": phone_clues(changed, PHONES)[wrong] if changed else [],
                "fits": {kind: trial.fit for kind, trial in trials.items() if trial},
            }
        )
    return seen


def fit_panel(clues: np.ndarray, labels: np.ndarray, *members: object) -> Panel:
    """From scikit-learn's logistic regressions or perceptrons."""
    standardiser, networks = Standardiser.of(clues), []
    for member in members:
        member.fit(standardiser(clues), labels)
        if isinstance(member, MLPClassifier):
            layers = list(zip(member.coefs_, member.intercepts_, strict=True))
        else:
            layers = [(member.coef_.T, member.intercept_)]
        if len(member.classes_) == 2:  # it has one output, against a zero
            matrix, shift = layers[-1]
            layers[-1] = np.pad(matrix, ((0, 0), (1, 0))), np.pad(shift, (1, 0))
        plain = standardiser.within([Affine(m.astype("f4"), b.astype("f4")) for m, b in layers])
        networks.append(Network(plain, np.zeros(len(member.classes_), np.float32)))
    return Panel(tuple(networks))


def perceptrons(hidden: int, epochs: int, decay: float) -> list[MLPClassifier]:
    settings = {"alpha": decay, "max_iter": epochs, "learning_rate_init": 0.004}
    return [MLPClassifier((hidden,), random_state=seed, **settings) for seed in range(3)]


def fit_panels(seen: list[dict]) -> Judges:
    trials = [(fit, kind.startswith("right")) for row in seen for kind, fit in row["fits"].items()]
    marked = [(c, m, row) for row in seen for c, m in zip(row["clues"], row["marks"], strict=True)]
    experts = [(clues, mark) for clues, marks, row in marked if "words" in row for mark in marks]
    slips = [(clues, False) for clues, marks, _ in marked if np.mean(marks or [0]) >= ACCEPTED]
    slips += [(clues, True) for row in seen for clues in row["changed"]]

    def columns(pairs: list[tuple]) -> Iterator[np.ndarray]:
        return map(np.array, zip(*pairs, strict=True))

    return Judges(
        fit_panel(*columns(trials), *perceptrons(24, 120, 0.3)),
        fit_panel(*columns(experts), LogisticRegression(C=0.003)),
        fit_panel(*columns(slips), *perceptrons(24, 20, 0.3)),
        np.zeros(0),
        np.zeros(0),
    )


def fit_judges(seen: list[dict]) -> Judges:
    """The weights for words and sentences are fitted to held-out phone scores."""
    folds = [fit_panels([row for row in seen if row["fold"] != k]) for k in range(FOLDS)]
    phones, words, sentences, refused = [], [], [], defaultdict(list)
    for row in seen:
        held_out = folds[row["fold"]]
        for kind, fit in row["fits"].items():
            refused[kind].append(held_out.chance_read(fit) < LEAST_CHANCE_READ)
        if "words" not in row:
            continue
        scores = held_out.phone_scores(row["clues"])
        phones += [(s, np.mean(m)) for s, m in zip(scores, row["marks"], strict=True) if m]
        remaining, said = iter(scores), []
        for word, marked in zip(row["timed"], row["words"], strict=True):
            if own := [PhoneScore(p.label, p.start, p.end, next(remaining)) for p in word.phones]:
                said.append(WordScore(word.text, word.start, word.end, None, False, tuple(own)))
                clues = judges.word_clues([phone.score for phone in own])
                words.append([*clues, 10 - np.mean(marked["accuracy"])])
        sentences.append([*judges.sentence_clues(said), np.mean(row["total"])])
    print("phones", np.corrcoef(np.transpose(phones))[0, 1].round(3))
    print("refused", {kind: round(float(np.mean(found)), 3) for kind, found in refused.items()})
    return fit_panels(seen)._replace(
        word=regression("words", np.array(words)),
        sentence=regression("sentences", np.array(sentences)),
    )


def regression(name: str, table: np.ndarray) -> np.ndarray:
    """Of the last column on the others."""
    weights = np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
    print(name, np.corrcoef(table[:, :-1] @ weights, table[:, -1])[0, 1].round(3), weights.round(2))
    return weights


def fit_stress(speech: Path) -> Panel:
    """Without words whose stress is moved, it would learn where English usually has it."""
    clues, stressed, random = [], [], np.random.default_rng(0)
    for transcript in sonorant.align(speech, jobs=1):
        prosody = Prosody(sonorant.Audio(transcript.audio).read(), BANK.rate)
        words = [word for word in transcript.words if word.phones]
        for word, next_start in zip(words, [*(w.start for w in words[1:]), np.inf], strict=True):
            marks = [has_primary_stress(p.label) for p in word.phones if is_nucleus(p.label)]
            if len(marks) > 1 and sum(marks) == 1 and word.status == Status.ALIGNED:
                said = [(prosody.measures(word.phones), marks.index(True))]
                if random.random() < MOVED_SHARE:
                    said.append(with_stress_elsewhere(*said[0], random))
                for measures, strong in said:
                    clues.append(stress_clues(measures, next_start - word.end))
                    stressed += [n == strong for n in range(len(marks))]
    return fit_panel(np.vstack(clues), np.array(stressed), *perceptrons(48, 20, 0.05))


def main(speech: Path, learners: Path, work: Path) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is the regulariser
    rows = learner_rows(learners)
    ears = train_ears(speech / "train", rows, work / "ears.zip")
    rows += native_rows(speech / "more")
    both = [fit_judges(observe(rows, own)) for own in (ears, [None] * FOLDS)]
    weights = Weights(ears[-1], PHONES, *both, fit_stress(speech / "train"))
    write_archive(weights.state(), judges.BUNDLED)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
