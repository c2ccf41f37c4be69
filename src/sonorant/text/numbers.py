"""Numbers in words, in any language for which Unicode CLDR has rules."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

MAX_DIGITS = 15  # longer numbers are read digit by digit

_SIGNS = ("%", ",", "€", "$", "&")
_SIGN_WORDS = {
    "cs": ("procent|procenta", "celá|celých", "eur|euro", "dolarů", "a"),
    "da": ("procent", "komma", "euro", "dollar", "og"),
    "de": ("prozent", "komma", "euro", "dollar", "und"),
    "el": ("τοις εκατό", "κόμμα", "ευρώ", "δολάρια", "και"),
    "es": ("por ciento", "coma|punto", "euros", "dólares", "y"),
    "fr": ("pour cent", "virgule", "euros", "dollars", "et"),
    "it": ("per cento", "virgola", "euro", "dollari", "e"),
    "lt": ("procentų|procentai", "kablelis", "eurų|eurai", "dolerių|doleriai", "ir"),
    "nl": ("procent", "komma", "euro", "dollar", "en"),
    "pl": ("procent", "przecinek", "euro", "dolarów|dolary", "i"),
    "pt": ("por cento", "vírgula", "euros", "dólares", "e"),
    "ru": ("процентов|процента", "запятая|целых|и", "евро", "долларов|доллара", "и"),
    "sv": ("procent", "komma", "euro", "dollar", "och"),
    "zh": ("百分之", "点", "欧元", "美元", "和"),
}
_GROUPED = r"[1-9]\d{0,2}(?:[ .,']\d{3})+"
_NUMBER = re.compile(
    rf"(?P<before>[$€£¥%])?(?P<whole>{_GROUPED}|\d+)(?:[.,](?P<fraction>\d+))?"
    r"(?:(?P<after>[$€£¥%])|-?(?P<ending>[^\W\d]{1,4}|°))?"
)
_ORDINAL_ENDING = re.compile("e|er|re|ère|ème|de|ste|te|ter|[oaºª°]|[а-я]{1,3}|ος|η|ο")


@cache
def _engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    supported = language in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(language) if supported else None


def spell(number: int, language: str, kind: str = "cardinal") -> list[str]:
    """The forms (genders, cases) of a cardinal, ordinal or year, the plainest first."""
    from unicode_rbnf.engine import RbnfError

    if (engine := _engine(language)) is None:
        return []
    wanted = {"cardinal": "numbering$|cardinal", "ordinal": "ordinal", "year": "numbering-year"}
    names = [
        name
        for name, rules in engine.rulesets.items()
        if not rules.is_private and re.match(f"spellout-({wanted[kind]})", name)
    ]
    forms = []
    for name in sorted(names, key=lambda name: ("financial" in name, name.count("-"))):
        try:
            forms.append("".join(engine.iter_format_number(number, name)).replace("\xad", ""))
        except (RbnfError, RecursionError):
            continue  # this set of rules does not reach so far
    return [form for form in dict.fromkeys(forms) if form and not re.search(r"\d", form)]


class Speller:
    """Says what is not written in letters. Each method lists phrases, the likeliest first."""

    def __init__(self, language: str | None) -> None:
        self.language = language or ""
        self._signs = dict(zip(_SIGNS, _SIGN_WORDS.get(self.language, ()), strict=False))

    def abbreviation(self, word: str) -> list[str]:
        """Expansions of a normalised word, which has its full stop if the text had one."""
        return []

    def sign(self, sign: str) -> list[str]:
        """A sign with no known name is its own word, which a dictionary or espeak-ng may have."""
        return self._signs.get(sign, sign).split("|")

    def roman(self, number: int) -> list[str]:
        return spell(number, self.language)[:1] + spell(number, self.language, "ordinal")[:3]

    def digits(self, digits: str) -> str:
        return " ".join((spell(int(digit), self.language) or [digit])[0] for digit in digits)

    def integer(self, digits: str) -> list[str]:
        if len(digits) > MAX_DIGITS:
            return [self.digits(digits)]
        number = int(digits)
        forms = spell(number, self.language) or [digits]
        if len(digits) > 1 and digits[0] == "0":
            return [self.digits(digits), forms[0]]
        years = spell(number, self.language, "year") if 1100 <= number < 2100 else []
        return years + forms[:5] + ([self.digits(digits)] if len(digits) > 2 else [])

    def number(self, text: str) -> list[str]:
        """Readings of one whole numeric expression, or none if `text` is not one."""
        if not (match := _NUMBER.fullmatch(text)):
            return []
        whole, fraction, ending = re.sub(r"\D", "", match["whole"]), *match.group(3, 5)
        ordinals = spell(int(whole), self.language, "ordinal") if len(whole) < 5 else []
        if ending:
            if fraction or not _ORDINAL_ENDING.fullmatch(ending):
                return []
            return [form for form in ordinals if form.endswith(ending)] or ordinals
        said = self.integer(whole)
        if fraction:
            tails = [self.integer(fraction)[0], self.digits(fraction)]
            points = [*self._signs.get(",", "").split("|"), ""]
            said = [f"{said[0]} {point} {tail}" for point in points for tail in tails]
        if sign := match["before"] or match["after"]:
            names = self.sign(sign)
            leads = sign == "%" and self.language in ("zh", "tr")
            return [f"{n} {s}" if leads else f"{s} {n}" for s in said[:3] for n in names]
        is_day = not fraction and len(whole) <= 2 and 0 < int(whole) <= 31
        return said + ordinals[: 2 * is_day]
