"""Every reader on damaged files, and on files that are padded to make it slow.

python benchmarks/readers.py [--rounds 5000] [NAME...]
"""

import argparse
import logging
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from sonorant.errors import SonorantError

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fuzzing import READERS, TOKEN, damaged

PADDING = [
    *" \t\n1a(<[{\"'&.,:;-/\\*#",
    "a ",
    "1 ",
    "1:",
    "a\t",
    " \n",
    "(A ",
    "<v ",
    "{ a ",
    "a: ",
]
PLACES = 5  # in a file, for each kind of padding
SMALL, GROWTH = 40_000, 4  # bytes of padding, and how many times more the larger file has
NOTICEABLE = 0.04  # seconds


def attempt(read, path, data):
    """The seconds that it takes, and whether the file is read."""
    path.write_bytes(data)
    start = time.process_time()
    with suppress(SonorantError):
        read(path)
        return time.process_time() - start, True
    return time.process_time() - start, False


def worst_growth(read, path, valid, rng):
    """How many times longer four times the padding takes, and where. Each line is padding too."""
    tokens, lines = TOKEN.findall(valid), valid.splitlines(True)
    cases = [(lines, at, line) for at, line in enumerate(lines[:40])]
    for padding in PADDING:
        places = {0, *(rng.randrange(len(tokens) + 1) for _ in range(PLACES - 1))}
        cases += [(tokens, at, padding.encode()) for at in places]
    worst = 0.0, ""
    for parts, at, unit in cases:
        small, large = (
            b"".join([*parts[:at], unit * (size // len(unit)), *parts[at:]])
            for size in (SMALL, GROWTH * SMALL)
        )
        if (short := attempt(read, path, small)[0]) > NOTICEABLE:
            growth = attempt(read, path, large)[0] / short
            worst = max(worst, (growth, f"{unit[:20]} after {b''.join(parts[:at])[-20:]}"))
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(READERS))
    parser.add_argument("--rounds", type=int, default=5000)
    options = parser.parse_args()
    logging.disable()
    print("| File | Damaged | Read | Refused | Worst growth | With |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names:
            (valid, read), path, rng = READERS[name], Path(folder, name), random.Random(name)
            attempt(read, path, valid)
            count = sum(attempt(read, path, damaged(valid, rng))[1] for _ in range(options.rounds))
            growth, case = worst_growth(read, path, valid, rng)
            counts = f"{options.rounds} | {count} | {options.rounds - count}"
            print(
                f"| {name} | {counts} | {f'{growth:.1f}' if case else '-'} | {case} |", flush=True
            )


if __name__ == "__main__":
    main()
