"""Reads bracketed trees, as in the Penn Treebank."""

import re
from collections.abc import Callable
from typing import NamedTuple

from sonorant.errors import SonorantError
from sonorant.text.tokens import normalise
from sonorant.types import StrPath

MAX_DEPTH = 200
_LEAF = r"\(\s*([^\s()]+)\s+([^\s()]+)\s*\)"
_COMMENT = r"^[ \t]*(?:[#%;]|\*x\*|</?[A-Za-z]).*"
_TOKEN = re.compile(rf"{_LEAF}|\(\s*([^\s()]*)|(\))|({_COMMENT})|[^\s()]+", re.MULTILINE)
_PHRASE_START = re.compile(r"[(\s]*\([A-Z][^\s()]*\s*\([^\s()]+[\s(]")
_ROOTS = ("", "ROOT", "TOP")
_UNWRITTEN_TAGS = ("-NONE-", "CODE", "SU", "-DFL-")  # traces, mark-up and transcribers' signs
_TRACE = re.compile(r"\*[A-Za-z?]*\*(?:-\d+)?|\*-\d+")
_BRACKET = re.compile(r"-[LR][RSC]B-", re.IGNORECASE)
_CLITICS = ("n't", "'s", "'m", "'re", "'ve", "'ll", "'d")
_SPLIT_WORDS = ("gon na", "wan na", "got ta", "lem me", "gim me")
_SCALES = ("thousand", "million", "billion", "trillion")
_REMEDY = "Write each tree as (S (NP (PRP She)) (VP (VBZ sings))), and brackets in it as -LRB-."


class Tree(NamedTuple):
    """A phrase with children, or a tag with a word."""

    label: str
    children: tuple["Tree", ...] = ()
    word: str = ""

    def leaves(self) -> list["Tree"]:
        found, pending = [], [self]
        while pending:
            tree = pending.pop()
            if tree.children:
                pending += reversed(tree.children)
            else:
                found.append(tree)
        return found

    def with_leaves(self, replace: Callable[["Tree"], list["Tree"]]) -> "Tree":
        """Each leaf in turn gives way to any number of others. Phrases left empty are dropped."""
        children: list[Tree] = []
        for child in self.children or (self,):
            if not child.children:
                children += replace(child)
            elif (phrase := child.with_leaves(replace)).children:
                children.append(phrase)
        return Tree(self.label, tuple(children))


def read_treebank(text: str, path: StrPath) -> list[Tree]:
    """Trees whose leaves are tokens as people write them: no traces, and "don't" as one."""
    trees = map(_as_written, parse_trees(text, path=path))
    return [tree for tree in trees if tree.children]


def written_sentences(text: str, path: StrPath) -> list[list[str]]:
    return [[leaf.word for leaf in tree.leaves()] for tree in read_treebank(text, path)]


def looks_like_trees(start: str) -> bool:
    """Whether it opens with a bracket, and a line with a phrase. Prose may quote a tree, and a
    transcript may have ((UNCLEAR WORDS))."""
    lines = [line for line in start.split("\n") if line.strip() and not re.match(_COMMENT, line)]
    rests = ("\n".join(lines[n : n + 2]) for n in range(len(lines)))
    return "".join(lines).lstrip().startswith("(") and any(map(_PHRASE_START.match, rests))


def parse_trees(text: str, *, path: StrPath | None = None) -> list[Tree]:
    """Trees on one line each or on many, with or without a nameless bracket round each."""

    def malformed(offset: int, cause: str) -> SonorantError:
        line = text.count("\n", 0, offset) + 1
        return SonorantError(f"line {line}: {cause}", _REMEDY, path=path)

    trees: list[Tree] = []
    opened: list[tuple[str, int, list[Tree]]] = []
    for token in _TOKEN.finditer(text):
        tag, word, label, closing, comment = token.groups()
        if label is not None:
            if opened and label in _ROOTS and text[token.start() - 1] == "\n":
                raise malformed(opened[0][1], "this tree is not closed before the next begins")
            if len(opened) == MAX_DEPTH:
                raise malformed(opened[0][1], f"this tree is over {MAX_DEPTH} brackets deep")
            opened.append((label, token.start(), []))
        elif closing:
            if not opened:
                raise malformed(token.start(), "a closing bracket has no opening one")
            label, start, children = opened.pop()
            if not children:
                raise malformed(start, f"({label[:40]}) is empty")
            (opened[-1][2] if opened else trees).append(Tree(_category(label), tuple(children)))
        elif tag:
            (opened[-1][2] if opened else trees).append(Tree(_category(tag), word=word))
        elif opened or not comment:
            raise malformed(token.start(), f"{token[0].strip()[:40]!r} is not in a (TAG word) pair")
    if opened:
        raise malformed(opened[0][1], "this tree is never closed")
    return trees


def _category(label: str) -> str:
    """NP-SBJ-1 and NP=2 are NP."""
    return label.upper() if label.startswith("-") else re.split("[-=|^]", label.upper())[0]


def _as_written(tree: Tree) -> Tree:
    places: list[list[Tree]] = []  # what stands in the place of each leaf
    last: list[Tree] = []
    for leaf in tree.leaves():
        places.append(place := [])
        if leaf.label in _UNWRITTEN_TAGS or _TRACE.fullmatch(leaf.word):
            continue
        if _BRACKET.fullmatch(leaf.word):
            leaf = leaf._replace(word="(" if leaf.word[1] in "Ll" else ")")
        if last and (whole := _joined(last[0], leaf)):
            if not leaf.label.startswith(("V", "MD", "CD")):  # else the second part is the head
                last[0] = whole
                continue
            last.clear()
            leaf = whole
        place.append(leaf)
        last = place
    in_turn = iter(places)
    return tree.with_leaves(lambda leaf: next(in_turn))


def _joined(first: Tree, second: Tree) -> Tree | None:
    """The one token that English treebanks split into these two, if they do."""
    start, end = normalise(first.word), normalise(second.word)
    is_clitic = end in _CLITICS or (end == "'" and second.label == "POS")
    if (is_clitic and start.rstrip(".")[-1:].isalnum()) or f"{start} {end}" in _SPLIT_WORDS:
        return Tree(f"{first.label}+{second.label}", word=first.word + second.word)
    if start in ("$", "£", "€") and end[:1].isdigit():
        return second._replace(word=first.word + second.word)
    if start[:1] in ("$", "£", "€") and end in _SCALES:
        return second._replace(word=f"{first.word} {second.word}")
    return None
