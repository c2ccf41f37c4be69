"""The FastConformer encoder (Rekesh et al. 2023) as an ONNX graph, for one piece at a time."""

from collections.abc import Callable
from math import log2, sqrt

import numpy as np

from sonorant.pretrained.checkpoint import Checkpoint
from sonorant.pretrained.graph import Graph
from sonorant.types import Floats

MOST_FRAMES = 300  # of output: the keys of this many relative positions are worked out ahead
_EPSILON = 1e-5


def write_encoder(graph: Graph, checkpoint: Checkpoint, report: Callable[[int, int], None]) -> None:
    """From `features` (frames, bands) to the frames that the transducer's joint network takes."""
    _Encoder(graph, checkpoint).write(report)


class _Encoder:
    def __init__(self, graph: Graph, checkpoint: Checkpoint) -> None:
        self.graph = graph
        self.op = graph.op
        self.weights = checkpoint
        self.config = checkpoint.config["encoder_config"]
        self.width: int = self.config["hidden_size"]
        self.heads: int = self.config["num_attention_heads"]
        self.positions = _sinusoids(self.width)

    def write(self, report: Callable[[int, int], None]) -> None:
        features = self.graph.input("features", np.float32, ["frames", self.config["num_mel_bins"]])
        x = self.subsample(features)
        frames = self.op("Shape", x, end=1)
        layers = self.config["num_hidden_layers"]
        for layer in range(layers):
            report(layer, layers)
            at = f"encoder.layers.{layer}"
            x = self.op("Add", x, self.feed_forward(x, at, 1))
            x = self.op("Add", x, self.attend(x, at, frames))
            x = self.op("Add", x, self.convolve(x, at))
            x = self.op("Add", x, self.feed_forward(x, at, 2))
            x = self.normalise(x, f"{at}.norm_out")
        self.graph.save(self.linear(x, "encoder_projector"))
        report(layers, layers)

    def subsample(self, features: str) -> str:
        def convolve(x: str, layer: int, *, stride: int, groups: int = 1) -> str:
            name = f"encoder.subsampling.layers.{layer}"
            kernel, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
            pads = [kernel.shape[-1] // 2] * 4
            return self.op("Conv", x, kernel, bias, strides=[stride] * 2, pads=pads, group=groups)

        x = self.op("Relu", convolve(self.op("Unsqueeze", features, [0, 1]), 0, stride=2))
        for stage in range(1, int(log2(self.config["subsampling_factor"]))):
            x = convolve(
                x, 3 * stage - 1, stride=2, groups=self.config["subsampling_conv_channels"]
            )
            x = self.op("Relu", convolve(x, 3 * stage, stride=1))
        x = self.op("Flatten", self.op("Transpose", x, perm=[0, 2, 1, 3]), axis=2)
        scale = sqrt(self.width) if self.config["scale_input"] else 1
        return self.linear(x, "encoder.subsampling.linear", scale, peaky=False)

    def feed_forward(self, x: str, at: str, number: int) -> str:
        x = self.normalise(x, f"{at}.norm_feed_forward{number}")
        x = self.swish(self.linear(x, f"{at}.feed_forward{number}.linear1"))
        return self.linear(x, f"{at}.feed_forward{number}.linear2", 0.5)

    def attend(self, x: str, at: str, frames: str) -> str:
        """Self-attention with relative positions (Dai et al. 2019)."""
        op, name, size = self.op, f"{at}.self_attn", self.width // self.heads
        scale = size**-0.5
        parts = [self.affine(f"{name}.{p}_proj", scale if p == "q" else 1) for p in "qkv"]
        weights, biases = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        x = self.graph.linear(self.normalise(x, f"{at}.norm_self_att"), weights, biases, peaky=True)
        x = op("Reshape", x, [0, 3 * self.heads, size])
        query, key, value = self.graph.split(op("Transpose", x, perm=[1, 0, 2]), 3, axis=0)
        u, v = (scale * self.weights[f"{name}.bias_{which}"][:, None] for which in "uv")
        by_content = op("MatMul", op("Add", query, u), op("Transpose", key, perm=[0, 2, 1]))

        table = self.positions @ self.weights[f"{name}.relative_k_proj.weight"].T
        table = table.reshape(-1, self.heads, size).transpose(1, 0, 2)
        reach = op("Sub", [MOST_FRAMES], frames), op("Add", [MOST_FRAMES], frames)
        keys = op("Transpose", op("Slice", table, *reach, [1]), perm=[0, 2, 1])
        by_position = self.skew(op("MatMul", op("Add", query, v), keys), frames)

        x = op("MatMul", op("Softmax", op("Add", by_content, by_position)), value)
        x = op("Reshape", op("Transpose", x, perm=[1, 0, 2]), [0, self.width])
        return self.linear(x, f"{name}.o_proj", peaky=False)

    def skew(self, scores: str, frames: str) -> str:
        """From (heads, frames, 2 * frames distances) to (heads, frames, frames).

        Reading the rows back one shorter moves each a place further than the row above.
        """
        op = self.op
        flat = op("Slice", op("Reshape", scores, [0, -1]), op("Sub", frames, [1]), [-1], [1])
        rows = op("Reshape", flat, op("Concat", [0], frames, [-1], axis=0))
        return op("Slice", rows, [0], frames, [2])

    def convolve(self, x: str, at: str) -> str:
        op, name = self.op, f"{at}.conv"
        x = self.linear(self.normalise(x, f"{at}.norm_conv"), f"{name}.pointwise_conv1")
        signal, gate = self.graph.split(x, 2)
        x = op("Mul", signal, op("Sigmoid", gate))

        # Batch normalisation folds into the filter, which runs much faster in two dimensions.
        norm = {p: self.weights[f"{name}.norm.{p}"] for p in ("weight", "bias", "running_mean")}
        gain = norm["weight"] / np.sqrt(self.weights[f"{name}.norm.running_var"] + _EPSILON)
        taps, bias = self.affine(f"{name}.depthwise_conv")
        kernel = (taps * gain[:, None])[:, None, None]
        bias = (bias - norm["running_mean"]) * gain + norm["bias"]
        x = op("Transpose", op("Reshape", x, [1, 1, -1, self.width]), perm=[0, 3, 1, 2])
        x = op("Conv", x, kernel, bias, group=self.width, pads=[0, taps.shape[1] // 2] * 2)
        x = op("Reshape", op("Transpose", x, perm=[0, 2, 3, 1]), [-1, self.width])
        return self.linear(self.swish(x), f"{name}.pointwise_conv2")

    def swish(self, x: str) -> str:
        return self.op("Mul", x, self.op("Sigmoid", x))

    def normalise(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=_EPSILON)

    def linear(self, x: str, name: str, scale: float = 1, *, peaky: bool = True) -> str:
        return self.graph.linear(x, *self.affine(name, scale), peaky=peaky)

    def affine(self, name: str, scale: float = 1) -> tuple[Floats, Floats]:
        weights, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        if bias is None:
            bias = np.zeros(len(weights), np.float32)
        return scale * weights.reshape(len(weights), -1), scale * bias


def _sinusoids(width: int) -> Floats:
    """For the distances from MOST_FRAMES - 1 down to -MOST_FRAMES."""
    distances = np.arange(MOST_FRAMES - 1, -MOST_FRAMES - 1, -1)
    angles = np.outer(distances, 10000.0 ** (-np.arange(0, width, 2) / width))
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(-1, width).astype(np.float32)
