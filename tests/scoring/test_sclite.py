"""Every utterance's alignment, not only the total, must be the one that NIST sclite finds."""

import random
import re
import shutil
import subprocess

import pytest

from sonorant import score_wer

pytestmark = pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST SCTK")


def sclite(reference, hypothesis):
    """Each utterance's edits as a string of C, S, D and I."""
    files = []
    for flag, path in (("-r", reference), ("-h", hypothesis)):
        files += [flag, path, path.suffix[1:] if path.suffix in (".stm", ".ctm") else "trn"]
    command = [
        "sctk",
        "sclite",
        *files,
        "-i",
        "spu_id",
        "-D",
        "-e",
        "utf-8",
        "-o",
        "sgml",
        "stdout",
    ]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    paths = re.findall(r"<PATH [^\n]*sequence=\"(\d+)\"[^\n]*\n(.*?)</PATH>", output, re.S)
    paths.sort(key=lambda path: int(path[0]))
    return ["".join(re.findall(r"(?:^|:)([CSDI]),", edits)) for _, edits in paths]


def assert_agrees(reference, hypothesis):
    alignments = score_wer(reference, hypothesis).alignments
    ours = ["".join(edit.kind[0].upper() for edit in a.edits) for a in alignments]
    assert ours == sclite(reference, hypothesis)


def sentence(rng, length, markup, depth=0):
    def token():
        if rng.random() >= markup:
            return rng.choice("abcD")
        if depth == 2 or rng.random() < 0.3:
            return f"({rng.choice('abcd')})"
        choices = [sentence(rng, 3, markup, depth + 1) or "@" for _ in range(rng.randint(2, 3))]
        return "{ " + " / ".join(choices) + " }"

    return " ".join(token() for _ in range(rng.randint(0, length)))


@pytest.mark.parametrize(
    ("count", "length", "markup"),
    [
        (500, 12, (0, 0)),
        (10, 500, (0, 0)),
        (500, 8, (0.3, 0)),
        (500, 6, (0.2, 0.2)),
        (10, 200, (0.2, 0.1)),
    ],
)
def test_random_trn(tmp_path, count, length, markup):
    rng = random.Random(1)
    paths = tmp_path / "ref.trn", tmp_path / "hyp.trn"
    for path, rate in zip(paths, markup, strict=True):
        path.write_text("".join(f"{sentence(rng, length, rate)} (s-{n})\n" for n in range(count)))
    assert_agrees(*paths)


def test_random_stm_against_ctm(tmp_path):
    rng = random.Random(2)
    stm, ctm = [], []
    for source in ("one A", "one B", "two A"):
        for start in (n / 10 for n in range(2, 200, 4)):
            text = sentence(rng, 6, 0.1) if rng.random() < 0.9 else "IGNORE_TIME_SEGMENT_IN_SCORING"
            end = start + rng.randint(2, 4) / 10
            stm.append(f"{source} s{rng.randint(1, 3)} {start} {end:.1f} {text}\n")
        starts = sorted(rng.sample(range(840), 200))
        ctm += [
            f"{source} {n / 40} {rng.choice([0.05, 0.1, 0.2])} {rng.choice('abcd')}\n"
            for n in starts
        ]
    (tmp_path / "ref.stm").write_text("".join(stm))
    (tmp_path / "hyp.ctm").write_text("".join(ctm))
    assert_agrees(tmp_path / "ref.stm", tmp_path / "hyp.ctm")


@pytest.mark.parametrize(
    "names",
    [
        ("tests.ref", "tests.hyp"),
        ("lvc_ref.stm", "lvc_hypc.ctm"),
        ("test.cantonese.stm", "test.cantonese.ctm"),
    ],
)
def test_nists_own_cases(data, names):
    assert_agrees(*(data / "formats/sctk" / name for name in names))
