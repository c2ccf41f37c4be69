"""Lattices in HTK's Standard Lattice Format, with words on links and natural logarithms."""

import re
from collections.abc import Sequence

from sonorant.search.lattice import Lattice

_NULL = "!NULL"


def render_slf(
    pieces: Sequence[tuple[float, Lattice]], vocabulary: Sequence[str], step: float, *, name: str
) -> str:
    """One lattice for a recording: those of its pieces in a row, each given with its start.

    `step` is the seconds in a frame.
    """
    times, links = [0.0], []
    for start, lattice in pieces:
        first = len(times)
        links.append(f"S={first - 1} E={first} W={_NULL} a=0.000 l=0.0000")
        times += (start + step * lattice.frames).tolist()
        columns = (
            lattice.sources,
            lattice.targets,
            lattice.words,
            lattice.acoustic,
            lattice.language,
        )
        for source, target, word, acoustic, language in zip(
            *(c.tolist() for c in columns), strict=True
        ):
            spelled = _escaped(vocabulary[word]) if word >= 0 else _NULL
            ends = f"S={first + source} E={first + target}"
            links.append(f"{ends} W={spelled} a={acoustic:.3f} l={language:.4f}")
    if not pieces:
        times, links = [0.0, 0.0], [f"S=0 E=1 W={_NULL} a=0.000 l=0.0000"]
    lines = [
        "VERSION=1.0",
        f"UTTERANCE={_escaped(name)}",
        f"lmscale={pieces[0][1].language_weight if pieces else 1:.2f} wdpenalty=0.00",
        f"N={len(times)} L={len(links)}",
        *(f"I={node} t={time:.3f}" for node, time in enumerate(times)),
        *(f"J={number} {link}" for number, link in enumerate(links)),
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    """HTK takes a leading quote as the start of a quotation, and a backslash as an escape."""
    text = re.sub(r"""^['"]|\\""", r"\\\g<0>", text)
    return re.sub(r"\s", lambda space: "".join(f"\\{byte:03o}" for byte in space[0].encode()), text)
