"""The manual's pages, and the code in them.

A comment on the line before a block changes what is done with it: `<!-- not run: REASON -->`, or
`<!-- file: NAME -->` for one that later commands read. A table's cell that is a whole `sonorant`
command counts as a block.
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = (
    r"^(?:<!-- (?:not run: (?P<reason>.+)|file: (?P<file>\S+)) -->\n)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<code>(?s:.*?))^(?P=indent)```$"
)
_INDENTED = r"(?<=\n\n)(?P<indented>(?:    .+\n)+)"
_CELL = r"\| `(?P<cell>sonorant [^`]+)` (?=\|)"
_BLOCK = re.compile("|".join([_FENCED, _INDENTED, _CELL]), re.MULTILINE)


class Block(NamedTuple):
    language: str
    code: str
    reason: str | None
    file: str | None

    def commands(self):
        """Each one's words, without variables in front or a redirection."""
        if self.language != "sh":
            return
        for line in re.split(r"\n|&&", self.code.replace("\\\n", " ")):
            if words := shlex.split(re.sub(r"^\s*(\w+=\S+ )+| > \S+", "", line), comments=True):
                yield words


def blocks(page):
    """One with no language is taken for the shell's, so that none escapes."""
    for found in _BLOCK.finditer(page.read_text("utf-8")):
        code = found["code"] or found["indented"] or found["cell"]
        yield Block(found["language"] or "sh", code, found["reason"], found["file"])


def prose(page):
    return re.sub(_FENCED, "", page.read_text("utf-8"), flags=re.MULTILINE)


def spans(text):
    """What stands in backticks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
