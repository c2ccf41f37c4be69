"""How fast audio is read and TextGrids are written: input_output.py CORPUS..."""

import sys
import tempfile
import time
from dataclasses import replace

from measure import report

from sonorant.corpus.layouts import read_corpus
from sonorant.parallel import parallel_map
from sonorant.tasks.batch import Outputs
from sonorant.transcript import Phone, Transcript, Utterance, Word


def reading(folder: str) -> dict[str, float]:
    start = time.perf_counter()
    recordings = read_corpus([folder]).recordings
    listed = time.perf_counter()
    samples = sum(parallel_map(lambda recording: len(recording.audio.read()), recordings))
    return {
        "files": len(recordings),
        "hours": round(samples / 16000 / 3600, 2),
        "listing_seconds": round(listed - start, 2),
        "audio_seconds": round(time.perf_counter() - listed, 2),
    }


def writing(folder: str, files: int, word_count: int) -> float:
    """Seconds to write synthetic results, four phones to a word."""
    words = []
    for at in range(word_count):
        edges = [(4 * at + step) * 0.0731 for step in range(5)]
        phones = tuple(Phone("AH0", *edges[step : step + 2]) for step in range(4))
        words.append(Word("word", edges[0], edges[-1], phones=phones))
    transcript = Transcript((Utterance("text", words=tuple(words)),), words[-1].end)
    corpus = read_corpus([folder])
    first = corpus.recordings[0]
    with tempfile.TemporaryDirectory() as target:
        start = time.perf_counter()
        outputs = Outputs(target, "textgrid", corpus)
        for number in range(files):
            outputs.write(replace(first, name=first.name.with_name(str(number))), transcript)
        return round(time.perf_counter() - start, 2)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        report(folder, reading(folder))
    report("1,000 TextGrids of 32 phones", writing(sys.argv[1], 1000, 8))
    report("one TextGrid of 130,000 phones", writing(sys.argv[1], 1, 32_500))
