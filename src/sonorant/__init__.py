"""Sonorant turns recordings into time-aligned text, and trains the models that do it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sonorant.version import __version__ as __version__

if TYPE_CHECKING:
    from sonorant.audio import Audio as Audio
    from sonorant.errors import SonorantError as SonorantError
    from sonorant.model.file import load_model as load_model
    from sonorant.model.model import Model as Model
    from sonorant.server.serve import serve as serve
    from sonorant.tasks.adapt import adapt as adapt
    from sonorant.tasks.align import align as align
    from sonorant.tasks.assess import assess as assess
    from sonorant.tasks.check import check as check
    from sonorant.tasks.choose_recogniser import load_recogniser as load_recogniser
    from sonorant.tasks.compare import compare as compare
    from sonorant.tasks.enhance import enhance as enhance
    from sonorant.tasks.enhance import learn_enhancement as learn_enhancement
    from sonorant.tasks.find import find as find
    from sonorant.tasks.htk_features import htk_features as htk_features
    from sonorant.tasks.htk_features import read_htk_features as read_htk_features
    from sonorant.tasks.htk_features import write_htk_features as write_htk_features
    from sonorant.tasks.htk_models import htk_export as htk_export
    from sonorant.tasks.htk_models import htk_import as htk_import
    from sonorant.tasks.info import info as info
    from sonorant.tasks.listen import Listener as Listener
    from sonorant.tasks.lm import lm_mix as lm_mix
    from sonorant.tasks.lm import lm_perplexity as lm_perplexity
    from sonorant.tasks.lm import lm_prune as lm_prune
    from sonorant.tasks.lm import lm_train as lm_train
    from sonorant.tasks.measure import measure as measure
    from sonorant.tasks.meeting import meeting as meeting
    from sonorant.tasks.recognise import compile_recogniser as compile_recogniser
    from sonorant.tasks.revoice import revoice as revoice
    from sonorant.tasks.score import score_boundaries as score_boundaries
    from sonorant.tasks.score import score_wer as score_wer
    from sonorant.tasks.score_speakers import score_der as score_der
    from sonorant.tasks.score_speakers import score_speaker_wer as score_speaker_wer
    from sonorant.tasks.segment import segment as segment
    from sonorant.tasks.sinusoids import sinusoids_decode as sinusoids_decode
    from sonorant.tasks.sinusoids import sinusoids_encode as sinusoids_encode
    from sonorant.tasks.train import train as train
    from sonorant.tasks.transcribe import transcribe as transcribe
    from sonorant.tasks.units import units as units
    from sonorant.transcript import Transcript as Transcript

# Imported on first use, so that `sonorant --help` does not wait for NumPy and Numba.
_HOMES = {
    "Audio": "audio",
    "Listener": "tasks.listen",
    "Model": "model.model",
    "SonorantError": "errors",
    "Transcript": "transcript",
    "adapt": "tasks.adapt",
    "align": "tasks.align",
    "assess": "tasks.assess",
    "check": "tasks.check",
    "compare": "tasks.compare",
    "compile_recogniser": "tasks.recognise",
    "enhance": "tasks.enhance",
    "find": "tasks.find",
    "htk_export": "tasks.htk_models",
    "htk_features": "tasks.htk_features",
    "htk_import": "tasks.htk_models",
    "info": "tasks.info",
    "learn_enhancement": "tasks.enhance",
    "lm_mix": "tasks.lm",
    "lm_perplexity": "tasks.lm",
    "lm_prune": "tasks.lm",
    "lm_train": "tasks.lm",
    "load_model": "model.file",
    "load_recogniser": "tasks.choose_recogniser",
    "measure": "tasks.measure",
    "meeting": "tasks.meeting",
    "read_htk_features": "tasks.htk_features",
    "revoice": "tasks.revoice",
    "score_boundaries": "tasks.score",
    "score_der": "tasks.score_speakers",
    "score_speaker_wer": "tasks.score_speakers",
    "score_wer": "tasks.score",
    "segment": "tasks.segment",
    "serve": "server.serve",
    "sinusoids_decode": "tasks.sinusoids",
    "sinusoids_encode": "tasks.sinusoids",
    "train": "tasks.train",
    "transcribe": "tasks.transcribe",
    "units": "tasks.units",
    "write_htk_features": "tasks.htk_features",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sonorant' has no attribute {name!r}")
    return getattr(import_module(f"sonorant.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
