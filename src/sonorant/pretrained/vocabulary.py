"""The user's names and terms, as a tree of letters that any division into tokens can follow."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sonorant.errors import UsageError

logger = logging.getLogger(__name__)

MOST_TERMS = 100_000
_LONGEST_TERM = 100
# In nats. A short term sounds like many other words, so it earns little.
_BONUS_PER_LETTER = 0.9
_LARGEST_BONUS = 7.0


@dataclass(eq=False, slots=True)
class Prefix:
    """The start of one or more terms."""

    letters: int = 0
    term: str | None = None  # the one that ends here, in the user's spelling
    children: dict[str, "Prefix"] = field(default_factory=dict)
    steps: dict[int, "Prefix"] | None = None

    @property
    def bonus(self) -> float:
        return min(_BONUS_PER_LETTER * max(self.letters - 2, 0), _LARGEST_BONUS)


class Vocabulary:
    def __init__(self, terms: Iterable[str], tokens: Sequence[str]) -> None:
        self.root = Prefix()
        self._spellings = defaultdict(list)
        for number, token in enumerate(tokens):
            self._spellings[_key(token)].append(number)
        self._longest_token = max(map(len, tokens))
        for count, term in enumerate(terms):
            if count >= MOST_TERMS or len(term) > _LONGEST_TERM:
                limits = f"{MOST_TERMS:,} terms or a term of over {_LONGEST_TERM} characters"
                raise UsageError(f"the vocabulary has over {limits}", "Give one term a line.")
            self._add(" ".join(unicodedata.normalize("NFC", term).split()))

    def steps(self, prefix: Prefix) -> dict[int, Prefix]:
        """The tokens that go on from `prefix`, and where each leads."""
        if prefix.steps is None:
            steps: dict[int, Prefix] = {}
            level = [("", prefix)]
            for _ in range(self._longest_token):
                level = [(text + c, to) for text, at in level for c, to in at.children.items()]
                for text, to in level:
                    steps |= dict.fromkeys(self._spellings.get(text, ()), to)
            prefix.steps = steps
        return prefix.steps

    def _add(self, term: str) -> None:
        key = _key(f" {term}")
        if foreign := sorted({letter for letter in key if letter not in self._spellings}):
            logger.warning(
                "%r is left out: the recogniser cannot write %s", term, " ".join(foreign)
            )
        elif term:
            prefix = self.root
            for letter in key:
                prefix = prefix.children.setdefault(
                    letter, Prefix(prefix.letters + letter.isalnum())
                )
            prefix.term = term


def _key(text: str) -> str:
    return text.lower().replace("’", "'").replace("ς", "σ")
