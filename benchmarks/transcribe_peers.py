"""Run another recogniser as its users would: transcribe_peers.py PEER MODEL AUDIO OUTPUT LANGUAGE

Needs faster-whisper, or transformers with torch and librosa, and not Sonorant. AUDIO is a folder
of 16 kHz WAV files; OUTPUT gets a text file for each. faster-whisper's MODEL is made by
`ct2-transformers-converter --model openai/whisper-small --copy_files tokenizer.json`.
"""

import os
import sys
import wave
from pathlib import Path

import numpy as np

RATE = 16000
CORES = len(os.sched_getaffinity(0))


def whisper(folder, language, *, fastest):
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=CORES)
    options = {"beam_size": 1, "batch_size": 8} if fastest else {}
    engine = BatchedInferencePipeline(model) if fastest else model

    def recognise(samples):
        segments, _ = engine.transcribe(samples, language=language, **options)
        return " ".join(segment.text for segment in segments)

    return recognise


def transformers(name):
    import torch
    from transformers import AutoProcessor, ParakeetForTDT

    processor, model = AutoProcessor.from_pretrained(name), ParakeetForTDT.from_pretrained(name)

    def recognise(samples):
        # The model cannot take a long recording whole.
        pieces = np.array_split(
            samples, 1 if len(samples) < 60 * RATE else len(samples) // 30 // RATE
        )
        with torch.inference_mode():
            outputs = [model.generate(**processor(piece, sampling_rate=RATE)) for piece in pieces]
        texts = (processor.batch_decode(o.sequences, skip_special_tokens=True) for o in outputs)
        return " ".join(text[0] for text in texts)

    return recognise


def main(peer, model, audio, output, language):
    if peer == "transformers":
        recognise = transformers(model)
    else:
        recognise = whisper(model, language, fastest=peer == "whisper-fastest")
    Path(output).mkdir(parents=True, exist_ok=True)
    for path in sorted(Path(audio).glob("*.wav")):
        with wave.open(str(path)) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        text = recognise(samples.astype(np.float32) / 32768)
        Path(output, f"{path.stem}.txt").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
