"""The lexicon of transcripts that are phones, not words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from sonorant.lexicon.dictionary import Dictionary, Pronunciation
from sonorant.lexicon.lexicon import Entry, Lexicon
from sonorant.text.tokens import Token
from sonorant.types import State


class PhoneLexicon(Lexicon):
    """Each phone is a word, as it is written: `A`, `a:` and `@` are not spelling."""

    @classmethod
    def of(cls, phones: Iterable[str]) -> Self:
        # Words lose their capitals in a dictionary, so this one only holds the phones.
        entries = {str(n): [Pronunciation((phone,))] for n, phone in enumerate(sorted(phones))}
        return cls(Dictionary(entries))

    def tokenise(self, text: str) -> list[Token]:
        return [Token(phone, ((phone,),)) for phone in text.split()]

    def key(self, word: str) -> str:
        """As it is written, if that is a phone. A grammar may have changed its case."""
        alike = (phone for phone in self.phones if phone.lower() == word.lower())
        return word if self.knows(word) else next(alike, word)

    def knows(self, word: str) -> bool:
        return word in self.phones

    def misfit(self, text: str) -> str | None:
        unknown = next((label for label in text.split() if not self.knows(label)), None)
        return unknown and f"{unknown[:40]!r} is none of its phones, and words need --dictionary"

    def with_entries(self, entries: Mapping[str, Sequence[Pronunciation]]) -> Self:
        return self

    def _look_up(self, word: str) -> Entry:
        return Entry((Pronunciation((word,)),) if self.knows(word) else (), guessed=False)

    def state(self) -> State:
        return super().state() | {"phonetic": True}
