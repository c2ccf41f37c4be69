"""Time `train` and `align` on AN4 beside Montreal Forced Aligner, whole process, on WAV copies.

versus_mfa.py DATA WORK MFA_PREFIX [mfa-train] [train] [mfa-align] [align]
"""

import os
import re
import sys
from pathlib import Path

from measure import SONORANT, report, timed, wav_copy


def main(data: Path, work: Path, prefix: Path, jobs: list[str]) -> None:
    corpus = wav_copy(data / "an4/train", work / "wav/an4/train")
    # MFA wants its own extension, a tab after the word, and variants without "(2)".
    dictionary = work / "an4.dict"
    entries = (data / "an4/an4.dic").read_text()
    dictionary.write_text(re.sub(r"(?m)^([^\s(]+)(\(\d+\))?\s+", "\\1\t", entries))
    ours, theirs, aligned = work / "an4.model", work / "an4-mfa.zip", work / "an4-aligned"
    mfa_env = os.environ | {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "MFA_ROOT_DIR": str(work / "mfa-root"),
    }
    mfa, options = prefix / "bin/mfa", ["-j", os.cpu_count(), "--clean", "--overwrite"]
    commands = {
        "mfa-train": [mfa, "train", corpus, dictionary, theirs, *options],
        "train": [*SONORANT, "train", corpus, "--dictionary", dictionary, "-o", ours],
        "mfa-align": [mfa, "align", corpus, dictionary, theirs, work / "an4-mfa", *options],
        "align": [*SONORANT, "align", corpus, "--model", ours, "-o", aligned, "--redo"],
    }
    for job in jobs or commands:
        report(job, timed(commands[job], env=mfa_env if job.startswith("mfa") else None))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), sys.argv[4:])
