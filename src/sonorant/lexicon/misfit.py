"""Tells when a text is plainly not in a lexicon's language."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from sonorant.text.tokens import Token, normalise

# An English dictionary lists most short foreign words as names, so they need a list of their own.
_FOREIGN = frozenset(
    """de het een ik je jij niet dat wat zijn ze er maar ook nog zo dit wel naar hier daar wij hij
    heb kan dan te op aan voor bij nu als hoe weer mij uit moet geen goed ben zou zal toch eens
    der das und ist nicht ich du sie wir ein eine zu mit auf den dem sich auch wie wer von im aber
    noch nur wenn mir mich dich doch sehr ja nein kann hast habe haben sind bist schon mal da
    mein meine wieder warum viele ihr uns oder nach einen
    le la les et est un une des il elle ne pas que qui ce en au aux dans sur nous vous tu se sont
    avec mais ou cette ces ses sa mon moi tout bien très à été ça
    oui c'est pourquoi fait faire suis peut
    el los las es una por para con del lo su muy pero como más yo mi si esta este y
    di che non sono della gli io ma questo não uma em os eu você
    och att det är jag inte på og ikke nie się jest na że je jsem ir yra kad""".split()  # noqa: SIM905
)
_ENGLISH = frozenset(
    """the and of to it you that he she they this with his her for not but are were have had has be
    been at on as by from or what which who there their my your our would will can could should if
    when how about out up all said i it's i'm don't that's yes yeah""".split()  # noqa: SIM905
)
_SHARED = frozenset(["of", "had", "her", "to", "on", "as", "i", "will", "are", "at", "for", "by"])


def scripts(text: Iterable[str]) -> Counter[str]:
    """How many letters of each script there are."""
    counts: Counter[str] = Counter()
    for letter, count in Counter(text).items():
        if letter.isalpha():
            counts[unicodedata.name(normalise(letter)[:1] or letter, "unknown").split()[0]] += count
    return counts


def other_script(tokens: Sequence[Token], own: Counter[str]) -> str | None:
    """A reason if most letters are in scripts that the dictionary hardly uses."""
    found = scripts("".join(token.text for token in tokens if token.readings))
    foreign = Counter({name: n for name, n in found.items() if own[name] < 0.01 * own.total()})
    if 2 * foreign.total() <= found.total():
        return None
    theirs, ours = (counts.most_common(1)[0][0].title() for counts in (foreign, own))
    return f"the text is in {theirs} script and the dictionary in {ours}".replace("Cjk", "Han")


def not_english(tokens: Sequence[Token], known: Callable[[str], bool]) -> str | None:
    """A reason if foreign words are many, and outweigh the commonest English ones."""
    words = [
        (token.text, normalise(token.text), token.readings)
        for token in tokens
        if token.readings and not token.fragment and token.text[0].isalpha()
    ]
    foreign, english, names = [], 0.0, 0
    for text, key, readings in words:
        if key in _ENGLISH:
            english += 0.5 if key in _SHARED else 1
        elif key in _FOREIGN:
            foreign.append(text)
        elif text[0].isupper() and not text.isupper():
            names += 1  # names come from every language
        elif not all(map(known, readings[0])):
            foreign.append(text)
    examples = list(dict.fromkeys(foreign))
    if len(examples) < 2 or len(foreign) < max(0.3 * (len(words) - names), 2 * english + 1):
        return None
    # Rare English words are unlisted too, so with no sign of another language it takes more.
    signs = any(key in _FOREIGN or not key.isascii() for key in map(normalise, examples))
    if not signs and (len(examples) < 3 or (len(examples) < 5 and 2 * len(foreign) <= len(words))):
        return None
    if all(example[0].isupper() and not example.isupper() for example in examples):
        return None
    return f"{len(foreign)} of its {len(words)} words are not English ({', '.join(examples[:4])})"
