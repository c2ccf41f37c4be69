"""Pronunciation variants by rule, written as in phonology: T -> 0 / N _ #."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sonorant.errors import SonorantError
from sonorant.lexicon.class_files import numbered_lines
from sonorant.lexicon.dictionary import Pronunciation, ranked
from sonorant.lexicon.phones import CLASS_NAMES, base_phone, classes_of
from sonorant.types import State, StrPath

MAX_RULES = 1000
MAX_NEW_VARIANTS = 6  # for each word
RULE_PROBABILITY = 0.3  # of a variant, relative to the pronunciation that it came from

_EDGE = "#"
_NOTHING = ("0", "∅")
_ELEMENT = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}|\S+")


@dataclass(frozen=True)
class Rule:
    """`target` may become `replacement` between `left` and `right`.

    An element is a phone, the word's edge (#), any of several {T D}, or a member of all of some
    classes [voiceless stop].
    """

    target: tuple[str, ...]
    replacement: tuple[str, ...]
    left: tuple[str, ...] = ()
    right: tuple[str, ...] = ()
    probability: float = RULE_PROBABILITY

    def __str__(self) -> str:
        target, replacement = (" ".join(side) or "0" for side in (self.target, self.replacement))
        context = " ".join([*self.left, "_", *self.right])
        return f"{target} -> {replacement}" + f" / {context}" * (context != "_")

    def state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> "Rule":
        sides: State = {
            k: tuple(map(str, state[k])) for k in ("target", "replacement", "left", "right")
        }
        return cls(**sides, probability=float(state.get("probability", RULE_PROBABILITY)))

    def apply(self, phones: tuple[str, ...]) -> list[tuple[str, ...]]:
        """The results of applying the rule once, at each place where it fits."""
        pattern = (*self.left, *self.target, *self.right)
        padded = (_EDGE, *phones, _EDGE)
        results = []
        for start in range(len(padded) - len(pattern) + 1):
            first = start + len(self.left) - 1
            end = first + len(self.target)
            if first >= 0 and end <= len(phones) and all(map(_matches, pattern, padded[start:])):
                results.append((*phones[:first], *self.replacement, *phones[end:]))
        return [result for result in results if result]


def _is_group(element: str) -> bool:
    return len(element) > 1 and element[0] + element[-1] in ("[]", "{}")


def _members(element: str) -> list[str]:
    return element[1:-1].replace(",", " ").split()


def _class_names(element: str) -> list[str]:
    return _members(re.sub(r"(?<=\w)-", " ", element.lower()))


def _matches(element: str, phone: str) -> bool:
    if not _is_group(element):
        return element in (phone, base_phone(phone))
    if element[0] == "[":
        return classes_of(phone).issuperset(_class_names(element))
    return any(_matches(member, phone) for member in _members(element))


def with_variants(
    pronunciations: Sequence[Pronunciation], rules: Sequence[Rule]
) -> tuple[Pronunciation, ...]:
    """The pronunciations and their likeliest variants. A rule sees what earlier rules made."""
    given = dict(pronunciations)
    made: dict[tuple[str, ...], float] = {}
    for rule in rules:
        for phones, probability in (given | made).items():
            for variant in rule.apply(phones):
                if variant not in given:
                    made[variant] = max(made.get(variant, 0), probability * rule.probability)
        made = dict(sorted(made.items(), key=lambda item: -item[1])[:MAX_NEW_VARIANTS])
    return ranked(map(Pronunciation._make, (given | made).items()))


def read_rules(path: StrPath) -> list[Rule]:
    rules = []
    for number, line in numbered_lines(path):
        try:
            rules.append(_parse(line))
        except ValueError as error:
            remedy = "Write a rule as: T -> 0 / N _ #"
            raise SonorantError(f"line {number}: {error}", remedy, path=path) from None
    if not 0 < len(rules) <= MAX_RULES:
        raise SonorantError(f"it has {len(rules)} rules", f"Give 1 to {MAX_RULES}.", path=path)
    return rules


def _parse(line: str) -> Rule:
    sides = re.split("(?<!-)-++>|=>|→|\\s>\\s", line)
    if len(sides) != 2:
        raise ValueError("a rule needs one arrow")
    change, slash, context = sides[1].partition("/")
    # An underscore inside a phone, as in X-SAMPA's t_h, is not the target's place.
    around = re.split(r"(?<![^\s#\]}])_+|(?<!_)_++(?![^\s#\[{])", context if slash else "_")
    if len(around) != 2 or "/" in context:
        raise ValueError("the context needs one _, with spaces around it, for the changed phones")
    target, replacement, left, right = map(_elements, (sides[0], change, *around))
    if not target or not replacement:
        raise ValueError("each side of the arrow needs phones, or 0 for none")
    target, replacement = (
        tuple(element for element in side if element not in _NOTHING)
        for side in (target, replacement)
    )
    if target == replacement:
        raise ValueError("the rule changes nothing")
    if not (target or left or right):
        raise ValueError("an insertion needs a context")
    if any(map(_is_group, replacement)):
        raise ValueError("the result must be phones, not a class")
    if _EDGE in (*target, *replacement, *left[1:], *right[:-1]):
        raise ValueError("# can only begin or end the context; a comment starts with ;")
    return Rule(target, replacement, left, right)


def _elements(text: str) -> tuple[str, ...]:
    elements = tuple(_ELEMENT.findall(text.replace(_EDGE, f" {_EDGE} ")))
    for element in elements:
        if not _is_group(element):
            if re.search(r"[\[\]]|[{}]\w|\w[{}]", element):
                raise ValueError(f"the brackets of {element[:40]!r} do not pair up")
        elif not _members(element):
            raise ValueError(f"{element[:40]} is empty")
        elif element[0] == "[" and not CLASS_NAMES.issuperset(_class_names(element)):
            raise ValueError(f"{element[:40]} is not among: {', '.join(sorted(CLASS_NAMES))}")
    return elements
