"""Builds an int8 ONNX graph from a ModernBERT checkpoint."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto

from gateway.models.graph import LARGEST_WEIGHT, RUNTIME, Array, GraphBuilder, quantised
from gateway.models.prepared import MAX_TOKENS


def supports(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") == "modernbert"
        and config.get("hidden_activation") in ("gelu", "silu")
        and {"global_rope_theta", "local_rope_theta", "global_attn_every_n_layers"} <= config.keys()
        and not any(config.get(f"{part}_bias") for part in ("attention", "mlp", "norm"))
    )


def build(config: Mapping[str, Any], weights: Mapping[str, Array]) -> tuple[ModelProto, Array]:
    """The graph, and the table of word vectors that it takes as its input `vocabulary`."""
    graph = _ModernBert(config, {name.removeprefix("model."): value for name, value in weights.items()})
    words, vocabulary = graph.word_vectors("embeddings.tok_embeddings.weight", largest=127)
    hidden = graph.normalised(words, "embeddings.norm")
    for number in range(config["num_hidden_layers"]):
        hidden = graph.layer(number, hidden)
    return graph.model(graph.normalised(hidden, "final_norm")), vocabulary


class _ModernBert(GraphBuilder):
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Array]) -> None:
        super().__init__(weights)
        self._config = config
        self._heads = config["num_attention_heads"]
        self._rotations = {
            reach: self._rotation(config[f"{reach}_rope_theta"]) for reach in ("global", "local")
        }
        self._window = self._window_bias()

    def layer(self, number: int, hidden: str) -> str:
        name = f"layers.{number}."
        # The first layer's input has just been normalised.
        given = self.normalised(hidden, name + "attn_norm") if number else hidden
        reach = "local" if number % self._config["global_attn_every_n_layers"] else "global"
        hidden = self.node("Add", hidden, self._attention(given, name + "attn.", reach))
        return self.node("Add", hidden, self._mlp(self.normalised(hidden, name + "mlp_norm"), name + "mlp."))

    def normalised(self, hidden: str, name: str) -> str:
        scale = self.weight(name + ".weight")
        return self.node("LayerNormalization", hidden, scale, epsilon=self._config["norm_eps"])

    def _attention(self, hidden: str, name: str, reach: str) -> str:
        query, key, value = self.node_with_outputs(3, "Split", self._dense(hidden, name + "Wqkv"), axis=2)
        query, key = (
            self.node("RotaryEmbedding", part, np.array([0]), *self._rotations[reach], domain=RUNTIME)
            for part in (query, key)
        )
        bias = self._window if reach == "local" else ""
        attended = self.node(
            "MultiHeadAttention", query, key, value, "", "", bias, domain=RUNTIME, num_heads=self._heads
        )
        return self._dense(attended, name + "Wo")

    def _mlp(self, hidden: str, name: str) -> str:
        wide, gate = self.node_with_outputs(2, "Split", self._dense(hidden, name + "Wi"), axis=2)
        if self._config["hidden_activation"] == "gelu":
            active = self.node("Gelu", wide, domain=RUNTIME)
        else:
            active = self.node("QuickGelu", wide, alpha=1.0, domain=RUNTIME)  # x * sigmoid(x)
        return self._dense(self.node("Mul", active, gate), name + "Wo")

    def _dense(self, hidden: str, name: str) -> str:
        """Each token is scaled by itself before it is rounded to bytes.

        A few tokens have huge activations. With one scale for the whole text, as in BERT's graph, they round
        the others away, and the cosine with the original model falls from 0.998 to 0.966.
        """
        matrix, scales = quantised(self.weight(name + ".weight").T, axis=0, largest=LARGEST_WEIGHT)
        peaks = self.node("ReduceMax", self.node("Abs", hidden), axes=[2])
        peaks = self.node("Max", peaks, np.array(1e-12, np.float32))
        scaled = self.node("Div", hidden, peaks)
        return self.node(
            "Mul", self.node("DynamicQuantizeMatMul", scaled, matrix, scales, domain=RUNTIME), peaks
        )

    def _rotation(self, theta: float) -> list[str]:
        """The cosines and sines of rotary position embedding."""
        width = self._config["hidden_size"] // self._heads
        angles = np.outer(np.arange(MAX_TOKENS), theta ** (-np.arange(0, width, 2) / width))
        return [self.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def _window_bias(self) -> str:
        """What a local layer adds to attention scores, so that a token sees only its neighbours."""
        places = np.arange(MAX_TOKENS)
        near = abs(places[:, None] - places) <= self._config["local_attention"] // 2
        bias = np.where(near, 0, -1e9).astype(np.float32)[None, None]
        length = self.node("Shape", "input_ids", start=1)
        ends = self.node("Concat", length, length, axis=0)
        return self.node("Slice", bias, np.array([0, 0]), ends, np.array([2, 3]))
