"""What a phone symbol says about its sound, in IPA, ARPAbet or plain letters."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

_PLACES = (
    "bilabial", "labiodental", "dental", "alveolar", "postalveolar", "retroflex", "palatal",
    "velar", "uvular", "pharyngeal", "glottal",
)  # fmt: skip
# The IPA chart: a voiceless and a voiced symbol for each place.
_CONSONANTS = {
    "stop": "pb .. .. td .. ʈɖ cɟ kɡ qɢ ʡ. ʔ.",
    "nasal": ".m .ɱ .. .n .. .ɳ .ɲ .ŋ .ɴ .. ..",
    "trill": ".ʙ .. .. .r .. .. .. .. .ʀ .. ..",
    "tap": ".. .ⱱ .. .ɾ .. .ɽ .. .. .. .. ..",
    "fricative": "ɸβ fv θð sz ʃʒ ʂʐ çʝ xɣ χʁ ħʕ hɦ",
    "liquid": ".. .. .. .l .ɹ .ɻ .ʎ .ʟ .. .. ..",
    "glide": "ʍw .ʋ .. .. .. .. .j .ɰ .. .. ..",
}
# Height from close (0) to open (6), backness from front (0) to back (2), unrounded then rounded.
_VOWELS = {
    "iy": (0, 0), "ɨʉ": (0, 1), "ɯu": (0, 2), "ɪʏ": (1, 0.3), ".ʊ": (1, 1.7), "eø": (2, 0),
    "ɘɵ": (2, 1), "ɤo": (2, 2), "ə.": (3, 1), "ɛœ": (4, 0), "ɜɞ": (3.5, 1), "ʌ.": (4.3, 1.4),
    ".ɔ": (4, 2), "æ.": (5.2, 0), "ɐ.": (5, 1), "aɶ": (6, 1.1), "ɑɒ": (6, 1.8),
}  # fmt: skip


def _pairs(text: str) -> dict[str, str]:
    fields = text.split()
    return dict(zip(fields[::2], fields[1::2], strict=True))


_ARPABET = _pairs("""
    AA ɑ AE æ AH ʌ AO ɔ AW aʊ AX ə AXR ə˞ AY aɪ EH ɛ ER ɜ˞ EY eɪ IH ɪ IX ɨ IY i OW oʊ OY ɔɪ UH ʊ
    UW u UX ʉ AH0 ə ER0 ə˞ B b CH tʃ D d DH ð DX ɾ EL l̩ EM m̩ EN n̩ F f G ɡ HH h HV ɦ JH dʒ K k L l
    M m N n NG ŋ NX n P p Q ʔ R ɹ S s SH ʃ T t TH θ V v W w WH ʍ Y j Z z ZH ʒ""")
# Rarer IPA and X-SAMPA symbols, and the letters of alphabets, in the symbols of the charts.
_EQUIVALENTS = _pairs("""
    g ɡ ɫ l ɭ l ɺ ɾ ɬ ʃ ɮ ʒ ɕ ʃʲ ʑ ʒʲ ɥ jʷ ɧ x ɓ b ɗ d ʄ ɟ ɠ ɡ ʛ ɢ ʘ p ǀ t ǃ t ǂ c ǁ t ʜ ħ ʢ ʕ
    ʦ ts ʣ dz ʧ tʃ ʤ dʒ ʨ tʃʲ ʥ dʒʲ ɚ ə˞ ɝ ɜ˞ ᵻ ɨ ᵿ ʉ ɿ ɨ ʅ ɨ @ ə { æ 2 ø 9 œ 6 ɐ 3 ɜ 4 ɾ ? ʔ
    ß s þ θ ł w đ d ı ɯ š ʃ ž ʒ č tʃ ć tʃʲ ś ʃʲ ź ʒʲ ż ʒ ş ʃ ș ʃ ț ts ñ ɲ ń ɲ ň ɲ ö ø ü y å ɔ
    α a γ ɣ δ ð ε e ζ z η i ι i κ k λ l μ m ν n ξ ks ο o π p ρ r σ s ς s τ t υ i φ f ψ ps ω o
    а a б b в v г ɡ д d е e ё o ж ʒ з z и i й j к k л l м m н n о o п p р r с s т t у u ф f х x
    ц ts ч tʃ ш ʃ щ ʃʲ ъ ə ы ɨ ь j э ɛ ю u я a і i ї i є e ґ ɡ ў w ј j љ ʎ њ ɲ ћ tʃʲ ђ dʒʲ џ dʒ
    ѕ dz ә æ ө ø ү y ұ ʊ қ q ғ ʁ ң ŋ һ h""")
_MODIFIERS = {
    "long": "ːˑ:",
    "nasalised": "\u0303~",
    "palatalised": "ʲ",
    "labialised": "ʷ",
    "aspirated": "ʰʱ",
    "rhotic": "˞",
    "syllabic": "\u0329\u030d",
    "nonsyllabic": "\u032f\u0311",
}
_TONE_LETTERS = re.compile('[ˈˌ˥-˩ꜛꜜ↗↘⁰¹²³⁴-⁹]|^["%]')
_TONE_DIGITS = re.compile(r"(?<=[^\d_])_?\d+$")
_TONE_ACCENTS = "\u0300\u0301\u0302\u0304\u030b\u030c\u030f\u1dc4\u1dc5\u1dc6\u1dc7\u1dc8\u1dc9"
# Manners that are more alike than most, whose distance is otherwise 4.
_MANNER_DISTANCES = {
    frozenset(pair.split()): distance
    for pair, distance in {
        "stop affricate": 1.5, "affricate fricative": 1.2, "stop fricative": 2.5, "tap trill": 0.5,
        "tap liquid": 1.0, "trill liquid": 1.0, "tap stop": 1.8, "liquid glide": 2.0,
        "glide fricative": 1.5, "liquid fricative": 3.0, "nasal liquid": 3.0, "nasal stop": 3.0,
    }.items()
}  # fmt: skip


@dataclass(frozen=True)
class _Sound:
    manner: str
    voiced: bool
    place: int = 0
    start: tuple[float, float, bool] | None = None  # a vowel's height, backness and rounding
    end: tuple[float, float, bool] | None = None  # where it glides to
    traits: frozenset[str] = frozenset()


def _chart() -> Iterator[tuple[str, _Sound]]:
    for kind, row in _CONSONANTS.items():
        for place, pair in enumerate(row.split()):
            for is_voiced, symbol in enumerate(pair):
                traits = {"lateral"} if symbol in "lʎʟ" else set()
                traits |= {"rhotic"} if symbol in "rɾɽɹɻʀʁ" else set()
                traits |= {"sibilant"} if symbol in "szʃʒʂʐ" else set()
                vowel = {"j": (0, 0, False), "w": (0, 2, True)}.get(symbol)
                yield symbol, _Sound(kind, bool(is_voiced), place, vowel, vowel, frozenset(traits))
    for pair, (height, backness) in _VOWELS.items():
        for rounded, symbol in enumerate(pair):
            quality = (height, backness, bool(rounded))
            yield symbol, _Sound("vowel", True, 0, quality, quality)


_CHART = {symbol: sound for symbol, sound in _chart() if symbol != "."}


@lru_cache(1 << 14)
def base_phone(phone: str) -> str:
    """The phone without stress or tone, so that AH0 and AH1, or ma1 and ma3, share their data."""
    bare = _TONE_DIGITS.sub("", _TONE_LETTERS.sub("", phone))
    kept, bears_tone = [], False
    for character in unicodedata.normalize("NFD", bare):
        if not unicodedata.combining(character):  # the caron of č is no tone, and that of ǎ is
            sound = _CHART.get(character)
            bears_tone = character in "mŋ" or (sound is not None and sound.manner == "vowel")
        if not (bears_tone and character in _TONE_ACCENTS):
            kept.append(character)
    return unicodedata.normalize("NFC", "".join(kept)) or phone


def is_arpabet(phones: Sequence[str]) -> bool:
    """Whether this is an inventory of English phones in ARPAbet, in either case."""
    bases = {base_phone(phone).upper() for phone in phones}
    listed = bases & _ARPABET.keys()
    return len(listed) > 0.9 * len(bases) and any(len(base) > 1 for base in listed)


def _in_chart_symbols(character: str) -> str:
    if character in _CHART or character in _EQUIVALENTS:
        return _EQUIVALENTS.get(character, character)
    if len(parts := unicodedata.normalize("NFD", character)) > 1:
        return "".join(map(_in_chart_symbols, parts))
    # Most other scripts name a letter after its sound: HEBREW LETTER BET, DEVANAGARI LETTER KA.
    name = unicodedata.name(character, "")
    named = re.search(r"(?:LETTER|VOWEL SIGN|CHARACTER|SEONG) (?:FINAL )?([CSZ]H|[A-Z])", name)
    if named and not name.startswith(("LATIN", "MODIFIER", "COMBINING")):
        return _ARPABET.get(named[1], named[1].lower().replace("j", "dʒ"))
    return character


@lru_cache(1 << 14)
def _sound(phone: str) -> _Sound | None:
    base = base_phone(phone)
    if base in _ARPABET or (len(base) > 1 and base.upper() in _ARPABET):
        symbols = _ARPABET.get(phone.upper()) or _ARPABET[base.upper()]
    elif base.lower() in ("sil", "sp", "spn", "nsn") or base[:1] in "<[+":
        return None
    else:
        symbols = "".join(map(_in_chart_symbols, base.lower()))
    parts = [_CHART[symbol] for symbol in symbols if symbol in _CHART]
    if not parts:
        return None
    traits = {name for name, marks in _MODIFIERS.items() if any(m in symbols for m in marks)}
    first, last = parts[0], parts[-1]
    vowels = [part for part in parts if part.manner == "vowel"]
    if vowels:
        sound = replace(vowels[0], end=last.end or vowels[-1].end)
        traits |= last.traits & {"rhotic"}
        traits |= {"nasalised"} if last.manner == "nasal" else set()
    elif first.manner == "stop" and last.manner == "fricative" and _PLACES[last.place] != "glottal":
        sound = replace(last, manner="affricate", voiced=first.voiced)
    else:
        sound = last if first.manner == "nasal" and last.manner == "stop" else first
    traits |= {"long"} if len(parts) == 2 and first == last else set()
    if "\u0325" in symbols or "\u030a" in symbols:
        sound = replace(sound, voiced=False)
    return replace(sound, traits=sound.traits | traits)


def manner(phone: str) -> str | None:
    """One of vowel, stop, affricate, fricative, nasal, liquid, glide, tap and trill."""
    return sound.manner if (sound := _sound(phone)) else None


def voiced(phone: str) -> bool | None:
    return sound.voiced if (sound := _sound(phone)) else None


def _stress(phone: str) -> str | None:
    if "ˈ" in phone or "ˌ" in phone:
        return "primary" if "ˈ" in phone else "secondary"
    if phone[:-1].upper() in _ARPABET:
        return {"0": "unstressed", "1": "primary", "2": "secondary"}.get(phone[-1])
    return None


def has_primary_stress(phone: str) -> bool:
    return _stress(phone) == "primary"


def _position(sound: _Sound) -> float:
    """A palatal nasal or liquid is made with the tongue's blade, and sounds more like n than ŋ."""
    forward = _PLACES[sound.place] == "palatal" and sound.manner in ("nasal", "liquid")
    return sound.place - 1.5 * forward


def _distance(a: _Sound, b: _Sound) -> float:
    traits = a.traits ^ b.traits
    distance = 0.2 * len(traits) + len(traits & {"lateral", "rhotic", "sibilant"})
    if a.start and a.end and b.start and b.end:
        for weight, p, q in ((1.0, a.start, b.start), (0.5, a.end, b.end)):
            distance += weight * (0.5 * abs(p[0] - q[0]) + abs(p[1] - q[1]) + 0.6 * (p[2] != q[2]))
        glides = [s.manner == "glide" or "nonsyllabic" in s.traits for s in (a, b)]
        return distance + 1.5 * (glides[0] != glides[1])
    if "vowel" in (a.manner, b.manner):
        return distance + 12
    if a.manner != b.manner:
        distance += _MANNER_DISTANCES.get(frozenset((a.manner, b.manner)), 4.0)
    return distance + 0.5 * abs(_position(a) - _position(b)) + 0.9 * (a.voiced != b.voiced)


def nearest_phone(phone: str, known: Sequence[str]) -> str | None:
    """The known phone that is articulated most like `phone`, or None if that cannot be told."""
    if phone in known:
        return phone
    if (sound := _sound(phone)) is None:
        return None
    stress = _stress(phone) or "primary"  # an unmarked vowel is a full one
    ranks = [
        (_distance(sound, other), _stress(candidate) not in (stress, None), candidate)
        for candidate in known
        if (other := _sound(candidate))
    ]
    return min(ranks)[2] if ranks else None


def classes_of(phone: str) -> frozenset[str]:
    """The names of the natural classes to which a phone belongs."""
    if (sound := _sound(phone)) is None:
        return frozenset()
    names = {sound.manner, *sound.traits}
    obstruent = sound.manner in ("stop", "affricate", "fricative")
    names |= {"obstruent" if obstruent else "sonorant", "voiced" if sound.voiced else "voiceless"}
    if sound.manner == "vowel" and sound.start:
        height, backness, rounded = sound.start
        names.add("high" if height < 2 else "mid" if height < 5 else "low")
        names.add("front" if backness < 0.7 else "central" if backness < 1.6 else "back")
        names.add("rounded" if rounded else "unrounded")
        names.add("monophthong" if sound.start == sound.end else "diphthong")
        if stress := _stress(phone):
            names.add("unstressed" if stress == "unstressed" else "stressed")
        return frozenset(names)
    region = ("labial",) * 2 + ("coronal",) * 4 + ("dorsal",) * 3 + ("guttural",) * 2
    names |= {"consonant", _PLACES[sound.place], region[sound.place]}
    if sound.manner in ("liquid", "glide", "tap", "trill"):
        names.add("approximant")
    return frozenset(names)


CLASS_NAMES = frozenset(_MODIFIERS).union(*map(classes_of, [*_CHART, "AY1", "AH0", "CH"]))


def phonetic_classes(phones: Sequence[str]) -> dict[str, frozenset[str]]:
    """The natural classes that have members among `phones`, by name."""
    members = defaultdict(set)
    for phone in phones:
        names = classes_of(phone)
        for name in names:
            members[name].add(phone)
        for voicing in names & {"voiced", "voiceless"}:
            for kind in names & {"stop", "fricative", "obstruent"}:
                members[f"{voicing}-{kind}"].add(phone)
    return {name: frozenset(members[name]) for name in sorted(members)}
