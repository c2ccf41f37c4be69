"""Writes audio files of any length, whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sonorant.errors import SonorantError, UsageError
from sonorant.files import atomic_write
from sonorant.types import Array, Floats, StrPath

# Lossless, so that every sample keeps its time. A WAV file past 4 GB becomes RF64.
_CODECS = {".wav": ("pcm_s16le", {"rf64": "auto"}), ".flac": ("flac", {})}
SUFFIXES = tuple(_CODECS)
_WIDE_WAV = "pcm_s24le"
_FRAME_SAMPLES = 2**16


def write_audio(
    path: StrPath, blocks: Iterable[Floats], rate: int, channels: int, *, wide: bool = False
) -> None:
    """Write blocks shaped (channels, n), or (n,) for mono, as WAV or FLAC by the path's extension.

    Samples have 16 bits, or 24 if `wide`. Those beyond full scale, which is 1, are clipped.
    """
    with atomic_write(path) as temporary:
        encode_audio(temporary, path, blocks, rate, channels, wide=wide)


def encode_audio(
    draft: Path, path: StrPath, blocks: Iterable[Floats], rate: int, channels: int, *, wide: bool
) -> None:
    """Fill the `draft` of the file at `path`."""
    import av

    suffix = Path(path).suffix.lower()
    if suffix not in _CODECS:
        raise UsageError("cannot be written in that format", "Name it .wav or .flac.", path=path)
    codec, options = _CODECS[suffix]
    codec = _WIDE_WAV if wide and suffix == ".wav" else codec
    format, bits = ("s32", 24) if wide else ("s16", 16)
    layout = {1: "mono", 2: "stereo"}.get(channels, f"{channels} channels")
    draft.touch()
    place, options = f"file:{draft.absolute()}", {"fflags": "+bitexact", **options}
    try:  # FFmpeg opens it itself, since PyAV garbles the errors of a Python file
        with av.open(place, "w", suffix[1:], options) as container:
            stream = container.add_stream(codec, rate, layout=layout, format=format)
            assert isinstance(stream, av.AudioStream)
            container.start_encoding()
            for block in map(np.atleast_2d, blocks):
                for at in range(0, block.shape[1], _FRAME_SAMPLES):
                    packed = _integers(block[:, at : at + _FRAME_SAMPLES].T, bits)
                    frame = av.AudioFrame.from_ndarray(packed.reshape(1, -1), format, layout)
                    frame.sample_rate = rate
                    container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        cause = f"cannot be written with {channels} channels at {rate} Hz ({error.strerror})"
        raise SonorantError(cause, "Write it as .wav.", path=path) from error


def _integers(samples: Floats, bits: int) -> Array:
    full = 2 ** (bits - 1)
    rounded: Array = np.clip(np.rint(samples * np.float32(full)), -full, full - 1)
    return rounded.astype(np.int16) if bits == 16 else rounded.astype(np.int32) << 32 - bits
