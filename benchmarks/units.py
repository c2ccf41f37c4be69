"""Word error of every kind of unit, on isolated words and on continuous speech.

    python benchmarks/units.py DATA WORK CMUDICT digits read-english dutch [--units A,B] [--develop]

read-english needs --lm, the trigram that recognition.py makes. dutch needs --dutch, the corpus that
languages.py makes, and espeak-ng; every tenth line of it is tested, with the model's own trigram.
--develop tests on development data instead.
"""

import argparse
from pathlib import Path

from measure import report, wav_copy
from splits import (
    is_development_take,
)

import sonorant

UNITS = "triphone,phone,word,syllable,context-syllable,mixed,triphone:parallel=2,letter"
FIGURES = "wer", "low", "high", "words", "p_first", "parameters", "speed", "failure"
DEVELOPMENT_STRIDE = 8  # of the recordings in read-english/more


def linked(audio: list[Path], folder: Path) -> Path:
    """A corpus of these recordings and their transcripts."""
    for path in audio:
        for source in filter(Path.exists, map(path.with_suffix, (path.suffix, ".lab", ".txt"))):
            if not (link := folder / path.parent.name / source.name).exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(source.resolve())
    return folder


def digits(given: argparse.Namespace, work: Path) -> dict:
    train, test = given.data / "digits/train", given.data / "digits/test"
    if given.develop:
        takes = sorted(train.rglob("*.flac"))
        train = linked([path for path in takes if not is_development_take(path)], work / "train")
        test = linked([path for path in takes if is_development_take(path)], work / "test")
    return {"corpus": train, "test": test, "dictionary": given.dictionary}


def read_english(given: argparse.Namespace, work: Path) -> dict:
    names = "read-english/train", "read-english/more" if given.develop else "read-english/test"
    train, test = (wav_copy(given.data / name, given.work / name) for name in names)
    if given.develop:
        test = linked(sorted(test.rglob("*.wav"))[::DEVELOPMENT_STRIDE], work / "test")
    return {"corpus": train, "test": test, "dictionary": given.dictionary, "lm": [str(given.lm)]}


def dutch(given: argparse.Namespace, work: Path) -> dict:
    audio = sorted(given.dutch.rglob("*.ogg"))
    train = linked([path for n, path in enumerate(audio) if n % 5], work / "train")
    test = linked(audio[5 * given.develop :: 10], work / "test")
    return {"corpus": train, "test": test, "language": "nl"}


SETS = {"digits": digits, "read-english": read_english, "dutch": dutch}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work", "dictionary", "--lm", "--dutch"):
        parser.add_argument(name, type=Path)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--units", default=UNITS)
    parser.add_argument("--develop", action="store_true")
    given = parser.parse_args()
    for name in given.sets:
        work = given.work / f"units-{name}{'-development' * given.develop}"
        options = SETS[name](given, work)
        for run in sonorant.compare(output=work / "runs", units=given.units, jobs=1, **options):
            figures = {key: getattr(run, key) for key in FIGURES if getattr(run, key) is not None}
            report(name, {"units": run.system["units"], **figures})
