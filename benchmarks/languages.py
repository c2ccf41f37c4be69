"""Train and align Dutch and Russian from raw text: languages.py UNPACKED WORK

UNPACKED holds Debian's fillets-ng-data, fillets-ng-data-nl and festvox-ru, after `dpkg -x`.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from measure import SONORANT, report, timed

from sonorant.formats.registry import read_transcript


def add(audio, text, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not (link := path.with_name(path.name + audio.suffix)).exists():
        link.symlink_to(audio.resolve())
    path.with_name(f"{path.name}.txt").write_text(text, encoding="utf-8")


def dutch(unpacked, corpus):
    game = unpacked / "usr/share/games/fillets-ng"
    line = re.compile(r'dialogId\("([^"]+)",\s*"([^"]*)".*?dialogStr\(\s*"(.*?)"\s*\)', re.DOTALL)
    for script in game.glob("script/*/dialogs_nl.lua"):
        level = script.parent.name
        for name, voice, text in line.findall(script.read_text("utf-8")):
            if (audio := game / f"sound/{level}/nl/{name}.ogg").exists():
                add(audio, text.replace("\\", ""), corpus / (voice or "other") / f"{level}-{name}")


def russian(unpacked, corpus):
    (listing,) = unpacked.rglob("txt.done.data")
    for name, text in re.findall(r'\(\s*(\S+)\s+"(.*)"\s*\)', listing.read_text("utf-8")):
        add(listing.parent.parent / f"wav/{name}.wav", text, corpus / "reader" / name)


if __name__ == "__main__":
    unpacked, work = map(Path, sys.argv[1:])
    for language, prepare in (("nl", dutch), ("ru", russian)):
        corpus, output = work / language, work / f"{language}-aligned"
        prepare(unpacked, corpus)
        options = ["--language", language, "-o", output, "-f", "textgrid,json"]
        run = timed([*SONORANT, "align", corpus, *options])
        results = [read_transcript(path) for path in output.rglob("*.json")]
        counts = {
            "files": len(list(corpus.rglob("*.txt"))),
            "written": len(results),
            "doubtful": sum(bool(result.doubts) for result in results),
        }
        statuses = Counter(word.status for result in results for word in result.words)
        report(language, run | counts | statuses)
