"""How English speakers read numbers, signs and abbreviations aloud."""

import re
from collections.abc import Callable
from itertools import product

from sonorant.text.numbers import MAX_DIGITS, Speller, spell


def _table(text: str) -> dict[str, list[str]]:
    rows = (row.split(maxsplit=1) for row in text.split(","))
    return {key: " ".join(phrases.split()).split("|") for key, phrases in rows}


# A key with a full stop needs one in the text; the others may have one. "b." is a letter.
_ABBREVIATIONS = _table("""
    mr mister, mrs missus|mrs, ms ms|miz, dr doctor|drive, st saint|street, jr junior, sr senior,
    prof professor|prof, rev. reverend|rev, hon. honorable|hon, gen. general|gen, col. colonel|col,
    capt captain, lt lieutenant, sgt sergeant, maj. major, gov. governor|gov, sen. senator,
    rep. representative|rep, pres. president, messrs messrs, esq esquire, mme madame,
    mlle mademoiselle, mt mount, ft feet|foot|fort, ave avenue|ave, blvd boulevard, rd road,
    hwy highway, apt. apartment|apt, dept department, univ university, co. company|co,
    corp corporation|corp, inc incorporated|inc, ltd limited, bros brothers|bros,
    vs versus|v. s., v. v.|versus, etc et cetera, e.g. for example|e. g., i.e. that is|i. e.,
    cf compare|c. f., viz. namely|viz, approx approximately, fig. figure|fig, vol. volume,
    ch. chapter, pp. pages, tel. telephone, govt government, ph.d. p. h. d.,
    jan. january|jan, feb february|feb, mar. march|mar, apr april, jun. june, jul july,
    aug august, sep september, sept september|sept, oct october, nov november, dec december,
    mon. monday, tue tuesday, tues tuesday, thu thursday, thurs thursday, fri friday,
    km kilometers|kilometer|k. m., cm centimeters|centimeter, kg kilograms|kilos|kilogram,
    mg milligrams|milligram, ml milliliters|m. l., lb pounds|pound, lbs pounds, oz ounces|ounce,
    mph miles per hour|miles an hour|m. p. h., km/h kilometers per hour|kilometers an hour,
    hr hour|h. r., hrs hours, min. minutes|minute|min, hz hertz, khz kilohertz, mhz megahertz,
    ghz gigahertz, kb kilobytes|k. b., mb megabytes|m. b., gb gigabytes|gigs|g. b.,
    kw kilowatts, db decibels|d. b., w/o without, °c degrees celsius|degrees|degrees c.,
    °f degrees fahrenheit|degrees|degrees f.""")
_AFTER_NUMBER = _table("""
    am a. m., pm p. m., k k.|thousand, m million|meters|m., bn billion, b b.|billion,
    mm millimeters|millimeter, g grams|g., l liters|l., h hours|h., min minutes|minute,
    ms milliseconds, sec seconds, in inches|inch, mi miles, x times|x., p pence|p., a a.""")
_SIGNS = _table("""
    % percent, & and, + plus, = equals|equal, @ at, # number|hash|hashtag, ° degrees|degree,
    $ dollars|dollar, £ pounds|pound, € euros|euro, ¥ yen, ₹ rupees|rupee, ¢ cents|cent,
    × times|by, ÷ divided by, ± plus or minus, § section, ½ a half|one half|and a half|half,
    ¼ a quarter|one quarter|and a quarter, ¾ three quarters|and three quarters, ² squared,
    ³ cubed, . dot|point, / slash""")
_SCALES = _table("k thousand|k., m million, mn million, b billion, bn billion, tn trillion")
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_AMOUNT = r"(\d{1,3}(?:[, ]\d{2,3})*[, ]\d{3}|\d+|(?=\.\d))(?:\.(\d+))?"


def _plural(phrase: str) -> str:
    return re.sub("y$", "ie", phrase) + ("es" if phrase.endswith("x") else "s")


def _joined(*choices: list[str]) -> list[str]:
    return [" ".join(phrases) for phrases in product(*choices)]


def _cardinals(number: int) -> list[str]:
    """With and without "and", and with "a" for a leading "one"."""
    forms = spell(number, "en")
    if re.match("one (hundred|thousand|[mb]illion)", forms[-1]):
        forms += ["a" + form[3:] for form in reversed(forms)]
    return forms


def _cardinal(digits: str | int) -> str:
    return spell(int(digits), "en")[0]


def _ordinals(digits: str | int) -> list[str]:
    return spell(int(digits), "en", "ordinal")


def _in_pairs(number: int) -> list[str]:
    """As years and room numbers are read: nineteen oh five, one twenty."""
    high, low = divmod(number, 100)
    if low == 0:
        return [f"{_cardinal(high)} hundred"] if high % 10 else []
    return [f"{_cardinal(high)} {'oh ' * (low < 10)}{_cardinal(low)}"]


def _years(number: int) -> list[str]:
    if 2000 <= number < 2010:
        return _cardinals(number) + _in_pairs(number)
    return _in_pairs(number) + _cardinals(number)[:2]


class EnglishSpeller(Speller):
    def __init__(self) -> None:
        super().__init__("en")
        self._forms: dict[str, Callable[..., list[str]]] = {
            r"(\d+)": self._bare_integer,
            _AMOUNT: self._amount,
            rf"(?:us)?([$£€¥₹]){_AMOUNT}(k|mn?|bn?|tn)?": self._money,
            rf"{_AMOUNT}([$£€¥₹])": lambda whole, part, sign: self._money(sign, whole, part, ""),
            r"(\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?:st|nd|rd|th)": self._ordinal,
            r"'?(\d{1,4})'?s": self._decade,
            r"'(\d\d)": self.integer,
            r"([012]?\d):([0-5]\d)(?:([ap])\.?m\.?)?": self._time,
            r"([01]?\d)\.([0-5]\d)([ap])\.?m\.?": self._time,
            r"(\d{4})-(\d\d)-(\d\d)": lambda year, month, day: self._date(month, day, year),
            r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)": self._date,
            r"(\d{1,3})[/⁄](\d{1,3})": self._fraction,
            r"(\d{3}(?:-\d{3})?-\d{4}|\d+(?:-\d+){3,})": self._digit_string,
            r"([$£€]?[\d,.]*\d)[-–]([$£€]?\d[\d,.]*%?)": self._range,
            r"-([$£€]?[\d.][^-]*)": lambda rest: _joined(
                ["minus", "negative", ""], self.number(rest)[:2]
            ),
            rf"{_AMOUNT}-?([^\d\s]+)": self._measure,
        }

    def abbreviation(self, word: str) -> list[str]:
        return _ABBREVIATIONS.get(word) or _ABBREVIATIONS.get(word.removesuffix("."), [])

    def sign(self, sign: str) -> list[str]:
        return _SIGNS.get(sign, [sign])

    def roman(self, number: int) -> list[str]:
        return [_cardinal(number), f"the {_ordinals(number)[0]}", _ordinals(number)[0]]

    def integer(self, digits: str) -> list[str]:
        spelled = self._digit_string(digits)
        if len(digits) > MAX_DIGITS:
            return spelled
        number = int(digits)
        if digits[0] == "0":
            return spelled + _cardinals(number)[:1]
        if number < 100:
            return _cardinals(number)
        if 1100 <= number < 2100:
            return _years(number) + spelled
        return _cardinals(number) + (_in_pairs(number) if number < 10_000 else []) + spelled

    def number(self, text: str) -> list[str]:
        for pattern, read in self._forms.items():
            if (match := re.fullmatch(pattern, text)) and (said := read(*match.groups(""))):
                return said
        return []

    def _bare_integer(self, digits: str) -> list[str]:
        if len(digits) > 2 or not 0 < int(digits) <= 31:
            return self.integer(digits)
        day = _ordinals(digits)[0]
        return [*self.integer(digits), day, f"the {day}", f"the {day} of"]

    def _digit_string(self, text: str) -> list[str]:
        said = self.digits(re.sub(r"\D", "", text))
        return list(dict.fromkeys([said, said.replace("zero", "oh")]))

    def _amount(self, whole: str, fraction: str = "") -> list[str]:
        whole = re.sub(r"\D", "", whole)
        if len(whole) > MAX_DIGITS:
            return [self.digits(whole + fraction)]
        number = int(whole or 0)
        if not fraction:
            in_hundreds = 1000 < number < 10_000 and number % 100 == 0
            return _cardinals(number) + (_in_pairs(number) if in_hundreds else [])
        heads = _cardinals(number)[:2] if number else ["zero", "", "oh"]
        said = _joined(heads, ["point"], self._digit_string(fraction))
        if len(fraction) == 2 and fraction[0] != "0":  # a price, a time or a version
            said += _joined(heads[:1], ["point", ""], [_cardinal(fraction)])
        if fraction == "5" and number:
            said.append(f"{heads[0]} and a half")
        return said

    def _money(self, sign: str, whole: str, fraction: str, scale: str) -> list[str]:
        many, one = _SIGNS[sign][0], _SIGNS[sign][-1]
        if scale:
            return _joined(self._amount(whole, fraction)[:2], _SCALES[scale], [many, ""])
        if not fraction.strip("0"):
            if whole == "1":
                return [f"one {one}", f"a {one}", "one"]
            amounts = self._amount(whole)
            return [*_joined(amounts, [many]), amounts[0], f"{amounts[0]} {one}"]
        if len(fraction) != 2:
            return _joined(self._amount(whole, fraction)[:3], [many, ""])
        small = _cardinal(fraction)
        cents = f"{small} {'pence' if sign == '£' else 'cent' if small == 'one' else 'cents'}"
        if not whole.strip("0"):
            return [cents, small]
        large = self._amount(whole)[0]
        units = [f"one {one}", f"a {one}"] if whole == "1" else [f"{large} {many}"]
        bare = f"{large} {'oh ' * (fraction[0] == '0')}{small}"
        return [*_joined(units, [f"and {cents}", small, cents]), bare]

    def _measure(self, whole: str, fraction: str, unit: str) -> list[str]:
        names = (
            _AFTER_NUMBER.get(unit.replace(".", "")) or _SIGNS.get(unit) or self.abbreviation(unit)
        )
        return _joined(self._amount(whole, fraction)[:4], names)

    def _ordinal(self, digits: str) -> list[str]:
        forms = _ordinals(digits.replace(",", ""))
        return [*forms, f"the {forms[0]}", f"the {forms[0]} of"]

    def _decade(self, digits: str) -> list[str]:
        forms = _years(int(digits))[:1] if len(digits) == 4 else self.integer(digits)[:1]
        if len(digits) == 4 and int(digits[2:]):
            forms.append(_cardinal(digits[2:]))
        return [*map(_plural, forms), *([f"{forms[0]} seconds"] if len(digits) < 4 else [])]

    def _time(self, hours: str, minutes: str, half: str) -> list[str]:
        hour, minute = int(hours), int(minutes)
        stated, this, following = map(_cardinal, (hour, hour % 12 or 12, hour % 12 + 1))
        if minute == 0:
            said = [f"{this} o'clock", this, f"{stated} hundred", stated]
        else:
            tail = f"{'oh ' * (minute < 10)}{_cardinal(minute)}"
            said = [f"{stated} {tail}", f"{this} {tail}"]
            if minute % 5 == 0:
                gap = min(minute, 60 - minute)
                spans = {15: ["quarter", "a quarter"], 30: ["half"]}.get(gap, [_cardinal(gap)])
                said += _joined(spans, [f"past {this}" if minute <= 30 else f"to {following}"])
        return _joined(said, [f"{half}. m." if half else ""])

    def _date(self, first: str, second: str, year: str) -> list[str]:
        said = []
        for month, day in ((int(first), int(second)), (int(second), int(first))):
            if 1 <= month <= 12 and 1 <= day <= 31:
                name, nth = _MONTHS[month - 1], _ordinals(day)[0]
                said += [f"{name} {nth}", f"the {nth} of {name}"]
        if said:
            said.append(f"{_cardinal(first)} {_cardinal(second)}")
        return _joined(said, _years(int(year))[:1] if len(year) == 4 else self.integer(year)[:1])

    def _fraction(self, above: str, below: str) -> list[str]:
        top, bottom = _cardinal(above), _cardinal(below)
        plain = _joined([top], ["", "over", "out of"], [bottom])
        if not 0 < int(above) < int(below):
            return plain
        part = {2: "half", 4: "quarter"}.get(int(below), _ordinals(below)[0])
        if top == "one":
            return [*_joined(["one", "a", "and a"], [part]), *plain]
        return [f"{top} {part}s", f"and {top} {part}s", *plain]

    def _range(self, low: str, high: str) -> list[str]:
        if low[0] in "$£€":  # the unit is said once, at the end
            low, high = low[1:], low[0] + high.lstrip("$£€")
        return _joined(self.number(low)[:1], ["to", "", "through"], self.number(high)[:2])
