"""A JSGF grammar as a language model."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import count, pairwise
from pathlib import Path

from sonorant.errors import SonorantError
from sonorant.lm import jsgf
from sonorant.lm.determinise import EMPTY, FINAL, START, Arc, TooLargeError, determinise
from sonorant.lm.jsgf import MAX_DEPTH, Choice, Expansion, Reference, Repeat, Rule, Series, Token
from sonorant.ngram.walk import score_sentences
from sonorant.search.backoff import BackoffAutomaton
from sonorant.text.tokeniser import Tokeniser
from sonorant.text.tokens import Reading, normalise
from sonorant.types import Doubles, StrPath

MAX_PARTS = 300_000  # with every rule written out wherever it is used
_SMALLER = "Simplify it, or train an n-gram model instead."


@dataclass(frozen=True, eq=False)
class Grammar:
    """The sentences of all public rules, with probabilities that sum to one."""

    vocabulary: list[str]
    automaton: BackoffAutomaton

    def compile(self) -> BackoffAutomaton:
        """It never backs off, and a state where no sentence ends has minus infinity as its end."""
        return self.automaton

    def log_probabilities(self, sentences: Sequence[Sequence[str]]) -> list[Doubles]:
        """Minus infinity from the first word that leaves the grammar."""
        return score_sentences(self.automaton, sentences, self._labels)

    @cached_property
    def _labels(self) -> dict[str, int]:
        return {word: label for label, word in enumerate(self.vocabulary)}


def read_grammar(path: StrPath, *, language: str | None = None) -> Grammar:
    """Numbers are spoken in the header's locale, or else in `language`, or else in English."""
    library = _Library(Path(path))
    public = [rule for rule in library.main.rules.values() if rule.public]
    if not public:
        raise SonorantError("has no public rule", "Mark one: public <name> = ...;", path=path)
    network = _Network(library, library.main.locale or language or "en")
    try:
        for rule in public:
            network.add(Reference(rule.name, rule.place), START, FINAL, 1.0, 0, 0, 0)
        network.refuse_endless_rules()
        automaton = determinise(network.arcs)
    except TooLargeError:
        raise rule.place.error("the grammar expands past the limit on size", _SMALLER) from None
    if automaton is None or not len(automaton.labels):
        raise public[0].place.error("the grammar allows no words")
    return Grammar(list(network.labels), automaton)


class _Library:
    """A grammar and those that it refers to, which lie beside it."""

    def __init__(self, path: Path) -> None:
        self._folder, self.main = path.parent, jsgf.parse_jsgf(path)
        self._files = {path: self.main}
        self.rule = cache(self._rule)
        for reference in self.main.imports:
            if reference.name.endswith(".*"):
                self._file(reference.name[:-2], reference)
            else:
                self.rule(reference)
        for reference in self.main.references:
            self.rule(reference)

    def _rule(self, reference: Reference) -> Rule:
        here = self._files[reference.place.path]
        if reference.name in here.rules:
            return here.rules[reference.name]
        owner, _, name = reference.name.rpartition(".")
        if owner and owner in (here.name, here.name.rpartition(".")[2]) and name in here.rules:
            return here.rules[name]
        owners = [
            package
            for package, _, rule in (item.name.rpartition(".") for item in here.imports)
            if rule in (name, "*") and owner in ("", package, package.rpartition(".")[2])
        ] or [owner] * bool(owner)
        found = {self._file(package, reference).rules.get(name) for package in owners}
        public = [rule for rule in found if rule and rule.public]
        if len(public) != 1:
            fault = (
                "is ambiguous" if public else "is not public" if any(found) else "is not defined"
            )
            raise reference.place.error(f"<{reference.name}> {fault}")
        return public[0]

    def _file(self, name: str, reference: Reference) -> jsgf.GrammarFile:
        parts = name.split(".")
        if all(re.fullmatch(r"[\w$-]{1,100}", part) for part in parts):
            for stem in ("/".join(parts), name, parts[-1]):
                for path in (self._folder / f"{stem}{suffix}" for suffix in (".gram", ".jsgf")):
                    if path not in self._files and path.is_file():
                        self._files[path] = jsgf.parse_jsgf(path)
                    if path in self._files:
                        return self._files[path]
        remedy = f"Put {parts[-1]}.gram beside this grammar."
        raise reference.place.error(f"the grammar {name!r} was not found", remedy)


@dataclass
class _Use:
    """A rule that is being written out."""

    rule: Rule
    entry: int
    exit: int
    loops: set[tuple[bool, int]] = field(default_factory=set)  # through it: is right, and to where


class _Network:
    def __init__(self, library: _Library, language: str) -> None:
        self.arcs: list[list[Arc]] = [[], []]
        self.labels: dict[str, int] = defaultdict(count().__next__)
        self._library, self._tokeniser = library, Tokeniser(language)
        self._stack: list[_Use] = []
        self._used: dict[Rule, None] = {}
        self._readings = cache(self._ways_to_say)
        self._size = 0

    def add(
        self, part: Expansion, start: int, end: int, share: float, left: int, right: int, depth: int
    ) -> None:
        """Add paths that never return to `start` or leave `end`.

        `part` is the very beginning of the rules from `left` up on the stack, and the very end of
        those from `right` up. Only there can a reference to one of them become a loop.
        """
        inside = len(self._stack)
        if depth > 3 * MAX_DEPTH or inside > MAX_DEPTH:
            raise self._stack[-1].rule.place.error(f"rules are nested over {MAX_DEPTH} deep")
        self._size += 1
        if self._size > MAX_PARTS:
            raise TooLargeError
        match part:
            case Token():
                self._add_token(part, start, end, share)
            case Choice(options):
                for probability, option in options:
                    self.add(option, start, end, share * probability, left, right, depth + 1)
            case Series(()):
                self._arc(start, end, share)
            case Series(parts):
                nodes = [start, *(self._node() for _ in parts[1:]), end]
                for item, (a, b) in zip(parts, pairwise(nodes), strict=True):
                    edges = left if a == start else inside, right if b == end else inside
                    self.add(item, a, b, share if a == start else 1.0, *edges, depth + 1)
            case Repeat(item):
                first, last = self._node(), self._node()
                self._arc(start, first, share)
                self.add(item, first, last, 1.0, inside, inside, depth + 1)
                self._arc(last, first, 0.5)
                self._arc(last, end, 0.5)
            case Reference():
                rule = self._library.rule(part)
                if any(use.rule is rule for use in self._stack):
                    self._add_loop(part, start, end, share, left, right)
                    return
                self._stack.append(use := _Use(rule, self._node(), self._node()))
                self._arc(start, use.entry, share)
                self.add(rule.expansion, use.entry, use.exit, 1.0, left, right, depth + 1)
                self._arc(use.exit, end, 1.0)
                self._used[self._stack.pop().rule] = None

    def refuse_endless_rules(self) -> None:
        ending: set[Rule] = set()

        def ends(part: Expansion) -> bool:
            match part:
                case Reference():
                    return self._library.rule(part) in ending
                case Series(parts):
                    return all(map(ends, parts))
                case Choice(options):
                    return not options or any(ends(option) for _, option in options)
                case Repeat(item):
                    return ends(item)
            return True

        rules = list(self._used)
        while rules:
            for rule in rules:
                if ends(rule.expansion):
                    ending.add(rule)
            if not ending.intersection(rules):
                remedy = "Give it an alternative that does not refer back to it."
                raise rules[0].place.error(f"<{rules[0].name}> recurses without end", remedy)
            rules = [rule for rule in rules if rule not in ending]

    def _add_loop(
        self, reference: Reference, start: int, end: int, share: float, left: int, right: int
    ) -> None:
        level = [use.rule for use in self._stack].index(self._library.rule(reference))
        is_right = level >= right
        # A left and a right loop to different rules together put words on both sides of one.
        crossed = any(
            side != is_right and target != level
            for use in self._stack[level:]
            for side, target in use.loops
        )
        if crossed or not (is_right or level >= left):
            raise reference.place.error(
                f"<{reference.name}> recurses with words on both sides, which cannot be finite",
                "Refer back to a rule only at its very start or end, or use * or +.",
            )
        for use in self._stack[level:]:
            use.loops.add((is_right, level))
        if is_right:
            self._arc(start, self._stack[level].entry, share)
        else:
            self._arc(self._stack[level].exit, end, 1.0)

    def _add_token(self, token: Token, start: int, end: int, share: float) -> None:
        if not (words := [ways for word in token.text.split() if (ways := self._readings(word))]):
            raise token.place.error(f"{token.text[:40]!r} is not something that can be said")
        nodes = [start, *(self._node() for _ in words[1:]), end]
        for readings, (first, last) in zip(words, pairwise(nodes), strict=True):
            for reading in readings:
                path = [first, *(self._node() for _ in reading[1:]), last]
                for word, (a, b) in zip(reading, pairwise(path), strict=True):
                    self._arc(a, b, (share if a == start else 1) / len(readings), self.labels[word])

    def _ways_to_say(self, word: str) -> tuple[Reading, ...]:
        if (key := normalise(word)).replace("'", "").isalpha():
            return ((key,),)
        if key.isdecimal():
            return self._tokeniser.integer(key)
        tokens = [token for token in self._tokeniser.tokenise(key) if token.readings]
        if len(tokens) == 1 and re.search(r"\d", key):
            return tokens[0].readings
        return (tuple(w for token in tokens for w in token.readings[0]),) if tokens else ()

    def _node(self) -> int:
        self._size += 1
        self.arcs.append([])
        return len(self.arcs) - 1

    def _arc(self, source: int, target: int, probability: float, label: int = EMPTY) -> None:
        self.arcs[source].append((label, target, max(probability, 1e-100)))
