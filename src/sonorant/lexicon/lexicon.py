"""Everything between a user's text and sequences of phones."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self, cast

from sonorant.choices import configured
from sonorant.errors import SonorantError, UsageError
from sonorant.lexicon import espeak
from sonorant.lexicon.dictionary import Dictionary, Pronunciation, ranked
from sonorant.lexicon.graphones import MAX_LENGTH
from sonorant.lexicon.letter_to_sound import LetterToSound, spelling
from sonorant.lexicon.lithuanian.classes import lithuanian_classes
from sonorant.lexicon.lithuanian.spelling import Lithuanian, halves
from sonorant.lexicon.misfit import not_english, other_script, scripts
from sonorant.lexicon.phones import base_phone, classes_of, is_arpabet, nearest_phone
from sonorant.lexicon.rules import Rule, with_variants
from sonorant.text.languages import primary_language
from sonorant.text.tokeniser import Tokeniser
from sonorant.text.tokens import Token, is_letter, normalise, unaccented
from sonorant.types import State

logger = logging.getLogger(__name__)

_FULL_DICTIONARY = 20_000  # words; a smaller dictionary's gaps say nothing about a text's language
_CACHED_WORDS = 1 << 18


class Entry(NamedTuple):
    pronunciations: tuple[Pronunciation, ...]  # none if the word cannot be said
    guessed: bool


@dataclass(frozen=True, eq=False)
class Lexicon:
    """A dictionary, with the means to pronounce the words that it lacks."""

    dictionary: Dictionary
    language: str | None = None
    letter_to_sound: LetterToSound | None = None
    voice: str | None = None  # of espeak-ng, if that made the dictionary
    letters: bool = False  # whether the phones are the letters themselves
    rules: tuple[Rule, ...] = ()
    built_in: Lithuanian | None = None  # the language's rules, if they made the dictionary
    _entries: dict[str, Entry] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def phones(self) -> tuple[str, ...]:
        """Every phone that `pronounce` can return."""
        guessed = self.letter_to_sound.phones if self.letter_to_sound else ()
        made = (phone for rule in self.rules for phone in rule.replacement)
        return tuple(sorted({*self.dictionary.phones, *guessed, *made}))

    @property
    def classes(self) -> list[frozenset[str]]:
        """The language's built-in classes of phones, if it has any."""
        named = lithuanian_classes(self.phones) if self.built_in else {}
        return list(dict.fromkeys(named.values()))

    def tokenise(self, text: str) -> list[Token]:
        return self._tokeniser.tokenise(text)

    def pronounce(self, words: Iterable[str]) -> dict[str, Entry]:
        """The entry of each normalised word. Safe to call from several threads."""
        if len(self._entries) > _CACHED_WORDS:
            self._entries.clear()
        entries = {word: self._entries.get(word) for word in words}
        new = {word: self._look_up(word) for word, entry in entries.items() if entry is None}
        unknown = [word for word, entry in new.items() if entry is None]
        guesses = self.letter_to_sound.guess_all(unknown) if self.letter_to_sound else {}
        for word, entry in new.items():
            entry = entry or Entry(guesses.get(word, ()), guessed=True)
            if self.rules:
                entry = Entry(with_variants(entry.pronunciations, self.rules), entry.guessed)
            entries[word] = self._entries[word] = entry
        return cast(dict[str, Entry], entries)

    def with_entries(self, entries: Mapping[str, Sequence[Pronunciation]]) -> Self:
        """A copy in which these words' entries are replaced or added."""
        return replace(self, dictionary=self.dictionary.updated(entries))

    def with_rules(self, rules: Sequence[Rule]) -> Self:
        """A copy that also gives the variants that these rules, and no others, make."""
        return replace(self, rules=tuple(rules))

    def misfit(self, text: str) -> str | None:
        """Why this text is plainly not in the lexicon's language, or None."""
        tokens = self.tokenise(text)
        reason = other_script(tokens, self._scripts)
        if reason is None and primary_language(self.language) == "en":
            is_full = len(self.dictionary) >= _FULL_DICTIONARY
            reason = not_english(tokens, self.knows if is_full else str.isascii)
        return reason

    @cached_property
    def _tokeniser(self) -> Tokeniser:
        return Tokeniser(self.language, self.knows)

    @cached_property
    def _scripts(self) -> Counter[str]:
        words = self.dictionary.words
        return scripts("".join(words[:: 1 + len(words) // 2000]))

    def key(self, word: str) -> str:
        """The form in which `pronounce` wants a word of a language model."""
        return normalise(word)

    def knows(self, word: str) -> bool:
        return word in self.dictionary or bool(word.endswith("'s") and self._possessive(word))

    def _look_up(self, word: str) -> Entry | None:
        """None leaves the word to the letter-to-sound model."""
        if word in self.dictionary:
            return Entry(self.dictionary[word], guessed=False)
        if possessive := self._possessive(word):
            return Entry(possessive, guessed=False)
        if word.isalpha() and (plain := unaccented(word)) in self.dictionary and self._is_arpabet:
            return Entry(self.dictionary[plain], guessed=False)  # café, naïve
        if self.letters:
            return Entry(self._in_own_phones(_letters(word)), guessed=False)
        if self.built_in:
            spoken = map(self._with_own_diphthongs, _by_rule(word, self.built_in))
            return Entry(self._in_own_phones(spoken), guessed=False)
        if self.voice and espeak.is_installed() and len(word) <= MAX_LENGTH:
            return Entry(self._in_own_phones(espeak.pronounce([word], self.voice)[0]), guessed=True)
        return None

    @cached_property
    def _is_arpabet(self) -> bool:
        return is_arpabet(self.dictionary.phones)

    def _possessive(self, word: str) -> tuple[Pronunciation, ...]:
        """A listed English word with 's, whose sound follows from the phone before it."""
        if not (word.endswith("'s") and word[:-2] in self.dictionary and self._is_arpabet):
            return ()
        variants = []
        for phones, probability in self.dictionary[word[:-2]]:
            last = classes_of(phones[-1])
            ending = ("IH0", "Z") if "sibilant" in last else ("Z",) if "voiced" in last else ("S",)
            variants.append(Pronunciation(phones + ending, probability))
        return self._in_own_phones(variants)

    def _with_own_diphthongs(self, said: Pronunciation) -> Pronunciation:
        """One that the training text lacked is said as its halves."""
        known = set(map(base_phone, self.dictionary.phones))
        parts = ((p,) if base_phone(p) in known else halves(p) for p in said.phones)
        return said._replace(phones=tuple(chain.from_iterable(parts)))

    def _in_own_phones(self, variants: Iterable[Pronunciation]) -> tuple[Pronunciation, ...]:
        mapped = []
        for phones, probability in variants:
            nearest = (nearest_phone(phone, self.dictionary.phones) for phone in phones)
            if own := tuple(filter(None, nearest)):
                mapped.append(Pronunciation(own, probability))
        return ranked(mapped)

    def state(self) -> State:
        state: State = {
            "dictionary": self.dictionary.state(),
            "language": self.language,
            "voice": self.voice,
            "letters": self.letters,
            "rules": [rule.state() for rule in self.rules],
        }
        if self.built_in:
            state["built_in"] = asdict(self.built_in)
        if self.letter_to_sound:
            state["letter_to_sound"] = self.letter_to_sound.state()
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        guesser = state.get("letter_to_sound")
        return cls(
            Dictionary.from_state(state["dictionary"]),
            state["language"] and str(state["language"]),
            LetterToSound.from_state(guesser) if guesser else None,
            state["voice"] and str(state["voice"]),
            bool(state["letters"]),
            tuple(map(Rule.from_state, state["rules"])),
            Lithuanian(**state["built_in"]) if state.get("built_in") else None,
        )


def build_lexicon(
    texts: Iterable[str],
    *,
    dictionary: Dictionary | None,
    language: str | None,
    letters: bool = False,
) -> Lexicon:
    """The lexicon for training on `texts`: from a dictionary, else the language's built-in rules,
    else espeak-ng, else the letters. Settings of those rules follow the code: `lt:softness=no`."""
    language, built_in = split_language(language, by_rule=dictionary is None and not letters)
    if language is None and dictionary is not None and _is_english(dictionary):
        language = "en"
    if dictionary is not None and not letters:
        logger.info("Pronunciations come from the dictionary, and are guessed where it has none.")
        return Lexicon(dictionary, language, LetterToSound.train(dictionary))

    voice = None
    if language and not letters and not built_in and espeak.is_installed():
        voice = espeak.find_voice(language)
    words = _vocabulary(texts, language)
    if built_in:
        logger.info("Pronunciations come from the rules of Lithuanian spelling.")
        spoken = [_by_rule(word, built_in) for word in words]
    elif voice:
        logger.info("Pronunciations come from espeak-ng's voice %s.", voice)
        spoken = espeak.pronounce(words, voice)
    else:
        if letters:
            logger.info("Letters stand in for phones.")
        else:
            remedy = "install sonorant[espeak]" if language else "a language"
            logger.warning(
                "Letters stand in for phones. For phones, give a dictionary or %s.", remedy
            )
        spoken = list(map(_letters, words))
    dictionary = Dictionary({word: said for word, said in zip(words, spoken, strict=True) if said})
    if not dictionary:
        remedy = "For numerals, give --language."
        raise SonorantError("the transcripts hold no words that can be pronounced", remedy)
    guesser = LetterToSound.train(dictionary) if voice else None
    return Lexicon(dictionary, language, guesser, voice, not (voice or built_in), (), built_in)


def split_language(
    language: str | None, *, by_rule: bool = True
) -> tuple[str | None, Lithuanian | None]:
    """The code without its settings, and the built-in rules, if it has any and they are wanted."""
    code, *settings = (language or "").split(":")
    if by_rule and primary_language(code) == "lt":
        return code, configured(f"the language '{code}'", Lithuanian, settings)
    if settings:
        raise UsageError(
            f"the settings in '{language}' would change nothing",
            "They choose the phones of `lt`, with no dictionary and units other than letters.",
        )
    return code or None, None


def _by_rule(word: str, rules: Lithuanian) -> tuple[Pronunciation, ...]:
    return ranked(map(Pronunciation, rules.pronounce(word))) if len(word) <= MAX_LENGTH else ()


def _is_english(dictionary: Dictionary) -> bool:
    common = ("the", "and", "of", "you", "one", "two", "three", "yes")
    return sum(word in dictionary for word in common) >= (2 if is_arpabet(dictionary.phones) else 7)


def _vocabulary(texts: Iterable[str], language: str | None) -> list[str]:
    tokeniser = Tokeniser(language)
    tokens = {token for text in texts for token in tokeniser.tokenise(text)}
    words = {word for token in tokens for reading in token.readings for word in reading}
    return sorted(word for word in words if len(word) <= MAX_LENGTH)


def _letters(word: str) -> tuple[Pronunciation, ...]:
    letters = tuple(filter(is_letter, spelling(word)))
    sayable = 0 < len(letters) <= MAX_LENGTH and not re.search(r"\d", word)
    return (Pronunciation(letters),) if sayable else ()
