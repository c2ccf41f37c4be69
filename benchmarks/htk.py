"""HTK's models, features and corpora in Sonorant.

    python benchmarks/htk.py DATA WORK [boundaries] [an4] [export] [--p2fa FOLDER]

FOLDER holds the Penn Phonetics Lab Forced Aligner's `hmmdefs`, `macros` and `config`.
"""

import argparse
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from time import process_time

from measure import report, wav_copy

import sonorant
from sonorant.corpus.layouts import read_transcripts
from sonorant.lexicon.dictionary import read_dictionary

HELD_OUT = "fapb0", "fbcg1", "madd0", "mbgt0"
CONFIG = """TARGETKIND = MFCC_0_D_A
TARGETRATE = 100000
WINDOWSIZE = 250000
NUMCHANS = 26
SAVECOMPRESSED = T
"""


def boundaries(data: Path, work: Path, p2fa: Path | None) -> None:
    folder, corpus = data / "formats/prosodylab", wav_copy(data / "timit/corpus", work / "timit")
    models = {"prosodylab": sonorant.htk_import(folder, config=folder / "config.yaml")}
    if p2fa:
        models["p2fa"] = sonorant.htk_import(p2fa, config=p2fa / "config")
    models |= {f"{name}, frames only": replace(m, refiner=None) for name, m in models.items()}
    held_out = work / "held-out"
    for speaker in HELD_OUT:
        shutil.copytree(data / "timit/reference" / speaker, held_out / speaker, dirs_exist_ok=True)
    for name, model in {**models, "bundled": "english"}.items():
        results = sonorant.align(corpus, model=model, output=work / name, jobs=1)
        report(name, {"failed": len(results.failures)})
        for part, reference in (("all", data / "timit/reference"), ("other four", held_out)):
            scores = sonorant.score_boundaries(reference, work / name)
            report(part, {"words": asdict(scores.words), "phones": asdict(scores.phones)})
        if isinstance(model, sonorant.Model) and model.refiner:
            test = wav_copy(data / "an4/test", work / "test")
            report("an4", word_errors(data, test, model, work / "heard" / name))


def write_mlf(corpus: Path, path: Path, dictionary: Path | None = None) -> Path:
    """Of words; or with a dictionary, of their first pronunciations' phones."""
    entries, lines = dictionary and read_dictionary(dictionary), ["#!MLF!#"]
    for name, transcript in read_transcripts(corpus)[0].items():
        labels = transcript.text.split()
        if entries:
            labels = ["sil", *(p for w in labels for p in entries[w.lower()][0].phones), "sil"]
        lines += [f'"*/{Path(name).name}.lab"', *labels, "."]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def write_script(path: Path, files: list[Path]) -> Path:
    path.write_text("".join(f"{file.absolute()}\n" for file in files), encoding="utf-8")
    return path


def word_errors(data: Path, source: Path, model: sonorant.Model, output: Path) -> float:
    sonorant.transcribe(source, model=model, lm=data / "an4/an4.lm", output=output, jobs=1)
    return round(sonorant.score_wer(data / "an4/test", output).wer, 1)


def an4(data: Path, work: Path) -> None:
    train, test = (wav_copy(data / "an4" / part, work / part) for part in ("train", "test"))
    words, config = data / "an4/an4.dic", work / "config"
    config.write_text(CONFIG, encoding="utf-8")
    began = process_time()
    files = sonorant.htk_features(
        train, output=work / "train-mfc", config=config, redo=True, jobs=1
    )
    report("features", {"cpu_seconds": round(process_time() - began, 1)})
    sonorant.htk_features(test, output=work / "test-mfc", config=config, jobs=1)
    sounds = write_script(work / "audio.scp", sorted(train.rglob("*.wav")))
    features = write_script(work / "features.scp", files)
    labels, phones = write_mlf(train, work / "words.mlf"), write_mlf(train, work / "ph.mlf", words)
    for name, corpus in {
        "audio, words": [sounds, labels],
        "features, words": [features, labels],
        "features, phones": [features, phones],
    }.items():
        chosen = f"htk:config={config}" if features in corpus else None
        model = sonorant.train(corpus, dictionary=words, features=chosen, jobs=1)
        report(f"{name}; on audio", word_errors(data, test, model, work / name / "audio"))
        if chosen:
            found = word_errors(data, work / "test-mfc", model, work / name / "features")
            report(f"{name}; on features", found)


def export(data: Path, work: Path) -> None:
    train, test = (wav_copy(data / "an4" / part, work / part) for part in ("train", "test"))
    if not (path := work / "an4.model").exists():
        sonorant.train(train, path, dictionary=data / "an4/an4.dic", jobs=1)
    model = sonorant.load_model(path)
    files = sonorant.htk_export(model, work / "exported")
    sonorant.htk_features(test, output=work / "test-fea", model=model, jobs=1)
    back = sonorant.htk_import(work / "exported", dictionary=files["dict"])
    report("as trained", word_errors(data, test, model, work / "trained"))
    report("exported and imported", word_errors(data, work / "test-fea", back, work / "back"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=["boundaries", "an4", "export"])
    parser.add_argument("--p2fa", type=Path)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    if "boundaries" in given.parts:
        boundaries(given.data, given.work, given.p2fa)
    for part in (an4, export):
        if part.__name__ in given.parts:
            part(given.data, given.work)
