"""The word sequences that a transcript allows, as a network of arcs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from sonorant.errors import SonorantError
from sonorant.scoring.segments import Segment

# Turns a stretch of text into the words that are compared.
Splitter = Callable[[str], list[str]]

_MARKUP = re.compile(r"[{}]|[^\s{}]+")
_TAGS = re.compile(r"(?<!\\);.*")


@dataclass
class Network:
    """Arcs in topological order. Arc 0 is the start; an empty word stands for no word at all."""

    words: list[str] = field(default_factory=lambda: [""])
    optional: list[bool] = field(default_factory=lambda: [False])
    before: list[list[int]] = field(default_factory=lambda: [[]])  # each arc's predecessors
    ends: list[int] = field(default_factory=lambda: [0])  # the arcs that a path may stop on
    firsts: list[int] = field(default_factory=list)  # each segment's first arc

    def add(self, word: str, *, optional: bool = False) -> None:
        self.words.append(word)
        self.optional.append(optional)
        self.before.append(self.ends)
        self.ends = [len(self.words) - 1]


def build_network(segments: Iterable[Segment], split: Splitter) -> Network:
    network = Network()
    for segment in segments:
        network.firsts.append(len(network.words))
        if segment.markup:
            _add_marked_up(network, segment.text, split)
        else:
            for word in split(segment.text):
                network.add(word)
    return network


def _add_marked_up(network: Network, text: str, split: Splitter) -> None:
    """NIST's markup: `{ one / or two / @ }`, `(optional)` and `word;tag`."""
    choices: list[tuple[list[int], list[int]]] = []  # where each open one starts, and its ends
    for token in _MARKUP.findall(text):
        for piece in filter(None, re.split("(/)", token)) if choices else [token]:
            if piece == "{":
                choices.append((network.ends, []))
            elif piece in "/}" and choices:
                start, ends = choices[-1]
                if network.ends is start:
                    network.add("")
                ends += network.ends
                network.ends = start if piece == "/" else choices.pop()[1]
            elif piece == "}":
                raise _unbalanced(text)
            elif piece == "@":
                network.add("")
            else:
                spelling = _TAGS.sub("", piece).replace("\\;", ";")
                optional = spelling.startswith("(") and spelling.endswith(")")
                for word in split(spelling[1:-1] if optional else spelling):
                    network.add(word, optional=optional)
    if choices:
        raise _unbalanced(text)


def _unbalanced(text: str) -> SonorantError:
    cause = f"the braces do not pair up in {text[:60]!r}"
    return SonorantError(cause, "Write alternatives as { this / that }.")
