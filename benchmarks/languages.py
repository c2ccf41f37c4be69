"""Train and align Dutch and Russian from raw text: languages.py UNPACKED WORK

UNPACKED holds Debian's fillets-ng-data, fillets-ng-data-nl and festvox-ru, after `dpkg -x`.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from measure import SONORANT, report, timed
from splits import (
    dutch_lines,
)

from sonorant.formats.registry import read_transcript


def add(audio, text, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not (link := path.with_name(path.name + audio.suffix)).exists():
        link.symlink_to(audio.resolve())
    path.with_name(f"{path.name}.txt").write_text(text, encoding="utf-8")


def dutch(unpacked, corpus):
    for audio, voice, text in dutch_lines(unpacked / "usr/share/games/fillets-ng"):
        add(audio, text, corpus / (voice or "other") / f"{audio.parts[-3]}-{audio.stem}")


def russian(unpacked, corpus):
    (listing,) = unpacked.rglob("txt.done.data")
    for name, text in re.findall(r'\(\s*(\S+)\s+"(.*)"\s*\)', listing.read_text("utf-8")):
        add(listing.parent.parent / f"wav/{name}.wav", text, corpus / "reader" / name)


if __name__ == "__main__":
    unpacked, work = map(Path, sys.argv[1:])
    for language, prepare in (("nl", dutch), ("ru", russian)):
        corpus, output = work / language, work / f"{language}-aligned"
        prepare(unpacked, corpus)
        options = ["--language", language, "-o", output, "-f", "textgrid,json", "--redo"]
        run = timed([*SONORANT, "align", corpus, *options])
        results = [read_transcript(path) for path in output.rglob("*.json")]
        counts = {
            "files": len(list(corpus.rglob("*.txt"))),
            "written": len(results),
            "doubtful": sum(bool(result.doubts) for result in results),
        }
        statuses = Counter(word.status for result in results for word in result.words)
        report(language, run | counts | statuses)
