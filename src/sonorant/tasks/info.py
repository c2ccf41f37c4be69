"""Describe a model, or an HTK feature file."""

from pathlib import Path
from typing import Any

from sonorant.corpus.feature_file import FeatureFile, sound_or_features
from sonorant.decoding.htk import TICKS, read_header, read_vectors
from sonorant.features.htk import HtkFrontEnd
from sonorant.model.file import format_version, is_model, load_model
from sonorant.model.model import Model
from sonorant.types import StrPath


def info(model: StrPath | Model, *, picture: StrPath | None = None) -> dict[str, Any]:
    """What a model is made of and what it was trained on, as JSON values. Or what an HTK
    feature file holds.

    `picture` is a file in which to draw a Kohonen model's map.
    """
    path = None if isinstance(model, Model) else Path(model)
    if path and isinstance(sound_or_features(path), FeatureFile) and not is_model(path):
        return _feature_file(path)
    model = load_model(model)
    if picture is not None:
        from sonorant.report.phonotopic_map import draw_phonotopic_map

        draw_phonotopic_map(model, picture)
    chosen = model.matcher or model.acoustic or model.scorer
    return {
        "format": format_version(model),
        **model.about,
        "language": model.lexicon.language,
        "front_end": model.front_end.name,
        "sampling_rate": model.front_end.rate,
        **_htk_features(model),
        "feature_size": model.projection.shape[1],
        "acoustic_model": chosen.name,
        "parameters": chosen.size,
        "speaker_adapted": model.first_pass_scorer is not None,
        "tied_states": model.scorer.state_count,
        "long_units": len(model.hmms.inventory.units) if model.hmms.inventory else 0,
        "parallel_states": model.hmms.lanes,
        "gaussians": len(model.scorer.weights),
        "corpora": [channel.name for channel in model.channels],
        "words": len(model.lexicon.dictionary),
        "letter_to_sound": model.lexicon.letter_to_sound is not None,
        "recognised_words": len(model.language_model.vocabulary) if model.language_model else 0,
        "phones": list(model.hmms.phones),
    }


def _htk_features(model: Model) -> dict[str, Any]:
    if not isinstance(front_end := model.front_end, HtkFrontEnd):
        return {}
    facts = {"htk_kind": front_end.targetkind, "hears_audio": front_end.audio}
    return facts if front_end.audio else facts | {"sampling_rate": None}


def _feature_file(path: Path) -> dict[str, Any]:
    header = read_header(path)
    return {
        "htk_kind": str(header.kind),
        "feature_size": header.size,
        "frames": len(read_vectors(path)),
        "step": header.period / TICKS,
        "seconds": header.count * header.period / TICKS,
        "compressed": header.compressed,
        "checksum": header.checked,
        "byte_order": "big-endian" if header.order == ">" else "little-endian",
    }
