"""Read and write HTK's feature files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from sonorant.choices import choose
from sonorant.corpus.feature_file import sound_only
from sonorant.corpus.htk import is_script, read_script, recordings_of
from sonorant.corpus.layouts import find_audio
from sonorant.corpus.recording import Corpus, Recording
from sonorant.decoding.htk import (
    MOST_VALUES,
    TICKS,
    Kind,
    encode_vectors,
    read_header,
    read_vectors,
)
from sonorant.errors import SonorantError, UsageError
from sonorant.features.context import project
from sonorant.features.front_end import FrontEnd
from sonorant.features.hcopy import HCopy
from sonorant.features.htk import HtkFrontEnd
from sonorant.features.htk_config import read_config
from sonorant.features.names import FRONT_ENDS
from sonorant.features.normalise import normalise
from sonorant.files import atomic_write
from sonorant.model.file import load_model
from sonorant.model.model import Model
from sonorant.model.to_htk import scored_kind
from sonorant.parallel import parallel_map
from sonorant.tasks.batch import Content, Converted, Outputs
from sonorant.tasks.fingerprint import stamp, stamp_method
from sonorant.tasks.htk_corpus import suited
from sonorant.tasks.lots import lots_of
from sonorant.tasks.pieces import Piece, map_by_lot
from sonorant.tasks.resume import Batch, Lot, Made, made_each
from sonorant.types import Array, Floats, Progress, StrPath, no_progress, path_list

USUAL_KIND = "MFCC_0_D_A"
_SUFFIXES = {"MFCC": ".mfc", "PLP": ".plp", "FBANK": ".fbk", "MELSPEC": ".fbk"}
_PIECE_FRAMES = 6000
_BESIDE = ".new"


class HtkFeatures(NamedTuple):
    vectors: Array  # (frames, size)
    kind: str = "USER"
    step: float = 0.01  # seconds


Computed = Iterator[tuple[Recording, HtkFeatures | SonorantError]]


def read_htk_features(path: StrPath) -> HtkFeatures:
    """Compressed or not, and in either byte order."""
    header = read_header(Path(path))
    return HtkFeatures(read_vectors(Path(path)), str(header.kind), header.period / TICKS)


def write_htk_features(
    path: StrPath, vectors: Array, kind: str = "USER", step: float = 0.01, *, compress: bool = False
) -> None:
    content = _encoded(HtkFeatures(np.asarray(vectors), kind, step), compress=compress)
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)


def htk_features(
    source: StrPath | Sequence[StrPath],
    *,
    output: StrPath | None = None,
    config: StrPath | None = None,
    kind: str | None = None,
    features: str | None = None,
    model: StrPath | Model | None = None,
    compress: bool = False,
    channel: int | None = None,
    redo: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Converted[Path]:
    """Write a feature file for each recording in files, folders or scripts. Returns the paths.

    They hold what HCopy computes with `config` or for `kind`, by default MFCC_0_D_A; or the frames
    of the front end that `features` names; or the vectors that a `model` scores. Without an
    `output` folder, they go where a script's second column says.
    Inputs that fail do not stop the others: they are in the result's `failures`.
    Those that an earlier run finished in the folder are passed over, unless `redo`.
    """
    if sum(given is not None for given in (config or kind, features, model)) > 1:
        raise UsageError("the features are named twice", "Give --config, --features or --model.")
    corpus = _inputs(path_list(source), has_folder=output is not None)
    corpus = sound_only(corpus) if model is None else corpus
    outputs = _Targets(corpus) if output is None else Outputs(output, "txt", corpus, beside=_BESIDE)
    settings = read_config(config) if config else {}
    sources = settings, kind, stamp_method(features), stamp(model), compress, channel
    batch = Batch("htk features", outputs, sources, redo=redo, remember=output is not None)
    lots: list[Lot] = [[recording] for recording in corpus.recordings]
    if model is not None:
        chosen = suited(load_model(model), corpus.recordings)
        lots = batch.unfinished(lots_of(corpus.recordings, jobs))
        computed = _by_voice(lots, chosen.front_end, chosen, channel, jobs)
    elif features is not None:
        front_end, lots = choose("features", features, FRONT_ENDS), batch.unfinished(lots)
        computed = _by_voice(lots, front_end, None, channel, jobs)
    else:
        kind = kind or settings.get("targetkind", USUAL_KIND)
        # As in HCopy, a recording keeps its own rate unless the configuration names one.
        analysis = HtkFrontEnd(kind, config=Path(config) if config else None, audio=False)
        analysis = replace(analysis, targetkind=str(Kind.parse(kind)).replace("_N", ""))
        replace(analysis, rate=settings.get("rate", 48_000)).check()
        copy = partial(_as_hcopy, analysis, settings.get("rate"), channel)
        recordings = list(chain.from_iterable(lots := batch.unfinished(lots)))
        computed = zip(recordings, parallel_map(copy, recordings, jobs), strict=True)
    compress, check = (
        compress or settings.get("savecompressed", False),
        settings.get("savewithcrc", False),
    )

    def made(recording: Recording, found: HtkFeatures) -> Made:
        suffix = _SUFFIXES.get(found.kind.split("_")[0], ".fea")
        return Made(None, {suffix: _encoded(found, compress=compress, check=check)})

    batch.keep_all(made_each(made, computed), lots, "Computing features", progress)
    return batch.gathered(Converted[Path](failures=corpus.problems))


class _Targets(Outputs):
    """Each file goes to the path that is its name, in whatever folder."""

    def __init__(self, corpus: Corpus) -> None:
        super().__init__(None, "txt", corpus)
        self.folder = Path()
        self._outputs = cache(lambda folder: Outputs(folder, "txt", corpus, beside=_BESIDE))

    def save_all(
        self, name: PurePosixPath, contents: Mapping[str, Content], when_ready: object = None
    ) -> dict[str, Path]:
        outputs, stem = self._outputs(Path(name.parent)), PurePosixPath(name.stem)
        return {key: outputs.save(stem, name.suffix, content) for key, content in contents.items()}


def _inputs(paths: list[StrPath], *, has_folder: bool) -> Corpus:
    """Without a folder, each recording's name is its target's path."""
    if has_folder:
        return find_audio(paths)
    corpus = Corpus()
    scripts = [Path(path) for path in paths if is_script(Path(path))]
    listed = [entry for script in scripts for entry in read_script(script, corpus.problems)]
    if len(scripts) < len(paths) or (listed and not any(entry.target for entry in listed)):
        remedy = "Name a folder with -o, or give a script with a source and a target on each line."
        raise UsageError("the features have no place to go", remedy)
    cause, remedy = "is the only file found on its line", "Give a source that exists, and a target."
    corpus.problems += [
        SonorantError(cause, remedy, path=e.audio.path) for e in listed if not e.target
    ]
    listed = [entry for entry in listed if entry.target]
    targets = [entry.start / entry.target for entry in listed]
    if len(set(targets)) < len(targets):
        raise UsageError("the script names a target twice", "Give each source its own.")
    for recording, target in zip(recordings_of(listed), targets, strict=True):
        corpus.recordings.append(replace(recording, name=PurePosixPath(target.as_posix())))
    return corpus


def _as_hcopy(
    analysis: HCopy, rate: int | None, channel: int | None, recording: Recording
) -> HtkFeatures | SonorantError:
    try:
        analysis = replace(analysis, rate=rate or recording.audio.info().rate)
        analysis.check()
        held, parts = np.empty(0, np.float32), []
        for block in recording.audio.blocks(analysis.rate, channel=channel):
            if len(held := np.concatenate([held, block])) >= analysis.width:
                parts.append(analysis.statics(held))
                held = held[len(parts[-1]) * analysis.hop :]
        if not parts:
            return SonorantError("is shorter than one window", "Leave it out.")
    except SonorantError as error:
        return error
    vectors = analysis.completed(np.concatenate(parts))
    return HtkFeatures(vectors, analysis.targetkind, analysis.targetrate / TICKS)


def _by_voice(
    lots: Sequence[Lot],
    front_end: FrontEnd,
    model: Model | None,
    channel: int | None,
    jobs: int | None,
) -> Computed:
    """A model's frames are normalised for each speaker, as in aligning."""
    rate, kind = front_end.rate, str(scored_kind(model)) if model else "USER"
    length = _PIECE_FRAMES * round(front_end.step * rate)

    def split(recording: Recording) -> Iterable[Piece]:
        voice, held = recording.speaker or recording.name, None
        for block in recording.audio.blocks(rate, channel=channel):
            held = block if held is None else np.concatenate([held, block])
            while len(held) > 2 * length:
                yield Piece(0, length / rate, held[:length], voice)
                held = held[length:]
        if held is not None:
            yield Piece(0, len(held) / rate, held, voice)

    def work(pieces: list[Piece]) -> list[Floats]:
        frames = [front_end(piece.samples) for piece in pieces]
        return normalise(frames, model.voice) if model else frames

    for recording, pieces in map_by_lot(lots, split, work, jobs):
        if isinstance(pieces, SonorantError):
            yield recording, pieces
            continue
        frames = np.concatenate([own for _, own in pieces])
        if model:  # in parts, since each frame's window is laid out in full
            reach = len(model.projection) // frames.shape[1] // 2
            padded = np.pad(frames, ((reach, reach), (0, 0)), "edge")
            starts = range(0, len(frames), _PIECE_FRAMES)
            parts = (
                project(padded[t : t + _PIECE_FRAMES + 2 * reach], model.projection) for t in starts
            )
            frames = np.concatenate([part[reach : len(part) - reach] for part in parts])
        yield recording, HtkFeatures(frames, kind, front_end.step)


def _encoded(features: HtkFeatures, *, compress: bool, check: bool = False) -> bytes:
    vectors, kind = features.vectors, HCopy(features.kind).kind
    if vectors.ndim != 2 or not len(vectors) or not 0 < vectors.shape[1] <= MOST_VALUES:
        cause = f"the features have shape {vectors.shape}"
        raise UsageError(cause, f"Give (frames, size), with a size of up to {MOST_VALUES}.")
    if not kind.coefficients(vectors.shape[1]) or kind.base == "IREFC":
        raise UsageError(f"{vectors.shape[1]} floats are no vector of {kind}", "Name another kind.")
    if not (np.isfinite(vectors).all() and 1e-7 <= features.step <= 1):
        raise UsageError("the features or their step are out of range", "Give finite numbers.")
    period = round(features.step * TICKS)
    return encode_vectors(vectors, kind, period, compressed=compress, checked=check)
