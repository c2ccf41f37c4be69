"""NIST's trn format: an utterance a line, with its name in brackets at the end."""

import re

from sonorant.errors import SonorantError

_LINE = re.compile(r"(.*)\(([^()]+)\)")


def parse_trn(text: str) -> dict[str, str]:
    """Each utterance's words, with their markup, by its name."""
    utterances: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(";;"):
            continue
        if not (match := _LINE.fullmatch(line)):
            cause = f"line {number} does not end with its utterance's name in brackets"
            raise SonorantError(cause, "Write lines such as: hello world (anna-001)")
        if (name := match[2].strip()) in utterances:
            raise SonorantError(f"line {number} repeats the name {name}", "Rename one of them.")
        utterances[name] = match[1].strip()
    return utterances
