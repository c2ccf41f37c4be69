"""Voice conversion: how near the result comes to its target, by Praat, and what it costs in words.

    python benchmarks/revoice.py SPEAKERS WORK [--files 2] [--model MODEL --lm ARPA] [--pretrained]

SPEAKERS is a corpus, such as DATA/read-english/test. The first files of each speaker are made to
sound like the last five of the next. Needs praat-parselmouth.
"""

import argparse
import shutil
import time
from pathlib import Path

import numpy as np
import parselmouth
from measure import RATE, decode, report, write_wav

import sonorant
from sonorant.tasks.phone_table import rows_by, vowel_names


def copied(labels, folder, *, texts=True):
    for label in labels:
        audio = next(p for p in map(label.with_suffix, (".wav", ".opus", ".flac")) if p.exists())
        write_wav(folder / f"{label.stem}.wav", decode(audio))
        if texts:
            shutil.copy(label, folder)


def pitches(path):
    files = sorted(path.glob("*.wav")) if path.is_dir() else [path]
    tracks = [parselmouth.Sound(str(file)).to_pitch().selected_array["frequency"] for file in files]
    return [track[track > 0] for track in tracks]


def spread(tracks):
    tones = np.concatenate([12 * np.log2(track / np.median(track)) for track in tracks])
    return np.ptp(np.percentile(tones, [10, 90]))


def portraits(folder):
    """Each speaker's log formants by vowel, and their log mean duration of a phone."""
    table, found = sonorant.measure(folder, jobs=1), {}
    formants = np.log(np.column_stack([table[f"f{n}_50"] for n in (1, 2, 3)]))
    for speaker, rows in rows_by(table["speaker"]).items():
        known = rows[~np.isnan(formants[rows]).any(axis=1)]
        kinds = rows_by(vowel_names(table["phone"][known])).items()
        vowels = {v: np.median(formants[known[own]], 0) for v, own in kinds if len(own) >= 3}
        found[speaker] = vowels, np.log(table["duration"][rows].mean())
    return found


def distances(folder, targets, wanted):
    errors, ranges, formants, paces = [], [], [], []
    for speaker, (vowels, pace) in portraits(folder).items():
        goal, own = pitches(targets / speaker), pitches(folder / speaker)
        errors += [abs(np.median(track) / np.median(np.concatenate(goal)) - 1) for track in own]
        ranges.append(abs(spread(own) - spread(goal)))
        theirs, their_pace = wanted[speaker]
        formants += [np.abs(vowels[v] - theirs[v]) for v in vowels.keys() & theirs.keys()]
        paces.append(abs(pace - their_pace))
    return {
        "median pitch %: mean, worst": np.round(
            100 * np.r_[np.mean(errors), max(errors)], 1
        ).tolist(),
        "files within 3%": f"{sum(error <= 0.03 for error in errors)} of {len(errors)}",
        "range, semitones": round(np.mean(ranges), 1),
        "F1 to F3 %": np.round(100 * np.mean(formants, axis=0), 1).tolist(),
        "pace %": round(100 * np.mean(paces), 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speakers", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--files", type=int, default=2)
    parser.add_argument("--every", type=int, default=1, help="take every nth speaker")
    parser.add_argument("--model")
    parser.add_argument("--lm")
    parser.add_argument("--pretrained", action="store_true")
    given = parser.parse_args()
    work, folders = given.work, sorted(given.speakers.iterdir())[given.every - 1 :: given.every]
    for folder, following in zip(folders, folders[1:] + folders[:1], strict=True):
        labels = sorted(folder.glob("*.lab"))[: given.files]
        copied(labels, work / "original" / folder.name)
        copied(labels, work / "bare" / folder.name, texts=False)
        copied(sorted(following.glob("*.lab"))[-5:], work / "targets" / folder.name)
    seconds = sum(len(decode(path)) for path in work.glob("bare/*/*.wav")) / RATE
    for name, source in {"globally": "bare", "by phone": "original"}.items():
        start = time.process_time()
        for speaker in (folder.name for folder in folders):
            like, output = work / "targets" / speaker, work / name / speaker
            assert not sonorant.revoice(
                work / source / speaker, like, output=output, redo=True, jobs=1
            ).failures
            for label in (work / "original" / speaker).glob("*.lab"):
                shutil.copy(label, output)
        report(f"{name}, times real time", round(seconds / (time.process_time() - start)))

    recognisers = {"pretrained": sonorant.load_recogniser()} if given.pretrained else {}
    if given.model:
        recognisers["hmm"] = sonorant.compile_recogniser(given.model, lm=given.lm)
    wanted = portraits(work / "targets")
    for name in ("original", "globally", "by phone"):
        report(name, distances(work / name, work / "targets", wanted))
        for kind, recogniser in recognisers.items():
            heard = work / "heard" / kind / name
            sonorant.transcribe(work / name, output=heard, model=recogniser, jobs=1)
            score = sonorant.score_wer(work / "original", heard)
            report(f"{name}, {kind}", {"wer": round(score.wer, 1), "words": score.words})


if __name__ == "__main__":
    main()
