"""Turning a checkpoint into the ONNX graphs and the description that the recogniser loads."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from sonorant.pretrained.checkpoint import Checkpoint
from sonorant.pretrained.conformer import write_encoder
from sonorant.pretrained.graph import Graph
from sonorant.pretrained.runtime import open_session
from sonorant.types import Progress


def convert(source: Path, target: Path, *, quantised: bool, progress: Progress) -> None:
    checkpoint = Checkpoint(source)
    config = checkpoint.config

    def graph(name: str) -> Graph:
        return Graph(target / f"{name}.onnx", quantised=quantised)

    try:
        description = {
            "tokens": checkpoint.tokens(),
            "blank": config["blank_token_id"],
            "durations": config["durations"],
            "bands": config["encoder_config"]["num_mel_bins"],
            "subsampling": config["encoder_config"]["subsampling_factor"],
        }
        _write_predictor(graph("predictor"), checkpoint)
        _write_joint(graph("joint"), checkpoint)
        write_encoder(graph("encoder"), checkpoint, partial(progress, "Preparing the recogniser"))
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise checkpoint.fault(f"its files do not agree: {error!r}") from error
    try:
        _try_out(target, description["bands"])
    except Exception as error:  # ONNX Runtime's errors share no base of their own
        raise checkpoint.fault("its weights do not have the shapes of its configuration") from error
    (target / "description.json").write_text(json.dumps(description))


def _try_out(folder: Path, bands: int) -> None:
    features = np.zeros((16, bands), np.float32)
    (frames,) = open_session(folder / "encoder.onnx").run(None, {"features": features})
    open_session(folder / "joint.onnx").run(None, {"sum": frames[:1]})
    open_session(folder / "predictor.onnx")


def _write_predictor(graph: Graph, checkpoint: Checkpoint) -> None:
    """One step of the LSTM over tokens: from `token` and `state` to a prediction and a state."""
    op = graph.op
    layers, width = (
        checkpoint.config[key] for key in ("num_decoder_layers", "decoder_hidden_size")
    )
    x = op("Gather", checkpoint["decoder.embedding.weight"], graph.input("token", np.int64, [1]))
    state = graph.split(graph.input("state", np.float32, [2 * layers, width]), 2 * layers, axis=0)
    for layer in range(layers):
        hidden, cell = state[2 * layer : 2 * layer + 2]
        sums = (
            graph.linear(
                value,
                checkpoint[f"decoder.lstm.weight_{part}_l{layer}"],
                checkpoint[f"decoder.lstm.bias_{part}_l{layer}"],
            )
            for value, part in ((x, "ih"), (hidden, "hh"))
        )
        admit, keep, news, show = graph.split(op("Add", *sums), 4)
        kept = op("Mul", op("Sigmoid", keep), cell)
        cell = op("Add", kept, op("Mul", op("Sigmoid", admit), op("Tanh", news)))
        x = op("Mul", op("Sigmoid", show), op("Tanh", cell))
        state[2 * layer : 2 * layer + 2] = x, cell
    name = "decoder.decoder_projector"
    prediction = graph.linear(x, checkpoint[f"{name}.weight"], checkpoint[f"{name}.bias"])
    graph.save(prediction, op("Concat", *state, axis=0))


def _write_joint(graph: Graph, checkpoint: Checkpoint) -> None:
    """From a frame plus a prediction to the log-probabilities of tokens, and of durations."""
    op, count = graph.op, checkpoint.config["vocab_size"]
    x = graph.input("sum", np.float32, [1, checkpoint.config["decoder_hidden_size"]])
    x = graph.linear(op("Relu", x), checkpoint["joint.head.weight"], checkpoint["joint.head.bias"])
    x = op("Reshape", x, [-1])
    spans = ([0], [count]), ([count], [count + len(checkpoint.config["durations"])])
    graph.save(*(op("LogSoftmax", op("Slice", x, *span)) for span in spans))
