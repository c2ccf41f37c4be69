"""Recognising recordings a speaker at a time, and judging the words."""

from itertools import groupby

import numpy as np
from rapidfuzz.distance import Levenshtein

from sonorant.parallel import parallel_map


def hear(transcriber, recordings: list, sounds: list | None = None, jobs: int | None = 1) -> list:
    """Each recording is one piece, for which `sounds` may stand in. They come by speaker."""
    rows = range(len(recordings))
    speakers = [list(own) for _, own in groupby(rows, lambda row: recordings[row].speaker)]

    def work(own: list[int]) -> list:
        pieces = [sounds[row] if sounds else recordings[row].audio.read() for row in own]
        return transcriber.hear(pieces, [0.0] * len(own))

    return [heard for own in parallel_map(work, speakers, jobs) for heard in own]


def said(recording) -> list[str]:
    return recording.transcript.text.lower().split()


def text_of(heard) -> str:
    return " ".join(word.text for word in heard.words if word.text)


def word_error(truths: list[str], texts: list[str]) -> float:
    """In percent, whatever the letter case."""
    pairs = [(a.lower().split(), b.lower().split()) for a, b in zip(truths, texts, strict=True)]
    errors = sum(Levenshtein.distance(*pair) for pair in pairs)
    return round(100 * errors / sum(len(truth) for truth, _ in pairs), 2)


def correct(recording, heard) -> np.ndarray:
    """Whether each word that was heard is right."""
    words = [word.text.lower() for word in heard.words]
    right = np.zeros(len(words), bool)
    for block in Levenshtein.editops(said(recording), words).as_matching_blocks():
        right[block.b : block.b + block.size] = True
    return right


def confidence_figures(recordings: list, heard: list) -> dict[str, float]:
    from sklearn.metrics import roc_auc_score

    right = np.concatenate([correct(*pair) for pair in zip(recordings, heard, strict=True)])
    sure = np.array([word.confidence for own in heard for word in own.words])
    gaps = np.bincount((sure * 9.999).astype(int), sure - right)
    area, gap = roc_auc_score(right, sure), np.abs(gaps).sum() / len(sure)
    return {"roc_area": round(area, 4), "calibration_error": round(gap, 3)}
