"""Long recordings and imperfect texts, made from TIMIT's sentences.

long_recordings.py DATA WORK [imperfect] [hours]
"""

import random
import sys
from itertools import accumulate
from pathlib import Path

import numpy as np
from measure import RATE, SONORANT, decode, report, timed, write_wav

import sonorant
from sonorant.formats.registry import read_transcript
from sonorant.transcript import Status


class Joined:
    """The sentences end to end, with their words' true times."""

    def __init__(self, data, speakers="*"):
        self.labels = sorted(p for s in speakers for p in data.glob(f"timit/corpus/{s}/*.lab"))
        sounds = [decode(label.with_suffix(".flac")) for label in self.labels]
        self.samples = np.concatenate(sounds)
        self.starts = [0, *accumulate(len(sound) / RATE for sound in sounds[:-1])]
        truths = [
            read_transcript(data / "timit/reference" / p.parent.name / f"{p.stem}.TextGrid")
            for p in self.labels
        ]
        self.words = [word.text for truth in truths for word in written(truth)]
        self.times = self.on_one_clock(truths)

    def on_one_clock(self, transcripts):
        parts = zip(self.starts, transcripts, strict=True)
        return np.concatenate([start + times_of(written(t)) for start, t in parts])


def written(transcript):
    return [word for word in transcript.words if word.status != Status.UNTRANSCRIBED]


def times_of(words):
    return np.array([(w.start, w.end) if w.start < w.end else (np.nan, np.nan) for w in words])


def error_of(found, truth):
    errors = 1000 * np.abs(found - truth)
    return {"mean_ms": round(np.nanmean(errors), 1), "missing": int(np.isnan(errors[:, 0]).sum())}


def hours(data, work):
    joined = Joined(data)
    separate = sonorant.align(data / "timit/corpus")
    report("separate files", error_of(joined.on_one_clock(separate), joined.times))
    seconds = len(joined.samples) / RATE
    repeats = int(np.ceil(3 * 3600 / seconds))
    audio, text = work / "long.wav", work / "long.txt"
    if not audio.exists():
        write_wav(audio, joined.samples, repeats=repeats)
    text.write_text(" ".join(joined.words * repeats))
    options = "-o", work / "long", "-f", "textgrid,json", "--redo"
    run = timed([*SONORANT, "align", audio, text, *options])
    truth = np.concatenate([joined.times + n * seconds for n in range(repeats)])
    found = times_of(written(read_transcript(work / "long/long.json")))
    speed = {"times_real_time": round(repeats * seconds / run["seconds"])}
    report(f"{repeats * seconds / 3600:.2f} hours", run | speed | error_of(found, truth))


def spoiled(words, unread, rng):
    """5% of the words deleted, replaced or given one before them, and the unread sentences put in.

    Returns the new words; which true word each is, or None; and each change's kind and place.
    """
    text, sources, changes = [], [], []
    changed = set(rng.sample(range(len(words)), round(0.05 * len(words))))
    additions = dict(zip(rng.sample(range(len(words)), len(unread)), unread, strict=True))
    for index, word in enumerate(words):
        kind = rng.choice(["deleted", "inserted", "replaced"]) if index in changed else None
        extra = [("unread", w) for w in additions.get(index, [])]
        if kind in ("inserted", "replaced"):
            extra.append((kind, rng.choice([other for other in words if other != word])))
        for name, other in extra:
            changes.append((name, len(text)))
            text.append(other)
            sources.append(None)
        if kind == "deleted":
            changes.append((kind, len(text)))
        elif kind != "replaced":
            text.append(word)
            sources.append(index)
    return text, sources, changes


def imperfect(data, speakers="*", seeds=range(5), model="english"):
    joined, model = Joined(data, speakers), sonorant.load_model(model)
    others = sorted((data / "read-english/test").rglob("*.lab"))
    chat = np.concatenate([decode(p.with_suffix(".opus")) for p in others[:15]])[: 60 * RATE]
    samples = np.concatenate([chat * joined.samples.std() / chat.std(), joined.samples])
    (clean,) = sonorant.align(joined.samples, " ".join(joined.words), rate=RATE, model=model)
    expected = times_of(written(clean)) + len(chat) / RATE
    flagged, near, wrongly = {}, [], []
    for seed in seeds:
        rng = random.Random(seed)
        unread = [p.read_text().lower().split() for p in rng.sample(others[15:], 5)]
        text, sources, changes = spoiled(joined.words, unread, rng)
        (result,) = sonorant.align(samples, " ".join(text), rate=RATE, model=model)
        words, count, gaps = written(result), 0, set()
        for word in result.words:
            gaps |= {count} if word.status == Status.UNTRANSCRIBED else set()
            count += word.status != Status.UNTRANSCRIBED
        # Only a status counts as a flag for a change; a low confidence also counts against us.
        for kind, place in changes:
            hit = place in gaps if kind == "deleted" else words[place].status == Status.NOT_SPOKEN
            flagged.setdefault(kind, []).append(hit)
        good = [(w, source) for w, source in zip(words, sources, strict=True) if source is not None]
        moved = np.abs(times_of([w for w, _ in good]) - expected[[source for _, source in good]])
        near += list((moved <= 0.05).ravel())
        wrongly += [(word.status == Status.NOT_SPOKEN, word.confidence < 0.5) for word, _ in good]
    single = [hit for kind, hits in flagged.items() if kind != "unread" for hit in hits]
    shares = flagged | {"single changes flagged": single, "boundaries within 50 ms": near}
    shares["good words not spoken"], shares["good words under 0.5"] = np.transpose(wrongly)
    report("imperfect text, %", {k: round(100 * np.mean(v), 1) for k, v in shares.items()})


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:3])
    jobs = sys.argv[3:] or ["imperfect", "hours"]
    if "imperfect" in jobs:
        imperfect(data)
    if "hours" in jobs:
        hours(data, work)
