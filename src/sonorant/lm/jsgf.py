"""The syntax of the JSpeech Grammar Format: from a file to its rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sonorant.errors import SonorantError
from sonorant.files import read_text

MAX_DEPTH = 100  # of brackets and of references between rules, together
MAX_CHARACTERS = 4_000_000

_HEADER = re.compile(r"\s*#\s?JSGF\b([^;\n]*);", re.IGNORECASE)
_LEXEME = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|/\*.*?\*/|\{(?:[^\\}]|\\.)*+\})
    |"(?P<quoted>(?:[^\\"\n]|\\.)*+)"
    |<(?P<name>[^<>\s]+)>
    |/(?P<weight>[^/*\n]+)/
    |(?P<sign>[;=|*+()\[\]])
    |(?P<word>[^\s;=|*+()\[\]<>{}/"]+)
    |(?P<stray>/\*|.)""",
    re.VERBOSE | re.DOTALL,
)
_STRAYS = {
    "/*": "a comment is never closed",
    "{": "a tag is never closed",
    '"': "a quoted token is never closed",
    "<": "a rule's name needs to be between < and >, without spaces",
    "/": "a weight needs to be between two slashes",
}


class Place(NamedTuple):
    path: Path
    line: int

    def error(self, cause: str, remedy: str = "Correct the grammar.") -> SonorantError:
        return SonorantError(f"line {self.line}: {cause}", remedy, path=self.path)


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    place: Place


@dataclass(frozen=True, slots=True)
class Reference:
    name: str
    place: Place


@dataclass(frozen=True, slots=True)
class Series:
    parts: tuple["Expansion", ...]


@dataclass(frozen=True, slots=True)
class Choice:
    options: tuple[tuple[float, "Expansion"], ...]  # with probabilities


@dataclass(frozen=True, slots=True)
class Repeat:
    """Once or more."""

    part: "Expansion"


Expansion = Token | Reference | Series | Choice | Repeat
NULL, VOID = Series(()), Choice(())


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    public: bool
    expansion: Expansion
    place: Place


@dataclass
class GrammarFile:
    name: str = ""
    locale: str | None = None
    imports: list[Reference] = field(default_factory=list)
    rules: dict[str, Rule] = field(default_factory=dict)
    references: list[Reference] = field(default_factory=list)


def parse_jsgf(path: Path) -> GrammarFile:
    text = read_text(path)
    if len(text) > MAX_CHARACTERS:
        cause = f"is longer than the limit for a grammar, {MAX_CHARACTERS:,} characters"
        raise SonorantError(cause, "Train an n-gram model instead.", path=path)
    return _Parser(text, path).parse()


class _Parser:
    def __init__(self, text: str, path: Path) -> None:
        self._file = GrammarFile()
        if header := _HEADER.match(text):  # the version, then perhaps an encoding and a locale
            self._file.locale = next(iter(header[1].split()[2:]), None)
        self._lexemes = _lexemes(text, header.end() if header else 0, path)
        self._kind, self._text, self._place = next(self._lexemes)

    def parse(self) -> GrammarFile:
        if self._text.upper().startswith("#JSGF"):
            raise self._place.error("the header must come first and read like #JSGF V1.0;")
        if self._take_keyword("grammar"):
            self._file.name = self._expect("word", "the grammar's name")
            self._expect(";")
        while self._kind != "end":
            place = self._place
            if self._take_keyword("import"):
                self._file.imports.append(Reference(self._expect("name", "<grammar.rule>"), place))
            else:
                self._rule(place)
            self._expect(";")
        return self._file

    def _rule(self, place: Place) -> None:
        public = self._take_keyword("public")
        name = self._expect("name", "a rule such as <name> = words;")
        if name in self._file.rules or name in ("NULL", "VOID"):
            raise place.error(f"<{name}> is defined already")
        self._expect("=")
        self._file.rules[name] = Rule(name, public, self._choice(0), place)

    def _choice(self, depth: int) -> Expansion:
        if depth > MAX_DEPTH:
            raise self._place.error(f"brackets are nested over {MAX_DEPTH} deep")
        place, weights, options = self._place, [], list[Expansion]()
        while not options or self._take("|"):
            if self._kind == "weight":
                weights.append(self._weight())
            options.append(self._series(depth))
        if weights and len(weights) != len(options):
            raise place.error("either all alternatives have a weight, or none")
        weights = weights or [1.0] * len(options)
        if not (total := sum(weights)):
            raise place.error("at least one weight must be above zero")
        shares = [(w / total, option) for w, option in zip(weights, options, strict=True) if w]
        return shares[0][1] if len(options) == 1 else Choice(tuple(shares))

    def _weight(self) -> float:
        try:
            weight = float(self._text.strip().rstrip("fF"))
        except ValueError:
            weight = -1
        if not (weight == 0 or 1e-30 < weight < 1e30):
            raise self._place.error(f"/{self._text[:40]}/ is not a weight such as /2.5/")
        self._take("weight")
        return weight

    def _series(self, depth: int) -> Expansion:
        parts: list[Expansion] = []
        while not parts or self._kind in ("word", "quoted", "name", "(", "["):
            part, signs = self._atom(depth), set()
            while self._kind in ("*", "+"):
                signs.add(self._expect(self._kind))
            if signs:
                part = _optional(Repeat(part)) if "*" in signs else Repeat(part)
            parts.append(part)
        parts = [part for part in parts if part is not NULL] or [NULL]
        return parts[0] if len(parts) == 1 else Series(tuple(parts))

    def _atom(self, depth: int) -> Expansion:
        text, place = self._text, self._place
        if self._take("word") or self._take("quoted"):
            return Token(re.sub(r"\\(.)", r"\1", text), place)
        if self._take("name"):
            if text in ("NULL", "VOID"):
                return NULL if text == "NULL" else VOID
            self._file.references.append(Reference(text, place))
            return self._file.references[-1]
        optional = self._take("[")
        if not optional:
            self._expect("(", "a word, a <rule> or a bracket")
        inside = self._choice(depth + 1)
        self._expect("]" if optional else ")")
        return _optional(inside) if optional else inside

    def _take(self, kind: str) -> bool:
        if found := self._kind == kind:
            self._kind, self._text, self._place = next(self._lexemes)
        return found

    def _take_keyword(self, keyword: str) -> bool:
        return self._text.lower() == keyword and self._take("word")

    def _expect(self, kind: str, wanted: str = "") -> str:
        text = self._text
        if not self._take(kind):
            found = "the end of the file" if self._kind == "end" else repr(text[:40])
            raise self._place.error(f"expected {wanted or repr(kind)}, but found {found}")
        return text


def _optional(part: Expansion) -> Choice:
    return Choice(((0.5, part), (0.5, NULL)))


def _lexemes(text: str, start: int, path: Path) -> Iterator[tuple[str, str, Place]]:
    place = last = Place(path, 1 + text.count("\n", 0, start))
    for match in _LEXEME.finditer(text, start):
        kind = str(match.lastgroup)
        if kind == "stray":
            raise place.error(_STRAYS.get(match[0], f"did not expect {match[0]!r}"))
        if kind != "skip":
            yield match[0] if kind == "sign" else kind, match[kind], (last := place)
        elif lines := match[0].count("\n"):
            place = Place(path, place.line + lines)
    yield "end", "", last
