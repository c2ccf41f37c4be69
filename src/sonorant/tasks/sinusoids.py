"""Code speech as damped sinusoids, and decode it."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from sonorant.audio import Audio
from sonorant.choices import check_exists, check_range
from sonorant.corpus.folders import is_audio_name
from sonorant.corpus.layouts import merged_corpora
from sonorant.corpus.recording import Corpus, Recording
from sonorant.dsp.sinusoids.file import BANDS, encode, read_coded
from sonorant.dsp.sinusoids.masking import RATE
from sonorant.errors import SonorantError, UsageError
from sonorant.tasks.conversions import Converted, Destination, convert_each
from sonorant.tasks.resume import Made
from sonorant.tasks.transcribe import Source, corpus_of
from sonorant.types import Floats, Progress, StrPath, no_progress

EXTENSION = ".sinusoids"


def sinusoids_encode(
    source: Source | Sequence[Source],
    *,
    output: StrPath | None = None,
    bitrate: float = 16,
    bands: int = 16,
    rate: int | None = None,
    redo: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Converted[Path | bytes]:
    """Code files, folders, `Audio` objects, or arrays at `rate`, in `bitrate` kilobits a second.

    The speech is coded as one channel, up to 8 kHz, in `bands` bands: 1 is full-band. `output` is a
    folder, or a file for one input; without it, the files' bytes are returned.
    Inputs that fail do not stop the others: they are in the result's `failures`.
    Those that an earlier run finished in the folder are passed over, unless `redo`.
    """
    if bands not in BANDS:
        remedy = f"Choose from {', '.join(map(str, BANDS))}."
        raise UsageError(f"cannot code in {bands} bands", remedy)
    least = 8 if bands == 32 else 6  # each band's level takes its share
    check_range(f"the kilobits a second in {bands} bands", bitrate, least, 64)
    corpus = corpus_of(source, rate)
    place = Destination(output, source, corpus, ".coded", suffixes=[EXTENSION])
    if place.file and is_audio_name(place.file.name):
        raise UsageError("is a name for other audio", f"End it in {EXTENSION}.", path=place.file)

    def work(recording: Recording, jobs: int | None) -> Made:
        data = encode(recording.audio, 1000 * bitrate, int(bands), jobs)
        return Made(data) if output is None else Made(None, {EXTENSION: data})

    batch = place.batch("encode", (float(bitrate), int(bands)), redo=redo)
    return convert_each(work, corpus, batch, "Encoding", jobs, progress)


def sinusoids_decode(
    source: StrPath | bytes | Sequence[StrPath | bytes],
    *,
    output: StrPath | None = None,
    redo: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Converted[Path | tuple[Floats, int]]:
    """Decode coded files, folders of them, or their bytes, to each input's rate and length.

    `output` is a folder for WAV files, or a .wav or .flac file for one input; without it,
    (samples, rate) pairs are returned. Inputs that fail are in the result's `failures`.
    Those that an earlier run finished in the folder are passed over, unless `redo`.
    """
    lone = isinstance(source, str | os.PathLike | bytes)
    items: list[Any] = [source] if lone else list(source)  # type: ignore[arg-type]
    held = {}
    if items and all(isinstance(item, bytes) for item in items):
        blanks = [np.zeros(1)] * len(items)  # which only name the outputs
        corpus = corpus_of(blanks[0] if lone else blanks, RATE)
        held = {r.name: data for r, data in zip(corpus.recordings, items, strict=True)}
    elif all(isinstance(item, str | os.PathLike) for item in items):
        corpus = _find_coded(items)
    else:
        raise UsageError("cannot decode such a source", "Give paths, or bytes.")
    place = Destination(output, items, corpus, ".decoded")

    def work(recording: Recording, jobs: int | None) -> Made:
        sound = read_coded(recording.audio.path or held[recording.name])
        if output is None:
            return Made((np.concatenate(list(sound.blocks(jobs))), sound.rate))
        return place.sound(sound.blocks(jobs), sound.rate)

    batch = place.batch("decode", held, redo=redo)
    return convert_each(work, corpus, batch, "Decoding", jobs, progress)


def _find_coded(paths: Sequence[StrPath]) -> Corpus:
    roots = list({Path(path).resolve(): Path(path) for path in paths}.values())
    if len(roots) == 1:
        check_exists(roots[0])
    return merged_corpora(roots, list(map(_coded_under, roots)))


def _coded_under(root: Path) -> Corpus:
    if not root.is_dir():
        return Corpus([Recording(PurePosixPath(root.stem), Audio(root), "")])
    names = sorted(p.relative_to(root) for p in root.rglob("*") if p.suffix.lower() == EXTENSION)
    recordings = [
        Recording(PurePosixPath(*name.with_suffix("").parts), Audio(root / name), "")
        for name in names
        if not any(part.startswith(".") for part in name.parts) and not (root / name).is_dir()
    ]
    none = SonorantError(f"holds no {EXTENSION} files", "Check the path.", path=root)
    return Corpus(recordings, [] if recordings else [none])
