"""Builds an int8 ONNX graph from a BERT or XLM-RoBERTa checkpoint."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto

from gateway.models.graph import LARGEST_WEIGHT, RUNTIME, Array, GraphBuilder, quantised


def supports(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in ("bert", "xlm-roberta")
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def build(config: Mapping[str, Any], weights: Mapping[str, Array]) -> tuple[ModelProto, Array]:
    """The graph, and the table of word vectors that it takes as its input `vocabulary`."""
    bare = {name.removeprefix("bert.").removeprefix("roberta."): value for name, value in weights.items()}
    graph = _Bert(config, bare)
    hidden, vocabulary = graph.embeddings()
    for number in range(config["num_hidden_layers"]):
        hidden = graph.layer(f"encoder.layer.{number}.", hidden)
    return graph.model(hidden), vocabulary


class _Bert(GraphBuilder):
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Array]) -> None:
        super().__init__(weights)
        self._config = config

    def embeddings(self) -> tuple[str, Array]:
        words, table = self.word_vectors("embeddings.word_embeddings.weight", LARGEST_WEIGHT)
        # RoBERTa numbers its positions from just after the padding token.
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        positions = self.weight("embeddings.position_embeddings.weight")[first:]
        positions = positions + self.weight("embeddings.token_type_embeddings.weight")[0]
        length = self.node("Shape", "input_ids", start=1)
        used = self.node("Slice", positions[None], np.array([0]), length, np.array([1]))
        return self._normalised("embeddings.LayerNorm", words, used), table

    def layer(self, name: str, hidden: str) -> str:
        attended = self._attention(hidden, name + "attention.self.")
        mixed = self._dense(attended, name + "attention.output.dense")
        hidden = self._normalised(name + "attention.output.LayerNorm", mixed, hidden)
        wide = self.node("Gelu", self._dense(hidden, name + "intermediate.dense"), domain=RUNTIME)
        return self._normalised(name + "output.LayerNorm", self._dense(wide, name + "output.dense"), hidden)

    def _attention(self, hidden: str, name: str) -> str:
        """One operator for all three projections and the heads, which saves a fifth of the model's time."""
        parts = [name + part for part in ("query", "key", "value")]
        joined = np.hstack([self.weight(part + ".weight").T for part in parts])
        matrix, scales = quantised(joined, axis=0, largest=LARGEST_WEIGHT)
        bias = np.hstack([self.weight(part + ".bias") for part in parts])
        values, scale, zero = self.node_with_outputs(3, "DynamicQuantizeLinear", hidden)
        heads = self._config["num_attention_heads"]
        return self.node(
            "QAttention", values, matrix, bias, scale, scales, "", zero, domain=RUNTIME, num_heads=heads
        )

    def _dense(self, hidden: str, name: str) -> str:
        matrix, scales = quantised(self.weight(name + ".weight").T, axis=0, largest=LARGEST_WEIGHT)
        bias = self.weight(name + ".bias")
        return self.node("DynamicQuantizeMatMul", hidden, matrix, scales, "", bias, domain=RUNTIME)

    def _normalised(self, name: str, hidden: str, residual: str) -> str:
        return self.node(
            "LayerNormalization",
            self.node("Add", hidden, residual),
            self.weight(name + ".weight"),
            self.weight(name + ".bias"),
            epsilon=self._config["layer_norm_eps"],
        )
