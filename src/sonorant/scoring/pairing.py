"""Which hypothesis belongs to which reference."""

from collections import Counter
from collections.abc import Collection

from sonorant.formats.fields import token


def pair_names(references: Collection[str], hypotheses: Collection[str]) -> dict[str, str]:
    """Equal names pair. So do `anna/01` and `01`, where neither could mean anything else."""
    pairs = {name: name for name in references if name in hypotheses}
    ours, theirs = _by_last_part(references), _by_last_part(hypotheses)
    for key, name in ours.items():
        if key in theirs and ("/" not in name or "/" not in theirs[key]):
            pairs[name] = theirs[key]
    return pairs


def _by_last_part(names: Collection[str]) -> dict[str, str]:
    keys = {name: token(name.rpartition("/")[2]).casefold() for name in names}
    uses = Counter(keys.values())
    return {key: name for name, key in keys.items() if uses[key] == 1}
