"""Write the units that training would choose, for a person to inspect and edit."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from sonorant.choices import choose
from sonorant.corpus.layouts import read_corpus
from sonorant.errors import SonorantError, UsageError
from sonorant.files import atomic_write
from sonorant.lexicon.unit_files import inventory_text, parts_text
from sonorant.tasks.train import training_lexicon
from sonorant.text.tokens import word_counts
from sonorant.training.methods import UNITS
from sonorant.training.units import LongUnits, UnitSet
from sonorant.types import StrPath, path_list

logger = logging.getLogger(__name__)


def units(
    corpus: StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    *,
    units: str = "mixed",
    dictionary: StrPath | None = None,
    language: str | None = None,
) -> UnitSet:
    """The unit set of a corpus's transcripts. No audio is read.

    The folder `output` gets inventory.txt, lexicon.txt and, unless the units are words,
    syllables.txt. The settings of the same names take them back. No file is replaced.
    """
    method = choose("units", units, UNITS)
    if not isinstance(method, LongUnits):
        remedy = "Choose from: word, syllable, context-syllable, mixed."
        raise UsageError(f"the units '{units}' are just the dictionary's phones", remedy)
    method.check()
    found = read_corpus(path_list(corpus))
    for problem in found.problems:
        logger.warning("%s", problem)
    if not found.recordings:
        raise SonorantError("there is no recording with a transcript")
    lexicon = training_lexicon(found.recordings, dictionary, language)
    said = (u.text for r in found.recordings if r.transcript for u in r.transcript.utterances)
    words = word_counts(Counter(token for text in said for token in lexicon.tokenise(text)))
    inventory, counts = chosen = method.unit_set(words, lexicon)
    if output is None:
        return chosen

    entries = [(w, v.phones) for w, (vs, _) in lexicon.pronounce(sorted(words)).items() for v in vs]
    listed = dict(counts)
    listed |= {unit: 0.0 for unit in inventory.units if unit not in listed}
    texts = {
        "inventory.txt": inventory_text(listed.items(), inventory.ranks),
        "lexicon.txt": parts_text((word, inventory.spell(phones)) for word, phones in entries),
    }
    if not inventory.whole:
        texts["syllables.txt"] = parts_text((w, inventory.candidates(p)) for w, p in entries)
    for name in texts:
        if (path := Path(output, name)).exists():
            raise UsageError("exists, and may hold your edits", "Name another folder.", path=path)
    with ExitStack() as drafts:  # all or none, since a second run would refuse a part
        for name, text in texts.items():
            drafts.enter_context(atomic_write(Path(output, name))).write_text(text, "utf-8")
    return chosen
