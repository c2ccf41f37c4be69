"""Chooses the reader for a file or an array."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from sonorant.decoding.htk import htk_source
from sonorant.decoding.source import BLOCK_SAMPLES, AudioInfo, Block, Report, Source, full_scale
from sonorant.decoding.wav import wav_source
from sonorant.errors import SonorantError, UsageError
from sonorant.files import unreadable
from sonorant.types import Array, StrPath

MIN_RATE, MAX_RATE = 1000, 768_000
MAX_CHANNELS = 64


@contextmanager
def open_source(
    origin: StrPath | Array, rate: int | None, report: Report, *, skip: int = 0
) -> Iterator[Source]:
    """Its blocks leave out up to `skip` samples, as far as the format can seek."""
    if isinstance(origin, np.ndarray):
        yield _within_limits(_array_source(origin, rate, report), None)
        return
    path = Path(origin)
    if "\0" in str(path):  # as a list of files may have it
        raise SonorantError("is no name for a file", "Check the path.", path=path)
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise SonorantError("is empty", "Copy or export it again.", path=path)
            if source := wav_source(file, report, skip) or htk_source(file, path, report, skip):
                yield _within_limits(source, path)
                return
            from sonorant.decoding.ffmpeg import ffmpeg_source

            file.seek(0)
            with ffmpeg_source(file, path, report, skip) as source:
                yield _within_limits(source, path)
    except OSError as error:
        raise unreadable(path, error) from error


def _array_source(array: Array, rate: int | None, report: Report) -> Source:
    if not rate or rate != int(rate):
        raise UsageError("an array of samples needs its rate", "Give it in whole hertz.")
    whole = array.dtype.kind in "iu" and array.itemsize <= 4
    if not (whole or array.dtype.kind == "f"):
        remedy = "Give floats, or integers of 8, 16 or 32 bits."
        raise UsageError(f"samples of type {array.dtype} have no known full scale", remedy)
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] > MAX_CHANNELS):
        raise UsageError(f"the samples have shape {array.shape}", "Give (n,) or (n, channels).")
    channels = np.atleast_2d(array.T)
    blocks = (
        Block(int(rate), full_scale(channels[:, at : at + BLOCK_SAMPLES], report))
        for at in range(0, len(array), BLOCK_SAMPLES)
    )
    return Source(AudioInfo(int(rate), len(channels), len(array) / rate), blocks)


def _within_limits(source: Source, path: Path | None) -> Source:
    def check(rate: int, channels: int) -> None:
        if not (MIN_RATE <= rate <= MAX_RATE and 1 <= channels <= MAX_CHANNELS):
            cause = f"has a rate of {rate} Hz and {channels} channels"
            remedy = f"Give {MIN_RATE} to {MAX_RATE} Hz and 1 to {MAX_CHANNELS} channels."
            raise SonorantError(cause, remedy, path=path)

    def blocks() -> Iterator[Block]:
        for block in source.blocks:  # both may change midway
            check(block.rate, len(block.samples))
            yield block

    check(source.info.rate, source.info.channels)
    return source._replace(blocks=blocks())
