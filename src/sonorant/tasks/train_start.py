"""What training starts from: nothing, or the bundled model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median

from sonorant.corpus.layouts import Recording
from sonorant.errors import SonorantError, UsageError
from sonorant.lexicon.lexicon import Lexicon
from sonorant.lexicon.phones import base_phone
from sonorant.model.file import ENGLISH, load_model
from sonorant.model.model import Model
from sonorant.tasks.train_methods import Methods
from sonorant.training.seed import borrowed

STARTS = ("auto", "flat", ENGLISH)

_FEW_MINUTES, _SECONDS_A_PHONE = 600.0, 15.0
_SURVEYED = 24  # recordings whose headers stand for the corpus


def seed_model(
    start: str, methods: Methods, lexicon: Lexicon, has_little: Callable[[], bool]
) -> Model | None:
    """The bundled model in the lexicon's phones, if that is the start."""
    if start == "flat" or (start == "auto" and (methods.against_borrowing or not has_little())):
        return None
    model = borrowed(load_model(ENGLISH), lexicon)
    if not model and start == ENGLISH:
        raise UsageError("the phones are neither IPA nor ARPAbet", "Use `--start flat`.")
    return model and replace(model, compensation=None)


def is_little(seconds: float, recordings: Sequence[Recording], lexicon: Lexicon) -> bool:
    """Too little for a flat start to learn every phone. A small vocabulary needs less."""
    if seconds >= _FEW_MINUTES:
        return False
    tokens = (t for r in recordings if r.transcript for t in lexicon.tokenise(r.transcript.text))
    entries = lexicon.pronounce({word for t in tokens for said in t.readings[:1] for word in said})
    phones = {
        base_phone(p) for e in entries.values() for v in e.pronunciations[:1] for p in v.phones
    }
    return seconds < _SECONDS_A_PHONE * len(phones)


def survey(recordings: Sequence[Recording]) -> tuple[float, float]:
    """The corpus's usual sampling rate and its length in seconds, from a sample of headers."""
    infos = []
    for recording in recordings[:: -(-len(recordings) // _SURVEYED)]:
        try:
            infos.append(recording.audio.info())
        except SonorantError:
            continue  # it is reported when it is read
    if not infos:
        return float("inf"), 0.0
    seconds = sum(info.duration or 0.0 for info in infos) * len(recordings) / len(infos)
    return median(info.rate for info in infos), seconds
