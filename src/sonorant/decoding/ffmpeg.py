"""Any audio or video file that FFmpeg decodes, kept on the file's own clock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer

from sonorant.decoding.source import (
    BLOCK_SAMPLES,
    AudioInfo,
    Block,
    Report,
    Source,
    cut_short,
    full_scale,
)
from sonorant.errors import SonorantError

MAX_GAP_SECONDS = 3600.0  # of silence put in for missing audio, over a whole file
_OPTIONS = {"protocol_whitelist": "none"}  # playlists may name other files and URLs
_BUFFER_BYTES = 2**17
_JITTER = 0.03  # seconds by which a sound file's time stamps may be off
_ROUNDING = 0.002
_RESTART = 0.5  # a step back by this much is a new clock, as in joined streams
_SHORTFALL = 0.25  # headers count the encoder's padding too
# Other formats' durations may be estimates from the bit rate.
_EXACT_LENGTHS = {"flac", "mov", "matroska", "aiff", "caf", "nistsphere", "wv", "ogg"}
# Formats whose time stamps count samples.
_EXACT_SEEKS = {"flac", "mov", "aiff", "caf", "nistsphere", "au", "wv", "ogg", "mp3"}
_RUN_UP = 1.0  # seconds in which a decoder settles after a seek
_LONGEST_OGG_PAGE = 65307
# Before version 19, PyAV stops at a tag that is not UTF-8 unless it is given this option.
_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__[:2]) < 19 else {}


@contextmanager
def ffmpeg_source(file: BinaryIO, path: Path, report: Report, skip: int = 0) -> Iterator[Source]:
    try:
        with av.open(
            file,
            "r",
            container_options=_OPTIONS,
            buffer_size=_BUFFER_BYTES,
            **_TAGS,
        ) as container:
            streams = [s for s in container.streams.audio if s.codec_context is not None]
            if not streams:
                raise SonorantError("has no audio stream", "Give a file with sound.", path=path)
            stream = streams[0]
            if len(streams) > 1:
                report(f"only the first of its {len(streams)} audio tracks is read")
            duration = container.duration / av.time_base if container.duration else None
            codec = stream.codec_context
            if codec.name.startswith("pcm_s64"):  # as SciPy saves plain integers, of any scale
                cause = "has 64-bit integer samples, whose full scale is not known"
                raise SonorantError(cause, "Save it with 16-bit or float samples.", path=path)
            info = AudioInfo(codec.sample_rate, codec.channels, duration)
            frames, skipped = _frames_near(skip, container, stream, report)
            clock = skipped / info.rate if skipped else 0.0
            yield Source(info, _blocks(frames, clock, container, stream, file, report), skipped)
    except av.FFmpegError as error:
        remedy = "Check that it plays. Playlists are not followed."
        cause = f"cannot be read as audio ({error.strerror})"
        raise SonorantError(cause, remedy, path=path) from error


def _frames(
    container: InputContainer, stream: av.AudioStream, report: Report
) -> Iterator[av.AudioFrame | None]:
    """None stands for a packet that could not be decoded."""
    decode = stream.codec_context.decode
    stream.codec_context.thread_count = 1  # files are spread over the cores already
    stream.codec_context.options = (
        {"err_detect": "crccheck+explode"} if stream.codec_context.name == "flac" else {}
    )
    try:
        for packet in container.demux(stream):
            try:
                yield from decode(packet)
            except av.FFmpegError:
                yield None
    except (av.FFmpegError, IndexError):  # PyAV's IndexError: a stream that appears midway
        report("the file is damaged, and its end cannot be read")


def _frames_near(
    sample: int, container: InputContainer, stream: av.AudioStream, report: Report
) -> tuple[Iterator[av.AudioFrame | None], int | None]:
    """The frames from some time before a sample, and how many samples they leave out."""
    frames, rate = _frames(container, stream, report), stream.codec_context.sample_rate
    tick, origin = float(stream.time_base or 0), _origin(container)
    sample = min(sample, (container.duration or 0) * rate // av.time_base)
    if not (sample > 2 * _RUN_UP * rate > 0 and tick and _format(container) in _EXACT_SEEKS):
        return frames, 0
    with suppress(av.FFmpegError):
        container.seek(int((origin + sample / rate - _RUN_UP) / tick), stream=stream)
        if (first := next(filter(None, frames), None)) and first.pts is not None:
            skipped = round((first.pts * tick - origin) * rate)
            return chain([first], frames), skipped if 0 <= skipped <= sample else None
    return frames, None


def _origin(container: InputContainer) -> float:
    return max(container.start_time or 0, 0) / av.time_base


def _format(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _blocks(
    frames: Iterator[av.AudioFrame | None],
    clock: float,
    container: InputContainer,
    stream: av.AudioStream,
    file: BinaryIO,
    report: Report,
) -> Iterator[Block]:
    tick, origin, filled = float(stream.time_base or 0), _origin(container), 0.0
    tolerance = _ROUNDING
    first_damage = None
    queue = av.AudioFifo()
    for frame in frames:
        if frame is None:
            first_damage = clock if first_damage is None else first_damage
            tolerance = _ROUNDING
            continue
        rate, pts = frame.sample_rate, frame.pts
        gap = 0.0 if pts is None else pts * tick - origin - clock
        if gap > tolerance or queue.samples >= BLOCK_SAMPLES:
            yield from _drain(queue, report)
        if gap < -_RESTART or gap > MAX_GAP_SECONDS - filled:
            if gap > 0:
                report("its time stamps jump by over an hour, so later times may be early")
            origin += gap
        elif gap > tolerance:
            if clock and gap > _JITTER and first_damage is None:
                first_damage = clock
            yield from _silence(round(gap * rate), rate, frame.layout.nb_channels)
            clock, filled = clock + gap, filled + gap
        tolerance = _JITTER
        frame.pts = None  # or the queue insists on exact time stamps
        try:
            queue.write(frame)
        except ValueError:  # the rate, depth or layout has changed
            yield from _drain(queue, report)
            queue = av.AudioFifo()
            queue.write(frame)
        clock += frame.samples / rate
    yield from _drain(queue, report)
    if clock < (promised := _promised_seconds(container, stream) - origin) - _SHORTFALL:
        report(cut_short(clock, promised))
    elif first_damage is not None:
        report(f"the file is damaged: audio is missing, first at {first_damage:.2f} s")
    elif container.format.name == "ogg" and _ends_inside_a_page(file):
        report(f"the file is cut short at {clock:.2f} s")


def _drain(queue: av.AudioFifo, report: Report) -> Iterator[Block]:
    if queue.samples and (frame := queue.read()):
        samples = frame.to_ndarray()
        if not frame.format.is_planar:
            samples = samples.reshape(frame.samples, -1).T
        yield Block(frame.sample_rate, full_scale(samples, report))


def _silence(count: int, rate: int, channels: int) -> Iterator[Block]:
    for at in range(0, count, BLOCK_SAMPLES):
        yield Block(rate, np.zeros((channels, min(BLOCK_SAMPLES, count - at)), np.float32))


def _promised_seconds(container: InputContainer, stream: av.AudioStream) -> float:
    """When the header says that the audio ends, or 0 if it does not know."""
    name = _format(container)
    # An MP3 file that states its encoder's delay also states its length.
    if name not in _EXACT_LENGTHS and not (name == "mp3" and stream.start_time):
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    try:
        hours, minutes, seconds = map(float, stream.metadata.get("DURATION", "").split(":"))
    except ValueError:
        return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0
    return 3600 * hours + 60 * minutes + seconds


def _ends_inside_a_page(file: BinaryIO) -> bool:
    """Ogg states no length, but each page states its own (RFC 3533, section 6)."""
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_OGG_PAGE, 0))
    tail = file.read()
    page = tail[max(tail.rfind(b"OggS\0"), 0) :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
