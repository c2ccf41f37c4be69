"""Language codes."""

import re

# Codes of espeak-ng and ISO 639-3, and those that CLDR files under another name.
_ALIASES = {
    "cmn": "zh", "zho": "zh", "nb": "no", "eng": "en", "nld": "nl", "deu": "de", "fra": "fr",
    "spa": "es", "ita": "it", "por": "pt", "rus": "ru", "pol": "pl", "ces": "cs", "lit": "lt",
    "ell": "el", "swe": "sv", "jpn": "ja", "english": "en",
}  # fmt: skip


def primary_language(code: str | None) -> str | None:
    """The bare language of a code: en for en-US, zh for cmn, lt for lt:stress=no."""
    if not code:
        return None
    language = re.split("[-_:]", code.lower())[0]
    return _ALIASES.get(language, language)


def differ(code: str | None, other: str | None) -> bool:
    """Whether both name a language, and not the same one."""
    return bool(code and other) and primary_language(code) != primary_language(other)
