"""Dropping hesitations, false starts and stutters from recognised speech, and nothing else."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sonorant.text.languages import primary_language
from sonorant.text.tokens import normalise
from sonorant.transcript import Utterance, Word

_HESITATION = re.compile(r"u+h+m*|umm+|e+h+m+|euh+|ä+h+m*|ö+h+m*|h+mm+|mmm+|э+м*|э(-э)+")
# These are words in other languages: "um" in German and Portuguese, "er" in Dutch and Danish.
_OWN_HESITATIONS = {"en": {"um", "er", "erm", "hm"}, "nl": {"eh"}, "fr": {"heu"}, "es": {"em"}}
# Words that grammar never doubles | words that it doubles, but not at the start of a clause
_STUTTERED = {
    "en": "i i'm i'll i've i'd we we're we'll we've he he's she she's they they're you're it's"
    " that's there's the a an and but or if because my our your their of with when which"
    " | you it that this is in on to for so what there how",
    "nl": "ik hij wij jij we de een en maar omdat mijn | het dat die je ze in op wat",
    "de": "ich du er wir und aber weil wenn | es das die der ein",
    "fr": "je j'ai tu il ils on un une et mais des du c'est | le la les de que",
    "es": "yo el un una y pero porque | la de que en",
    "it": "io il un una ma perché | la di che",
    "pt": "eu um uma e mas porque | o a de que",
    "lt": "aš mes kad bet | ir tai",
    "ru": "я мы он она в на но | и что это",
}
_PRONOUNS = {"i", "we", "he", "she", "they", "you", "it", "ik", "hij", "ich", "wir", "je", "я"}
_CLAUSE_OPENERS = {"and", "but", "so", "because", "if", "well", "en", "maar", "und", "et"}
_AFFIXES = {"pre", "post", "pro", "anti", "sub", "non", "in", "over", "under", "inter", "two"}
_LONGEST_REPEAT = 4  # words
_LONGEST_PAUSE = 1.5  # seconds, within a stutter
_SENTENCE_END = re.compile(r"(?<!\.\.)[.!?][\"”’»]*$")
_PARTS = re.compile(r"(\W*)(.*?)(\W*)", re.DOTALL)


def without_disfluencies(utterance: Utterance, language: str | None) -> Utterance:
    """For an utterance whose words carry their punctuation, as a recogniser's do."""
    language = primary_language(language) or ""
    always, _, opening = (part.split() for part in _STUTTERED.get(language, "").partition("|"))
    words = [_unstuttered(word, always) for word in utterance.words]
    words = _drop(words, {i for i in range(len(words)) if _is_filler(words, i, language)})
    words = _drop(words, _repeats(words, always, opening))
    return replace(utterance, text=" ".join(word.text for word in words), words=tuple(words))


def is_hesitation(word: str, language: str | None) -> bool:
    """For a normalised word."""
    own = _OWN_HESITATIONS.get(primary_language(language) or "", ())
    return word in own or _HESITATION.fullmatch(word) is not None


def _parts(word: Word) -> tuple[str, ...]:
    """Its opening punctuation, its letters, and its closing punctuation."""
    match = _PARTS.fullmatch(word.text)
    assert match
    return match.groups()


def _key(word: Word) -> str:
    return normalise(_parts(word)[1])


def _unstuttered(word: Word, always: Sequence[str]) -> Word:
    """Mends "I-I" and "w-w-what", but not "so-so" or "re-read"."""
    before, letters, after = _parts(word)
    *starts, whole = letters.split("-")
    keys = {normalise(start) for start in starts}
    if len(keys) != 1 or not normalise(whole).startswith(start := keys.pop()):
        return word
    if start in always or (len(starts) > 1 and len(start) < len(whole) and whole.isalpha()):
        return replace(word, text=before + starts[0] + whole[len(start) :] + after)
    return word


def _is_filler(words: Sequence[Word], index: int, language: str) -> bool:
    """Whether it is a hesitation, or a word that was broken off."""
    _, letters, after = _parts(words[index])
    key = normalise(letters)
    if len(letters) > 1 and letters.isupper() and not all(w.text.isupper() for w in words):
        return False  # the ER, or UM
    if is_hesitation(key, language):
        return True
    if index + 1 == len(words) or not key.isalpha():
        return False
    following = _key(words[index + 1])
    if after == "-":  # but "pre- and post-war" shares an ending
        shared = any("-" in w.text[1:-1] for w in words[index + 2 : index + 4]) or key in _AFFIXES
        return following.startswith(key) or (language == "en" and not shared)
    # Recognisers often write a false start with no hyphen. Other languages have such words.
    unspeakable = language == "en" and re.fullmatch("[^aeiouy]{1,3}", key) is not None
    capital = letters != key and index > 0  # vitamin C can
    return unspeakable and not (after or capital) and following.startswith(key) and following != key


def _repeats(words: Sequence[Word], always: Sequence[str], opening: Sequence[str]) -> set[int]:
    """All but the last go at a function word, or at a phrase that a pronoun opens."""
    keys = [_key(word) for word in words]
    dropped: set[int] = set()
    for first, key in enumerate(keys):
        opens = first == 0 or first - 1 in dropped or keys[first - 1] in _CLAUSE_OPENERS
        opens = opens or bool(_parts(words[first - 1])[2])
        if first in dropped or not (key in always or key in opening):
            continue
        for second in range(first + 1, min(first + _LONGEST_REPEAT + 1, len(words))):
            phrase = keys[first:second]
            if _SENTENCE_END.search(words[second - 1].text):
                break
            if phrase != keys[second : 2 * second - first]:
                continue
            # "A A battery" is spelled out.
            spelled = key == "a" and words[second].text.startswith("A")
            doubled = len(phrase) == 1 and key in opening and not opens
            plain = set(phrase) <= {*always, *opening} and not doubled
            restart = opens and key.partition("'")[0] in _PRONOUNS
            paused = words[second].start - words[second - 1].end > _LONGEST_PAUSE
            if (plain or restart) and not (spelled or paused):
                dropped.update(range(first, second))
                break
    return dropped


def _drop(words: Sequence[Word], dropped: set[int]) -> list[Word]:
    """The rest, with the capitals and the closing punctuation that the dropped words held."""
    kept: list[Word] = []
    capital, opening = False, ""
    for index, word in enumerate(words):
        before, letters, after = _parts(word)
        if index not in dropped:
            if capital and letters.islower():
                letters = letters[:1].upper() + letters[1:]
            kept.append(replace(word, text=(before or opening) + letters + after))
            capital, opening = False, ""
            continue
        starts_sentence = not kept or _SENTENCE_END.search(kept[-1].text)
        capital = capital or bool(starts_sentence and letters[:1].isupper())
        opening = opening or before
        if not starts_sentence and _SENTENCE_END.search(word.text):
            kept[-1] = replace(kept[-1], text=kept[-1].text.rstrip(",;:") + after)
    return kept
