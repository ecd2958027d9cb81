"""The learned weights, with the real models, on lives that they were not fitted to."""

import numpy as np
import pytest

from gateway.search.fitted import probability, weights_for
from tests.bench import datasets
from tests.support.embedding import embedder


def test_projection_brings_the_versions_of_a_fact_together():
    model = embedder()
    weights, ranks = weights_for(model), {"centred": [], "projected": []}
    for life in datasets.lives(datasets.LIVES / "held_out")[::5]:
        vectors, places = model.passages([fact.text for fact in life.facts]), {}
        for place, fact in enumerate(life.facts):
            places[fact.id] = place
            for name in ranks if fact.replaces else ():
                moved = getattr(weights, name)(vectors)
                cosines = moved[:place] @ moved[place]
                ranks[name].append(1 + (cosines > cosines[places[fact.replaces]]).sum())
    assert np.mean(1 / np.array(ranks["projected"])) > np.mean(1 / np.array(ranks["centred"]))


def test_another_model_is_not_projected():
    model = embedder("minilm")
    weights, vectors = weights_for(model), model.passages(["Lives in Berlin."])
    assert np.array_equal(weights.projected(vectors), weights.centred(vectors))


def test_a_probability_does_not_overflow():
    features, weights = np.array([[-1e6], [0], [1e6]], np.float32), np.array([1, 0], np.float32)
    assert probability(features, weights).tolist() == pytest.approx([0, 0.5, 1])
