"""Synthesise the example corpus beside this script. Needs espeak-ng on the PATH."""

import io
import subprocess
from pathlib import Path

import av

VOICES = {"anna": "en-us+linda", "ben": "en-us"}
SENTENCES = {
    "anna/harbour": "The morning ferry leaves the harbour before the bakery opens.",
    "anna/market": "Mister Quillaby sold 12 lemons for $4.50 at the market.",
    "anna/garden": "She planted beans along the wall, and then it rained all week.",
    "ben/kettle": "Please put the kettle on while I look for my glasses.",
    "ben/station": "We walked from the station to the old bridge in 20 minutes.",
    "ben/music": "Nobody could remember who had taught the children that song.",
}
SPOKEN = {"$4.50": "four dollars and fifty cents"}  # espeak-ng says "dollar four point five zero"


def synthesise(text: str, voice: str, path: Path) -> None:
    text = " ".join(SPOKEN.get(word, word) for word in text.split())
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", "150", text]
    wave = subprocess.run(command, check=True, capture_output=True).stdout
    with (
        av.open(io.BytesIO(wave)) as source,
        av.open(str(path), "w", options={"fflags": "+bitexact"}) as target,
    ):
        stream = target.add_stream("libopus", 16000, layout="mono")
        stream.codec_context.bit_rate = 40_000
        for frame in source.decode(audio=0):
            target.mux(stream.encode(frame))
        target.mux(stream.encode(None))


if __name__ == "__main__":
    for name, text in SENTENCES.items():
        path = Path(__file__).parent / "corpus" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        synthesise(text, VOICES[path.parent.name], path.with_suffix(".opus"))
        path.with_suffix(".lab").write_text(text + "\n", encoding="utf-8")
