"""Import HTK's models, and export Sonorant's for HTK."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from sonorant.choices import check_exists
from sonorant.corpus.ledger import Ledger
from sonorant.corpus.recording import Corpus
from sonorant.decoding.htk import TICKS
from sonorant.errors import SonorantError, UsageError
from sonorant.features.htk import HtkFrontEnd, for_files, log_energies
from sonorant.features.htk_config import read_config, render_config
from sonorant.features.normalise import Voice
from sonorant.formats.mmf import (
    USUAL_NAME,
    HmmSet,
    read_definitions,
    read_model_list,
    render_definitions,
)
from sonorant.lexicon.dictionary import Dictionary, Pronunciation, read_dictionary
from sonorant.lexicon.lexicon import build_lexicon
from sonorant.lexicon.phone_lexicon import PhoneLexicon
from sonorant.model.file import ENGLISH, load_model, save_model
from sonorant.model.from_htk import convert, plain_phone
from sonorant.model.levelling import LOUD_PERCENTILE, Levelling
from sonorant.model.model import Model
from sonorant.model.pauses import Pauses
from sonorant.model.to_htk import export
from sonorant.tasks.batch import Outputs
from sonorant.tasks.choose_model import fits, phones_like, with_lexicon
from sonorant.tasks.htk_training import with_borrowed_refiner
from sonorant.tasks.train import check_output
from sonorant.text.languages import primary_language
from sonorant.types import StrPath, path_list
from sonorant.version import __version__

logger = logging.getLogger(__name__)

_DEFINITIONS = "macros", USUAL_NAME
_EXPORTED = USUAL_NAME, "tiedlist", "dict", "config"
_IN_CONTEXT = "FORCECXTEXP = T\nALLOWXWRDEXP = T\n"


def htk_import(
    definitions: StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    *,
    config: StrPath | None = None,
    tied_list: StrPath | None = None,
    dictionary: StrPath | None = None,
    language: str | None = None,
    silence: str | None = None,
    rate: int | None = None,
    step: float | None = None,
) -> Model:
    """Make a model of HTK's text definitions, and write it to `output`.

    Args:
        definitions: files, or a folder that holds `hmmdefs`, and perhaps `macros`, `tiedlist`
            and `config` or Prosodylab-Aligner's YAML.
        config: the configuration of HCopy. Without it, the model works only on feature files.
        tied_list: names the models, and the ones that stand for other triphones.
        dictionary: by default the bundled English one if the phones fit it, or else none.
        silence: the name of the model of silence, if it is not `sil` or `sp`.
        rate: of the audio that the model was trained on, in place of SOURCERATE or 16,000 Hz.
        step: seconds between frames, in place of TARGETRATE or 0.01.
    """
    paths, folder = _files(definitions)
    if folder:
        tied_list = tied_list or next(folder.glob("tiedlist"), None)
        config = config or _config_in(folder)
    if output is not None:
        check_output(Path(output))
    models = read_definitions(paths)
    if tied_list:
        models.hmms = read_model_list(Path(tied_list), models.hmms)
    front_end = _front_end(models, config, rate, step)
    hmms, scorer = convert(models, silence)
    size = front_end.frame_size
    # The level is dropped, and the rest reaches the Gaussians as HTK computes it.
    voice = Voice(np.zeros(size, np.float32), np.ones(size, np.float32), cmn=False, cvn=False)
    projection = np.eye(size, dtype=np.float32)[:, 1:].copy()
    about = {
        "made_by": f"sonorant {__version__}",
        "imported_from": f"HTK: {' '.join(path.name for path in paths)}",
        "htk_models": len(models.hmms),
    }
    phones = PhoneLexicon.of(hmms.phones)
    model = Model(front_end, voice, projection, hmms, scorer, scorer, phones, Pauses(), about=about)
    if front_end.audio and "Z" not in models.kind:
        spoken = scorer.means[scorer.states > hmms.noise_state]
        level = np.percentile(log_energies(spoken, models.kind), LOUD_PERCENTILE)
        model = replace(model, compensation=Levelling(float(level)))
    model = with_borrowed_refiner(_with_words(model, dictionary, language, silence))
    if output is not None:
        save_model(model, output)
    return model


def htk_export(model: StrPath | Model, output: StrPath) -> dict[str, Path]:
    """Write `hmmdefs`, `tiedlist`, `dict` and `config` in a folder. Returns their paths by name.

    `htk_features` with the same `model` writes the features that they score.
    """
    outputs, model = Outputs(output, "txt", Corpus()), load_model(model)
    # They only work together, so none may go beside a user's file.
    for path in (Path(output, name) for name in _EXPORTED):
        if path.exists() and not Ledger().is_ours(path):
            raise UsageError("is your own work", "Export to another folder.", path=path)
    models, listed, dictionary = export(model)
    if other := model.matcher or model.acoustic:
        logger.warning("Only the model's Gaussians are exported, not its %s.", other.name)
    front_end = model.front_end
    config = f"TARGETKIND = {models.kind}\n"
    if isinstance(front_end, HtkFrontEnd) and front_end.audio and models.kind == front_end.kind:
        config = render_config(front_end)
    elif models.kind.base == "USER":
        config += f"TARGETRATE = {round(front_end.step * TICKS)}\n"
    config += _IN_CONTEXT * bool(model.hmms.uses_context.any())
    contents = render_definitions(models), listed, dictionary, [config]
    return {
        name: outputs.save(PurePosixPath(name), "", partial(_write, lines))
        for name, lines in zip(_EXPORTED, contents, strict=True)
    }


def _write(lines: Iterable[str], temporary: Path, final: Path) -> None:
    with temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(lines)


def _files(definitions: StrPath | Sequence[StrPath]) -> tuple[list[Path], Path | None]:
    """With the macros first, and the folder if one was named."""
    paths, folder = [], None
    for path in map(Path, path_list(definitions)):
        check_exists(path)
        if not path.is_dir():
            paths.append(path)
        elif (path / USUAL_NAME).exists():
            paths += [path / name for name in _DEFINITIONS if (path / name).exists()]
            folder = path
        else:
            raise UsageError("holds no hmmdefs", "Name the files of definitions.", path=path)
    if not paths:
        raise UsageError("there are no definitions to import", "Name their files.")
    return sorted(paths, key=lambda path: path.name != _DEFINITIONS[0]), folder


def _config_in(folder: Path) -> Path | None:
    """HCopy's, and not one that only HTK's other tools can use."""
    for path in (folder / "config", *sorted(folder.glob("*.yaml"))):
        with suppress(SonorantError):
            read_config(path)
            logger.info("Its features are those of %s.", path)
            return path
    return None


def _front_end(
    models: HmmSet, config: StrPath | None, rate: int | None, step: float | None
) -> HtkFrontEnd:
    kind, given = models.kind, {} if config is None else read_config(config)
    period = round(step * TICKS) if step else given.get("targetrate", HtkFrontEnd.targetrate)
    if config is None or kind.base == "USER":
        logger.warning(
            "The model works on feature files of %s, not on audio%s.",
            kind,
            "" if kind.base == "USER" else ": for that, give HCopy's --config",
        )
        return for_files(kind, models.size, period, whole=True)
    # HCopy's kind often lacks the slopes, which HTK's other tools add as they read.
    copied = HtkFrontEnd(config=Path(config), rate=rate or HtkFrontEnd.rate)
    rate = rate or copied.rate
    front_end = replace(copied, targetkind=str(kind), targetrate=period, rate=rate, whole=True)
    if copied.kind.base != kind.base or front_end.frame_size - 1 != models.size:
        raise UsageError(
            f"gives {copied.coefficients} coefficients of {copied.kind.base}, and the models have "
            f"{kind.coefficients(models.size)} of {kind.base}",
            "Give the configuration that their features were made with.",
            path=config,
        )
    logger.info("The model hears %s at %d Hz.", kind, rate)
    return front_end


def _with_words(
    model: Model, path: StrPath | None, language: str | None, silence: str | None
) -> Model:
    if path is not None:
        entries = _in_own_phones(read_dictionary(path), model.hmms.phones, silence)
        phones_like(model, entries, path)  # before the work of learning to guess
        return with_lexicon(model, build_lexicon((), dictionary=entries, language=language))
    english = load_model(ENGLISH)
    if primary_language(language) in (None, "en") and fits(model, english.lexicon.dictionary):
        logger.info("Words come from the bundled English dictionary and language model.")
        model = with_lexicon(model, english.lexicon)
        return replace(model, stored_language_model=english.stored_language_model)
    logger.warning("The model has no dictionary, so it aligns phones. For words, give one.")
    return replace(model, lexicon=replace(model.lexicon, language=language))


def _in_own_phones(entries: Dictionary, own: Sequence[str], silence: str | None) -> Dictionary:
    """Without silence, and without the suffixes that say where in its word a phone stands."""
    plain = {p: p if p in own else plain_phone(p) for p in entries.phones if p != silence}
    if tuple(plain.values()) == entries.phones:
        return entries
    return Dictionary(
        {
            word: [
                Pronunciation(tuple(plain[p] for p in v.phones if p in plain), v.probability)
                for v in variants
            ]
            for word, variants in entries.items()
        }
    )
