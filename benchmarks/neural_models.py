"""The hybrid and tandem models against the Gaussians, and four published claims about networks.

    python benchmarks/neural_models.py DATA WORK CMUDICT digits an4 claims read-english behaviour

WORK keeps the models and scores between runs. `behaviour` uses the models of `read-english`, as can
boundaries.py, and needs scikit-learn.
"""

import logging
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np
from accuracy import confidence_figures, text_of, word_error
from long_recordings import imperfect
from measure import RATE, SONORANT, decode, report, timed
from recognition import Bench, heard_with
from splits import by_speaker
from threadpoolctl import threadpool_limits

import sonorant
from sonorant.acoustic.network import Network
from sonorant.acoustic.network_training import random_layers
from sonorant.corpus.layouts import read_corpus
from sonorant.model.speech import Speech

MODELS = ["gmm", "tdnn", "mlp", "tandem", "tandem:source=kohonen"]
# The claims are about a plain perceptron, so this is trained on frames, and scores by itself.
PLAIN = "mlp:width=96:sequence=no:gaussians=0"
CLAIMS = [
    "",
    ":loss=squares",
    ":output=hierarchical",
    ":optimiser=sgd:augment=no",
    ":optimiser=sgd:augment=no:loss=squares:rate=2",
    ":optimiser=scg:augment=no:epochs=200",
]
SHOWN = "wer", "low", "high", "p_first", "parameters", "model_bytes", "training_seconds", "speed"


class Curves(logging.Handler):
    """Each training run's held-out losses, by the number of passes over the data."""

    def __init__(self) -> None:
        super().__init__()
        self.curves: list[dict[int, float]] = []
        logger = logging.getLogger("sonorant.acoustic.network_training")
        logger.setLevel(logging.DEBUG)
        logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        passes, loss = record.args
        if not self.curves or passes in self.curves[-1]:
            self.curves.append({})
        self.curves[-1][passes] = round(loss, 3)


class Neural(Bench):
    PARTS = "digits", "an4", "claims", "read-english", "behaviour"

    def compared(self, name: str, models: list[str]) -> list:
        train, test = self.data / name / "train", self.data / name / "test"
        options = {"language": "en"}
        if name == "an4":
            train, test = self.corpus("an4/train"), self.corpus("an4/test")
            options = {"dictionary": self.data / "an4/an4.dic", "lm": str(self.data / "an4/an4.lm")}
        output = self.work / f"{name} models"
        runs = sonorant.compare(train, output, test=test, acoustic=models, jobs=1, **options)
        for model, run in zip(models, runs, strict=True):
            report(f"{name}, {model}", run.failure or {key: getattr(run, key) for key in SHOWN})
        return [sonorant.load_model(output / run.model) for run in runs]

    def digits(self) -> None:
        self.compared("digits", MODELS)

    def an4(self) -> None:
        self.compared("an4", MODELS)

    def claims(self) -> None:
        heard = Curves()
        gaussians, *models = self.compared("an4", ["gmm", *(PLAIN + more for more in CLAIMS)])
        report("held-out loss after so many passes, of the models just trained", heard.curves)
        features, states = aligned_frames(gaussians, self.corpus("an4/test"))
        for more, model in zip(CLAIMS, models, strict=True):
            network = model.acoustic.network
            found = np.concatenate([network.log_posteriors(f).argmax(axis=1) for f in features])
            figures = {"frame_error": round(100 * np.mean(found != states), 1)}
            report(PLAIN + more, figures | {"microseconds_a_frame": frame_time(network)})
        # An output of 2,100 states, as for five hours. Its time does not depend on its weights.
        for branches in (None, np.arange(2100, dtype=np.int32) // 50):
            wiring = network.wiring._replace(branches=branches)
            layers = random_layers(wiring.shapes(40, [320] * 3 + [160], 2100), 0, 1)
            large = Network(tuple(layers), np.zeros(2100, np.float32), wiring)
            figures = {"parameters": large.size, "microseconds_a_frame": frame_time(large)}
            report(f"2,100 states, {'flat' if branches is None else 'hierarchical'}", figures)

    def scorers(self) -> dict:
        """The Gaussians, the hybrid, and its network alone, all from one training run."""
        path = self.work / "tdnn.model"
        if not path.exists():
            options = "--dictionary", self.dictionary, "--acoustic", "tdnn"
            corpus = self.corpus("read-english/train")
            report("training", timed([*SONORANT, "train", corpus, "-o", path, *options]))
        model = sonorant.load_model(path)
        alone = replace(model.acoustic, gaussians=None)
        others = {"gmm": None, "tdnn": model.acoustic, "tdnn:gaussians=0": alone}
        return {name: replace(model, acoustic=acoustic) for name, acoustic in others.items()}

    def read_english(self) -> None:
        recordings = read_corpus([self.corpus("read-english/test")]).recordings
        seconds = sum(recording.audio.duration() for recording in recordings)
        for name, model in self.scorers().items():
            began, heard = process_time(), heard_with(model, self.trigram, recordings)
            figures = {
                "per_core": round(seconds / (process_time() - began), 1),
                "wer": word_error([r.transcript.text for r in recordings], [*map(text_of, heard)]),
            }
            report(f"read-english, {name}", figures | confidence_figures(recordings, heard))

    def behaviour(self) -> None:
        """Imperfect text, and sound that holds no speech."""
        sounds = [decode(path)[: 15 * RATE] for path in sorted(self.data.glob("noise/*.opus"))]
        sounds.append(np.zeros(15 * RATE, np.float32))
        for name, model in list(self.scorers().items())[:2]:
            transcriber = sonorant.compile_recogniser(model, lm=self.trigram)
            words = [len(transcriber.hear([sound], [0.0])[0].words) for sound in sounds]
            report(f"{name}, words heard in each noise and in silence", words)
            imperfect(self.data, seeds=range(3), model=model)


def aligned_frames(model, corpus: Path) -> tuple[list, np.ndarray]:
    """Each recording's adapted features, and the Gaussians' states of all their frames."""
    features, states = [], []
    for own in by_speaker(read_corpus([corpus]).recordings).values():
        speech = Speech(model, [recording.audio.read() for recording in own])
        texts = list(enumerate(model.lexicon.tokenise(r.transcript.text) for r in own))
        speech.adapt([speech.match_exactly(*text) for text in texts], rounds=3)
        features += speech.features
        states += [speech.match_exactly(*text).alignment.states for text in texts]
    return features, np.concatenate(states)


def frame_time(network: Network) -> float:
    frames, times = np.random.default_rng(0).standard_normal((512, 40), np.float32), []
    with threadpool_limits(1):
        for _ in range(30):
            began = process_time()
            network.run(frames)
            times.append(process_time() - began)
    return round(1e6 * min(times) / len(frames), 2)


if __name__ == "__main__":
    Neural.main(__doc__)
