"""Pronunciations from espeak-ng, which the `espeak` extra brings."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from importlib.util import find_spec
from typing import Any

from sonorant.errors import UsageError
from sonorant.lexicon.dictionary import Pronunciation, ranked
from sonorant.lexicon.phones import manner
from sonorant.text.languages import primary_language

_USUAL_VOICES = {"en": "en-us", "fr": "fr-fr", "zh": "cmn", "no": "nb"}
_TONAL = ("cmn", "yue", "hak", "vi", "th", "shn", "my")
_LANGUAGE_SWITCH = re.compile(r"\([a-z-]+\)")
_LOCK = threading.Lock()  # the library keeps its voice and its output in global variables


def is_installed() -> bool:
    return all(map(find_spec, ("phonemizer", "espeakng_loader")))


@cache
def _library() -> Any:
    import espeakng_loader
    from phonemizer.backend.espeak.wrapper import EspeakWrapper

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    return EspeakWrapper()


@cache
def find_voice(language: str) -> str:
    """The name that espeak-ng has for a language code."""
    with _LOCK:
        voices = {voice.language: voice.name for voice in _library().available_voices()}
    code = language.lower().replace("_", "-")
    primary = primary_language(code) or ""
    for candidate in (code, _USUAL_VOICES.get(primary), primary):
        if candidate in voices:
            return str(candidate)
    by_name = {re.split("[_ ]", name)[0].lower(): voice for voice, name in voices.items()}
    close = [by_name.get(n, n) for n in get_close_matches(code, [*by_name, *voices], 3, 0.8)]
    hint = ", ".join(f"{voice} ({voices[voice]})" for voice in close) or ", ".join(sorted(voices))
    raise UsageError(
        f"espeak-ng has no language {language!r}",
        f"Give a dictionary, use letters as units, or choose from: {hint}.",
    )


def pronounce(words: Sequence[str], voice: str) -> list[tuple[Pronunciation, ...]]:
    """Each word's pronunciations in IPA, with stress and tone marks on their vowels."""
    with _LOCK:
        library = _library()
        try:
            library.set_voice(voice)
        except RuntimeError:  # a model's voice, which another release of espeak-ng had
            raise UsageError(f"espeak-ng has no voice {voice!r}", "Give a dictionary.") from None
        outputs = [library.text_to_phonemes(word) for word in words]
    tonal = voice.split("-")[0] in _TONAL
    entries = []
    for word, output in zip(words, outputs, strict=True):
        variants = [_phones(output, tonal)]
        if len(letter := word.strip("'")) == 1 and manner(letter) not in ("vowel", None):
            # A word of one consonant, such as Russian "в", is given the name of its letter.
            variants.append(tuple(phone for phone in variants[0] if manner(phone) != "vowel"))
        entries.append(ranked(Pronunciation(phones) for phones in variants if phones))
    return entries


def _phones(output: str, tonal: bool) -> tuple[str, ...]:
    phones: list[str] = []
    for symbol in re.split(r"[_\s]+", _LANGUAGE_SWITCH.sub("_", output)):
        symbol = re.sub(r'[-"^#`.]', "", symbol)  # leaks from espeak-ng's own notation
        if tonal:  # in which 3 is a vowel, so that the tone 3 comes out as one
            symbol = re.sub("(?<=[^ˈˌ])ɜ$", "3", symbol)
        if any(unicodedata.category(c) in ("Ll", "Lo", "Lu") for c in symbol):
            phones.append(symbol)
        elif phones:  # length, palatalisation or tone, apart from its phone
            phones[-1] += symbol.strip("ˈˌ").removeprefix(phones[-1][-1])
    return tuple(unicodedata.normalize("NFC", phone) for phone in phones)
