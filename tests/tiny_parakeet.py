"""A tiny Parakeet TDT checkpoint with random weights, and a plain reference for its networks."""

import json

import numpy as np
from safetensors.numpy import save_file

WIDTH, HEADS, LAYERS, BANDS, CHANNELS, HIDDEN, TAPS = 32, 2, 2, 16, 4, 24, 5
TOKENS = ["<unk>", "▁", ".", *"abcdefgh", *(f"▁{letter}" for letter in "abcdefgh")]
BLANK, DURATIONS = len(TOKENS), [0, 1, 2]


def write_checkpoint(folder, seed=0):
    rng, weights = np.random.default_rng(seed), {}

    def random(name, *shape):
        weights[name] = rng.normal(0, np.prod(shape[1:] or 9) ** -0.5, shape).astype(np.float32)

    def layer(name, *shape, bias=True):
        random(f"{name}.weight", *shape)
        if len(shape) == 1:
            weights[f"{name}.weight"] += 1
        if bias:
            random(f"{name}.bias", shape[0])

    for index in (0, 2, 5):
        layer(f"encoder.subsampling.layers.{index}", CHANNELS, 1, 3, 3)
    for index in (3, 6):
        layer(f"encoder.subsampling.layers.{index}", CHANNELS, CHANNELS, 1, 1)
    layer("encoder.subsampling.linear", WIDTH, CHANNELS * BANDS // 8)
    for index in range(LAYERS):
        at, bias = f"encoder.layers.{index}", index == 0  # checkpoints come both ways
        for name in ("feed_forward1", "feed_forward2", "self_att", "conv", "out"):
            layer(f"{at}.norm_{name}", WIDTH)
        for name in ("feed_forward1", "feed_forward2"):
            layer(f"{at}.{name}.linear1", 2 * WIDTH, WIDTH, bias=bias)
            layer(f"{at}.{name}.linear2", WIDTH, 2 * WIDTH, bias=bias)
        for name in ("q", "k", "v", "o", "relative_k"):
            layer(f"{at}.self_attn.{name}_proj", WIDTH, WIDTH, bias=bias and len(name) == 1)
        for name in "uv":
            random(f"{at}.self_attn.bias_{name}", HEADS, WIDTH // HEADS)
        layer(f"{at}.conv.pointwise_conv1", 2 * WIDTH, WIDTH, 1, bias=bias)
        layer(f"{at}.conv.depthwise_conv", WIDTH, 1, TAPS, bias=bias)
        layer(f"{at}.conv.pointwise_conv2", WIDTH, WIDTH, 1, bias=bias)
        layer(f"{at}.conv.norm", WIDTH)
        random(f"{at}.conv.norm.running_mean", WIDTH)
        weights[f"{at}.conv.norm.running_var"] = rng.uniform(0.5, 2, WIDTH).astype(np.float32)
    layer("encoder_projector", HIDDEN, WIDTH)
    layer("decoder.embedding", BLANK + 1, HIDDEN, bias=False)
    for name in ("ih_l0", "hh_l0", "ih_l1", "hh_l1"):
        random(f"decoder.lstm.weight_{name}", 4 * HIDDEN, HIDDEN)
        random(f"decoder.lstm.bias_{name}", 4 * HIDDEN)
    layer("decoder.decoder_projector", HIDDEN, HIDDEN)
    weights["decoder.decoder_projector.weight"] *= 8
    layer("joint.head", BLANK + 1 + len(DURATIONS), HIDDEN)
    weights["joint.head.bias"][BLANK] += 1

    encoder = {
        "hidden_size": WIDTH,
        "num_attention_heads": HEADS,
        "num_hidden_layers": LAYERS,
        "num_mel_bins": BANDS,
        "scale_input": True,
        "subsampling_conv_channels": CHANNELS,
        "subsampling_factor": 8,
    }
    config = {
        "model_type": "parakeet_tdt",
        "blank_token_id": BLANK,
        "vocab_size": BLANK + 1,
        "durations": DURATIONS,
        "decoder_hidden_size": HIDDEN,
        "num_decoder_layers": 2,
        "encoder_config": encoder,
    }
    folder.mkdir(parents=True, exist_ok=True)
    vocabulary = {token: number for number, token in enumerate(TOKENS)}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
    save_file(weights, folder / "model.safetensors")
    return weights


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class Reference:
    """The textbook equations, in double precision."""

    def __init__(self, weights):
        self.w = {name: tensor.astype(float) for name, tensor in weights.items()}

    def linear(self, x, name):
        weight = self.w[f"{name}.weight"]
        return x @ weight.reshape(len(weight), -1).T + self.w.get(f"{name}.bias", 0)

    def norm(self, x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * self.w[f"{name}.weight"] + self.w[f"{name}.bias"]

    def halve(self, x, name):
        padded = np.pad(x, ((1, 1), (1, 1), (0, 0)))
        patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))[::2, ::2]
        return (patches * self.w[f"{name}.weight"][:, 0]).sum((3, 4)) + self.w[f"{name}.bias"]

    def attend(self, x, name):
        q, k, v = (self.linear(x, f"{name}.{p}_proj").reshape(len(x), HEADS, -1) for p in "qkv")
        distances = np.subtract.outer(np.arange(len(x)), np.arange(len(x)))
        angles = distances[..., None] / 10000 ** (np.arange(WIDTH) // 2 * 2 / WIDTH)
        positions = np.where(np.arange(WIDTH) % 2, np.cos(angles), np.sin(angles))
        r = self.linear(positions, f"{name}.relative_k_proj").reshape(len(x), len(x), HEADS, -1)
        scores = np.einsum("ihd,jhd->hij", q + self.w[f"{name}.bias_u"], k)
        scores += np.einsum("ihd,ijhd->hij", q + self.w[f"{name}.bias_v"], r)
        weights = np.exp(scores / np.sqrt(WIDTH / HEADS))
        mixed = np.einsum("hij,jhd->ihd", weights / weights.sum(2, keepdims=True), v)
        return self.linear(mixed.reshape(len(x), -1), f"{name}.o_proj")

    def convolve(self, x, name):
        signal, gate = np.split(self.linear(x, f"{name}.pointwise_conv1"), 2, axis=1)
        padded = np.pad(signal * sigmoid(gate), ((TAPS // 2,) * 2, (0, 0)))
        taps = self.w[f"{name}.depthwise_conv.weight"][:, 0].T
        x = np.array([(padded[t : t + TAPS] * taps).sum(0) for t in range(len(x))])
        x += self.w.get(f"{name}.depthwise_conv.bias", 0) - self.w[f"{name}.norm.running_mean"]
        x /= np.sqrt(self.w[f"{name}.norm.running_var"] + 1e-5)
        x = x * self.w[f"{name}.norm.weight"] + self.w[f"{name}.norm.bias"]
        return self.linear(x * sigmoid(x), f"{name}.pointwise_conv2")

    def feed_forward(self, x, at, name):
        x = self.linear(self.norm(x, f"{at}.norm_{name}"), f"{at}.{name}.linear1")
        return self.linear(x * sigmoid(x), f"{at}.{name}.linear2") / 2

    def encode(self, features):
        at = "encoder.subsampling"
        x = self.halve(features[..., None], f"{at}.layers.0").clip(0)
        for n in (2, 5):
            x = self.linear(self.halve(x, f"{at}.layers.{n}"), f"{at}.layers.{n + 1}").clip(0)
        x = self.linear(x.transpose(0, 2, 1).reshape(len(x), -1), f"{at}.linear") * WIDTH**0.5
        for at in (f"encoder.layers.{index}" for index in range(LAYERS)):
            x = x + self.feed_forward(x, at, "feed_forward1")
            x = x + self.attend(self.norm(x, f"{at}.norm_self_att"), f"{at}.self_attn")
            x = x + self.convolve(self.norm(x, f"{at}.norm_conv"), f"{at}.conv")
            x = self.norm(x + self.feed_forward(x, at, "feed_forward2"), f"{at}.norm_out")
        return self.linear(x, "encoder_projector")

    def predict(self, token, hidden, cell):
        x = self.w["decoder.embedding.weight"][token]
        for n in range(2):
            gates = sum(
                self.w[f"decoder.lstm.weight_{part}_l{n}"] @ value
                + self.w[f"decoder.lstm.bias_{part}_l{n}"]
                for part, value in (("ih", x), ("hh", hidden[n]))
            )
            i, f, g, o = np.split(gates, 4)
            cell[n] = sigmoid(f) * cell[n] + sigmoid(i) * np.tanh(g)
            x = hidden[n] = sigmoid(o) * np.tanh(cell[n])
        return self.linear(x, "decoder.decoder_projector")

    def decode(self, frames):
        """Greedy (token, frame, probability) triples."""
        hidden, cell = np.zeros((2, 2, HIDDEN))
        prediction, found, t = self.predict(BLANK, hidden, cell), [], 0
        while t < len(frames):
            logits = self.linear((frames[t] + prediction).clip(0), "joint.head")
            odds, duration = np.exp(logits[: BLANK + 1]), DURATIONS[logits[BLANK + 1 :].argmax()]
            token, stuck = odds.argmax(), sum(frame == t for _, frame, _ in found) >= 10
            if token != BLANK:
                found.append((token, t, odds[token] / odds.sum()))
                prediction = self.predict(token, hidden, cell)
            t += max(duration, token == BLANK or stuck)
        return found
