"""Which recordings the benchmarks develop on, and how they find them."""

import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

TIMIT_DEVELOPMENT = "faem0", "mcpm0", "falr0", "madc0"
_FIRST_DEVELOPMENT_TAKE = 15  # of the digits
_DUTCH_LINE = re.compile(r'dialogId\("([^"]+)",\s*"([^"]*)".*?dialogStr\(\s*"(.*?)"\s*\)', re.S)


def by_speaker(recordings: list) -> dict[str, list]:
    speakers = {}
    for recording in recordings:
        speakers.setdefault(recording.speaker, []).append(recording)
    return speakers


def hold_out_speakers(recordings: list) -> tuple[list, list]:
    """The recordings to train on, and those of every fifth speaker."""
    speakers = sorted(by_speaker(recordings))[4::5]
    held = [r for r in recordings if r.speaker in speakers]
    return [r for r in recordings if r.speaker not in speakers], held


def first_seconds(recordings: list, most: float = math.inf) -> list:
    """Each speaker's recordings, up to the one that takes them past `most` seconds."""
    chosen = []
    for own in by_speaker(recordings).values():
        seconds = 0.0
        for recording in own:
            if seconds <= most:
                chosen.append(recording)
                seconds += recording.audio.duration()
    return chosen


def take(name: PurePath) -> int:
    """Of a recording of a digit."""
    return int(name.stem.rpartition("_")[2])


def is_development_take(name: PurePath) -> bool:
    return take(name) >= _FIRST_DEVELOPMENT_TAKE


def hold_out_takes(recordings: list) -> tuple[list, list]:
    """The digits to train on, and each speaker's last takes."""
    held = [r for r in recordings if is_development_take(r.name)]
    return [r for r in recordings if not is_development_take(r.name)], held


def dutch_lines(game: Path) -> Iterator[tuple[Path, str, str]]:
    """The sound, voice and text of each line in Debian's fillets-ng-data and fillets-ng-data-nl."""
    for script in sorted(game.glob("script/*/dialogs_nl.lua")):
        for name, voice, text in _DUTCH_LINE.findall(script.read_text("utf-8")):
            if (sound := game / f"sound/{script.parent.name}/nl/{name}.ogg").exists():
                yield sound, voice, text.replace("\\", "")
