"""What a corpus of HTK's feature files or phone labels asks of a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sonorant.corpus.feature_file import FeatureFile
from sonorant.corpus.htk import is_mlf
from sonorant.corpus.recording import Recording
from sonorant.decoding.htk import Header
from sonorant.errors import UsageError
from sonorant.features.front_end import FrontEnd
from sonorant.features.htk import HtkFiles, HtkFrontEnd, check_hears, stored_form
from sonorant.lexicon.dictionary import Dictionary, read_dictionary
from sonorant.lexicon.phone_lexicon import PhoneLexicon
from sonorant.model.model import Model
from sonorant.text.tokens import normalise
from sonorant.types import StrPath

# With no dictionary, labels are phones if there are so many different ones, most of them short.
_PHONE_COUNTS, _LONGEST_PHONE, _MOST = range(5, 301), 3, 0.9
_FEWEST_USES = 3  # of a label, on average


def suited(model: Model, recordings: Sequence[Recording]) -> Model:
    """The model at work on these recordings: on feature files or phone labels, if they are so."""
    labels = _labels(recordings)
    if (
        labels
        and labels.keys() <= set(model.hmms.phones)
        and _are_phones(labels, model.lexicon.dictionary)
    ):
        model = replace(model, lexicon=PhoneLexicon.of(model.hmms.phones))
    front_end = reading(model.front_end, recordings)
    if front_end is model.front_end:
        return model
    if model.matcher or (model.acoustic and model.acoustic.name == "wavelet-tree"):
        raise UsageError("this kind of model listens to the sound itself", "Give the audio.")
    return replace(model, front_end=front_end, refiner=None, compensation=None, channels=())


def reading(front_end: FrontEnd, recordings: Sequence[Recording]) -> FrontEnd:
    """The front end for their sound, or for their features."""
    if (header := feature_header(recordings)) is None:
        if recordings:
            check_hears(front_end)
        return front_end
    own, path = stored_form(front_end), recordings[0].audio.path
    if not isinstance(own, HtkFrontEnd):
        raise UsageError(
            f"holds HTK features, and the front end {own.name} works on sound",
            "Give the audio, or a model that was imported from HTK or trained on such files.",
            path=path,
        )
    if reason := own.mismatch(header):
        raise UsageError(reason, "Give the features that the model is for.", path=path)
    return HtkFiles(own, header.kind)


def feature_header(recordings: Sequence[Recording]) -> Header | None:
    """Of the first, if they are feature files. The corpus reader has seen that they are alike."""
    audio = recordings[0].audio if recordings else None
    return audio.header if isinstance(audio, FeatureFile) else None


def phone_lexicon(recordings: Sequence[Recording], path: StrPath | None) -> PhoneLexicon | None:
    """If their labels are phones."""
    if not (labels := _labels(recordings)):
        return None
    dictionary = None if path is None else read_dictionary(path)
    if dictionary is None:
        short = sum(len(label) <= _LONGEST_PHONE and not label.isdigit() for label in labels)
        phonetic = len(labels) in _PHONE_COUNTS and short >= _MOST * len(labels)
        phonetic &= labels.total() >= _FEWEST_USES * len(labels)
    else:
        known = sum(count for label, count in labels.items() if label in dictionary.phones)
        phonetic = known > _MOST * labels.total() and _are_phones(labels, dictionary)
    if not phonetic:
        return None
    return PhoneLexicon.of({*labels, *(dictionary.phones if dictionary else ())})


def _labels(recordings: Sequence[Recording]) -> Counter[str]:
    """Empty unless all come from master label files."""
    if not all(r.transcript_path and is_mlf(r.transcript_path) for r in recordings):
        return Counter()
    return Counter(label for r in recordings if r.transcript for label in r.transcript.text.split())


def _are_phones(labels: Counter[str], dictionary: Dictionary) -> bool:
    """Letters and `ah` are words too, but not all of a phone set are."""
    return any(normalise(label) not in dictionary for label in labels)
