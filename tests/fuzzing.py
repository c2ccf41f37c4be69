"""Seeded damage to valid files, and a valid file for each reader."""

import copy
import io
import json
import re
import struct
import wave

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.kaldi import read_kaldi
from sonorant.formats.registry import EXTENSIONS, read_recordings, render
from sonorant.formats.rttm import parse_rttm, parse_uem
from sonorant.lexicon.class_files import read_classes
from sonorant.lexicon.dictionary import read_dictionary
from sonorant.lexicon.rules import read_rules
from sonorant.lm.conllu import parse_conllu
from sonorant.lm.grammar import read_grammar
from sonorant.lm.syntax.treebank import looks_like_trees, read_treebank
from sonorant.lm.text import Text
from sonorant.ngram.arpa import read_arpa
from sonorant.scoring.nist import ctm_segments, stm_segments, trn_segments
from sonorant.tasks.comparison.plan_file import read_plan
from sonorant.tasks.score_inputs import parse_file
from sonorant.transcript import Mark, Phone, Tier, Transcript, Utterance, Word

ODDITIES = [
    *["nan", "inf", "-inf", "-1", "0", "-0", "1e999", "1e-999", "1e308", "4294967296", "²", "٣"],
    *["1_0", "0x1f", "1,2,3", "1:2:3:4", "null", "[]", "{}"],
    *"\"'\\()[]{}<>|;#=*/&,.:-@%\0\t\n\x0b\x1c\x85\u2028\ufeff",
    *["", "\n\n", "-->", "&#" + "1" * 5000 + ";", "9" * 5000, "\\ud800", "\\u0000", "../x"],
    *["(" * 2000, "[" * 2000, "<a>" * 2000],
]
TOKEN = re.compile(rb"[\w.-]+|.", re.DOTALL)


def damaged(data, random):
    """With one to three changes, of bytes, tokens or lines."""
    for _ in range(random.randint(1, 3)):
        parts = random.choice([TOKEN.findall, TOKEN.findall, lambda d: d.splitlines(True)])(data)
        at, other = (random.randrange(len(parts) + 1) for _ in range(2))
        oddity = random.choice(ODDITIES).encode()
        match random.randrange(8):
            case 0:
                del parts[at:]
            case 1:
                del parts[at : at + 1]
            case 2:
                parts[at:at] = parts[other : other + 1]
            case 3:
                parts[at : at + 1] = parts[other : other + 1]
            case 4:
                parts.insert(at, oddity)
            case 5:
                parts[at : at + 1] = [random.randbytes(len(b"".join(parts[at : at + 1])))]
            case 6:
                numbers = [n for n, part in enumerate(parts) if part[:1].isdigit()]
                parts[random.choice(numbers) if numbers else slice(0)] = oddity if numbers else []
            case _:
                parts[at : at + 1] = [oddity]
        data = b"".join(parts)
    return data


def damaged_state(state, random):
    """A copy of nested JSON values and arrays, in which one value is wrong."""
    if isinstance(state, dict | list) and state and random.random() < 0.97:
        key = random.choice(list(state) if isinstance(state, dict) else range(len(state)))
        changed = copy.copy(state)
        changed[key] = damaged_state(state[key], random)
        return changed
    if not (isinstance(state, np.ndarray) and state.size):
        return random.choice([0, -1, 10**9, 1e300, float("nan"), "x", None, [], [1], {}])
    if state.dtype.kind == "f":
        extremes = [np.nan, np.inf, np.finfo(state.dtype).max, -1]
    else:
        extremes = [0, 1] if state.dtype == bool else [np.iinfo(state.dtype).max, state.max()]
    changed = state.copy()
    changed.flat[random.choice([slice(None), random.randrange(state.size)])] = random.choice(
        extremes
    )
    reshaped = state[:-1], state[..., :-1], state[..., None], state[::-1], state.astype("U1")
    return random.choice([changed, random.choice(reshaped)])


def _word(text, start):
    phones = Phone("a", start, start + 0.25, 0.5), Phone("ʃ", start + 0.25, start + 0.5, 0.5)
    return Word(text, start, start + 0.5, 0.75, phones=phones)


TALK = Transcript(
    (
        Utterance("Café open", 0.5, 1.5, "Ann", 0, (_word("Café", 0.5), _word("open", 1.0))),
        Utterance("yes", 3.0, 3.5, "Bob", 1, (_word("yes", 3.0),)),
    ),
    4.0,
    tiers=(Tier("pins", (Mark("a", 1.0, 1.0),), points=True),),
)


def binary_textgrid(label):
    def string(text):
        return struct.pack(">HH", 0xFFFF, len(text)) + text.encode("utf-16-be")

    tier = b"\x0cIntervalTier\0\3Ann" + struct.pack(">ddidd", 0, 3, 1, 1.5, 2) + string(label)
    return b"ooBinaryFile\x08TextGrid" + struct.pack(">dd?i", 0, 3, True, 1) + tier


def _wav():
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((2, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(range(32)))
    return file.getvalue()


def use(result):
    """Whatever transcripts are read must be fit to write."""
    for transcript in result.values() if isinstance(result, dict) else ():
        if isinstance(transcript, Transcript):
            for item in (*transcript.utterances, *transcript.words):
                assert -np.inf < item.start <= item.end and item.start < np.inf
            for format in ("json", "textgrid", "csv", "stm", "srt"):
                render(transcript, format, name="a").encode()


def _kaldi(path):
    for name, text in _KALDI.items():
        if name != path.name:
            path.with_name(name).write_text(text)
    corpus = read_kaldi(path.parent, transcribed=True)
    for recording in corpus.recordings:
        assert len(recording.name.parts) == 1 and recording.name.name != ".."
        assert all((u.channel or 0) >= 0 for u in recording.transcript.utterances)
        recording.audio.info()


def _audio(path):
    assert np.isfinite(Audio(path).read()).all()


def _arpa(path):
    assert not np.isnan(read_arpa(path).log_probabilities([["a", "b", "c"]])).any()


def _parsing(parse):
    return lambda path: parse_file(parse, path)


def _with_path(parse):
    return lambda path: parse_file(lambda text: parse(text, path), path)


_KALDI = {"wav.scp": "r a.wav\n", "text": "u yes\nv no\n", "segments": "u r 0 1.5\nv r 2 -1 1\n"}
_WORDS = [{"word": " Hi", "start": 0.5, "end": 1, "probability": 0.9}]
_SEGMENTS = [{"start": 0.5, "end": 1, "text": " Hi", "speaker": "A", "words": _WORDS}]
_SPHERE = "NIST_1A\n 128\nsample_count -i 4\nsample_n_bytes -i 2\nchannel_count -i 1\n"
_SPHERE += "sample_rate -i 8000\nsample_coding -s3 pcm\nend_head\n"

# A file's name, its valid contents, and its reader.
READERS = {
    **{
        f"a{EXTENSIONS[format]}": (render(TALK, format, name="a"), read_recordings)
        for format in ("txt", "json", "srt", "vtt", "textgrid", "eaf", "ctm", "stm", "csv", "mlf")
    },
    "binary.TextGrid": (binary_textgrid("é"), read_recordings),
    "chronological.TextGrid": (
        '"Praat chronological TextGrid text file"\n0 2\n1\n"IntervalTier" "A" 0 2\n1 0 2\n"a"\n',
        read_recordings,
    ),
    "youtube.vtt": (
        "WEBVTT\n\nNOTE a\n\n00:01.000 --> 00:02.000\n \n<v A>a<00:01.500><c> b</c> &amp;\n\n"
        "id\n00:02.000 --> 00:03.000\na b &amp;\n- c\n",
        read_recordings,
    ),
    "a.sbv": (
        "0:00:01.000,0:00:02.000\nAnn: a\n\n0:00:03.000,0:00:04.000\nBob: b\n",
        read_recordings,
    ),
    "whisper.json": (json.dumps({"segments": _SEGMENTS}), read_recordings),
    "seglst.json": (
        '[{"session_id": "a", "start_time": "0", "end_time": 2, "speaker": "A", "words": "a"}]',
        read_recordings,
    ),
    "whisper.tsv": ('start\tend\ttext\n0\t900\t"Hi," she\n900\t1500\tsaid\n', read_recordings),
    "mfa.csv": ("Begin,Duration,Label,Type\n0,1.5,a,words\n0,1,b,phones\n", read_recordings),
    "a.lab": ("0 2000000 a -1.5 ab\n2000000 4000000 b -2.5\n", read_recordings),
    "hts.lab": ("0 500000 x^x-a+b=c@1[2]\n500000 900000 x^x-a+b=c@1[3]\n", read_recordings),
    "festival.lab": ("#\n0.25 100 pau\n0.5 100 a\n", read_recordings),
    "timit.txt": ("0 46797 She had it.\n", read_recordings),
    "audacity.txt": ("0.5\t1.5\ta b\n2.0\t3.0\tc\n", read_recordings),
    "a.rttm": (render(TALK, "rttm", name="a"), _parsing(parse_rttm)),
    "a.uem": ("a 1 0.5 10\n", _parsing(parse_uem)),
    "a.trn": ("a { b / c } (ann-1)\n(d) (bob-2)\n", _parsing(trn_segments)),
    "scored.stm": ("a A ann 0.5 1 <o,f0> a { b / @ }\n", _parsing(stm_segments)),
    "scored.ctm": (
        "a 1 * * <ALT_BEGIN>\na 1 0 1 a\na 1 * * <ALT>\na 1 0 1 b 0.5\na 1 * * <ALT_END>\n",
        _parsing(ctm_segments),
    ),
    **{name: (text, _kaldi) for name, text in _KALDI.items()},
    "a.wav": (_wav(), _audio),
    "a.sph": (_SPHERE.ljust(128).encode() + bytes(range(8)), _audio),
    "cmu.dict": (";;; a\nA  AH0\nA(2)  EY1\nB [b] B IY1 # c\n", read_dictionary),
    "mfa.dict": ("a\t0.9\t0.1\t1.0\t1.0\ta\nb\t1\t0.2\t1.0\t1.0\tb iː\n", read_dictionary),
    "a.rules": ("T -> 0 / N _ #\n{S Z} -> SH / _ [voiceless stop] ; a\n", read_rules),
    "a.classes": ("nasal: m n\nfront = i, e\n", read_classes),
    "a.gram": (
        '#JSGF V1.0 UTF-8 en;\ngrammar a;\npublic <a> = go <b>+ ["10 m"] {tag}; /* c */\n'
        "<b> = /2/ (left)* <b> | /1/ <NULL>;\n",
        read_grammar,
    ),
    "a.arpa": (
        "\\data\\\nngram 1=4\nngram 2=2\n\n\\1-grams:\n-99 <s> -0.3\n-0.5 </s>\n-0.6 a -2e-1\n"
        "-0.7 b\n\n\\2-grams:\n-0.2 <s> a\n-0.3 a b\n\n\\end\\\n",
        _arpa,
    ),
    "a.mrg": (
        "( (S (NP-SBJ (PRP It)) (VP (VBZ 's) (-NONE- *T*) (NP ($ $) (CD 5)))) )\n",
        _with_path(lambda text, path: (looks_like_trees(text), read_treebank(text, path))),
    ),
    "a.conllu": (
        "# a\n1-2\tdu\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n1\tde\tde\tADP\t_\t_\t0\troot\t_\t_\n"
        "2\tle\tle\tDET\t_\t_\t1\tdet\t_\t_\n",
        _with_path(parse_conllu),
    ),
    "prose.text": (
        "Dr. Lee's 3rd try cost $43,000.50 (10%) at 10:30, in the 1990s.\n[laughs] wor- A/B\n",
        _parsing(lambda text: Text.from_raw(text, language="en")),
    ),
    "plan.toml": (
        'corpus = ["~/a"]\nunits = ["phone", "word:a=b"]\nlm = "c"\nsnr = [5]\ngaussians = 100\n',
        read_plan,
    ),
}
READERS = {
    name: (valid if isinstance(valid, bytes) else valid.encode(), read)
    for name, (valid, read) in READERS.items()
}
