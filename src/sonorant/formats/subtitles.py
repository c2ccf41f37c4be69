"""Writing SubRip and WebVTT subtitles."""

import html
import re

from sonorant.formats.cues import Cue, lay_out
from sonorant.transcript import Transcript

# SubRip has no escapes. An invisible word joiner stops players from taking text for a tag, a
# style override or a time line.
_SRT_MARKUP = re.compile(r"<(?=.*>|[/\w])|\{|\\(?=\w)|--(?=>)|&(?=#?\w+;)")


def render_srt(transcript: Transcript) -> str:
    return "".join(
        f"{number}\n{_times(cue, ',')}\n{_srt_text(cue)}\n\n"
        for number, cue in enumerate(lay_out(transcript), 1)
    )


def render_vtt(transcript: Transcript) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_times(cue, '.')}\n{_vtt_text(cue)}\n\n" for cue in lay_out(transcript)
    )


def _srt_text(cue: Cue) -> str:
    return _SRT_MARKUP.sub("\\g<0>\u2060", "\n".join(cue.lines))


def _vtt_text(cue: Cue) -> str:
    return html.escape("\n".join(cue.lines), quote=False)


def _times(cue: Cue, point: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
        for ms in (cue.start, cue.end)
    )
