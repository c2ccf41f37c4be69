"""Small files under the names that the manual uses, made from the synthesised example corpus."""

import lzma
import shutil

import numpy as np
import toy
from htk_files import mlf
from manual import ROOT
from media import encode

import sonorant

RATE = 16000
EXAMPLES = ROOT / "examples/corpus"
KETTLE, GARDEN = EXAMPLES / "ben/kettle.opus", EXAMPLES / "anna/garden.opus"
SAID = "Please put the kettle on while I look for my glasses."
TREE = "( (S (NP (PRP She)) (VP (VBD planted) (NP (NNS beans))) (. .)))\n"
SOUNDS = {
    "pcm_s16le": "talk.wav reading.wav question.wav class/one.wav recordings/one.wav",
    "aac": "talk.mp4 interview.m4a phone.m4a",
    "libmp3lame": "talk.mp3",
}


def furnish(folder):
    for name in ("examples/corpus", "corpus", "studio", "telephone"):
        shutil.copytree(EXAMPLES, folder / name)
    toy.write_corpus(folder / "lithuanian", speakers=range(2), sentences=8)
    for path in folder.glob("lithuanian/*/*.lab"):
        path.write_text(path.read_text().replace("sh", "š"), encoding="utf-8")
    _sounds(folder)
    _texts(folder)
    _htk_corpus(folder)
    aligned = sonorant.align(EXAMPLES, output=folder / "corrected")
    entries = {
        f"{word.text.strip('.,').lower()} {' '.join(phone.label for phone in word.phones)}\n"
        for transcript in aligned
        for word in transcript.words
        if word.text[0].isalpha()
    }
    (folder / "words.dict").write_text("".join(sorted(entries)))
    sonorant.train(EXAMPLES, folder / "my.model", dictionary=folder / "words.dict", start="flat")
    shutil.copy(folder / "my.model", folder / "old.model")
    sonorant.lm_train(folder / "books.txt", folder / "news.arpa")


def variables():
    """What the Python examples take as given."""
    samples = sonorant.Audio(KETTLE).read(RATE)
    return {
        "sonorant": sonorant,
        "samples": samples,
        "microphone": np.array_split(sonorant.Audio(KETTLE).read(48000), 10),
        "frame": samples[4000:4320],
        "first": np.arange(30.0),
        "second": np.arange(40.0),
    }


def _sounds(folder):
    ben, anna = (sonorant.Audio(path).read(RATE) for path in (KETTLE, GARDEN))
    rng = np.random.default_rng(0)

    def noisy(samples):
        return samples + rng.normal(0, 0.002, samples.shape)

    for codec, names in SOUNDS.items():
        for name in names.split():
            encode(folder / name, ben, codec=codec)
    encode(folder / "clean/one.wav", np.r_[anna, ben])
    encode(folder / "noisy/one.wav", noisy(np.r_[anna, ben]))
    encode(folder / "noises/cafe.wav", noisy(np.zeros(3 * RATE)))
    for take in range(3):
        encode(folder / f"commands/me/{take}.wav", noisy(ben[: 3 * RATE // 2]))
        (folder / f"commands/me/{take}.txt").write_text("please put the kettle on")

    turns = np.column_stack([np.r_[anna, 0 * ben], np.r_[0 * anna, ben]])
    close = noisy(turns + 0.05 * np.roll(turns[:, ::-1], 40, axis=0))
    encode(folder / "tracks.wav", close)
    for name, track in zip(("anna.wav", "ben.wav"), close.T, strict=True):
        encode(folder / name, track)
        encode(folder / "tracks" / name, track)
    table = turns.mean(axis=1)
    encode(folder / "table.wav", noisy(table))
    encode(folder / "array.wav", noisy(np.column_stack([table, np.roll(table, 3)])))


def _htk_corpus(folder):
    labels = sorted(folder.glob("corpus/*/*.lab"))
    (folder / "train.scp").write_text("\n".join(str(p.with_suffix(".opus")) for p in labels))
    (folder / "words.mlf").write_text(mlf({f"*/{p.name}": p.read_text().split() for p in labels}))


def _texts(folder):
    sentences = [path.read_text() for path in sorted(EXAMPLES.glob("*/*.lab"))]
    texts = {
        "talk.txt story.txt": SAID,
        "talk.srt": f"1\n00:00:00,000 --> 00:00:03,500\n{SAID}\n",
        "books.txt books.txt.xz": "".join(sentences) * 5,
        "notes.txt meetings.txt held-out.txt test.txt": "".join(sentences[:3]) * 4,
        "treebank.mrg.xz": TREE * 10,
        "rooms.gram": "#JSGF V1.0;\ngrammar rooms;\npublic <room> = the kitchen | the hall;\n",
        "accents.csv": "speaker,group\nanna,north\nben,south\n",
        "truth.rttm": "SPEAKER anna 1 0.0 4.0 <NA> <NA> anna <NA> <NA>\n",
        "truth.stm": "anna 1 anna 0.0 4.0 she planted beans\n",
    }
    for names, text in texts.items():
        for name in names.split():
            with (lzma.open if name.endswith(".xz") else open)(folder / name, "wt") as file:
                file.write(text)
