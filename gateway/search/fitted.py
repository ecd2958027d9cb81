"""The weights of the small learned models that search uses. `python -m tests.bench.fit` writes them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gateway.models.embedder import Embedder, unit
from gateway.search.corpus import Floats

PATH = Path(__file__).with_name("fitted.npz")
_SAME_MODEL = 0.99


@dataclass(frozen=True)
class Weights:
    """Each logistic model's weights follow the order of its features, and end with the intercept."""

    replacement: Floats
    by_subject: Floats
    lift: Floats
    closeness: Floats
    typical: Floats
    """The vector of an average memory."""
    directions: Floats
    """Two rows: towards wording that announces a change, and towards facts that tend to change."""
    subjects: Floats
    """One row for each common subject that has one value at a time, such as a home or a database."""
    open_subjects: Floats
    """One row for each that has many, such as the foods that someone likes."""
    expectation: Floats
    """Towards questions whose answers lie unusually near to them."""
    projection: Floats | None = None
    """A square matrix that brings a question, its answer and the answer's other versions together."""

    def centred(self, vectors: Floats) -> Floats:
        """Unit vectors without what all memories have in common."""
        return unit(vectors - self.typical)

    def projected(self, vectors: Floats) -> Floats:
        """Unit vectors that say more of what a text is about, and less of the names and values in it."""
        centred = self.centred(vectors)
        return centred if self.projection is None else unit(centred @ self.projection)


def weights_for(embedder: Embedder) -> Weights:
    """The default model has its own. Any other gets weights on the features that no model's scale affects.

    A model is recognised by its vector for random letters, so also when a folder or an endpoint supplies it.
    """
    noise, own, general = _loaded()
    if len(noise) == len(embedder.noise) and unit(noise) @ unit(embedder.noise) > _SAME_MODEL:
        return Weights(**own)
    nothing = np.zeros((2, len(embedder.noise)), np.float32)
    unfitted = dict.fromkeys(("directions", "subjects", "open_subjects"), nothing)
    return Weights(**general, **unfitted, typical=embedder.noise, expectation=nothing[0])


def probability(features: Floats, weights: Floats) -> Floats:
    """The logistic function of each row of features."""
    estimates: Floats = (1 + np.tanh((features @ weights[:-1] + weights[-1]) / 2)) / 2
    return estimates


@cache
def _loaded() -> tuple[Floats, dict[str, Floats], dict[str, Floats]]:
    with np.load(PATH) as file:
        stored = {name: array.astype(np.float32) for name, array in file.items()}
    own, general = (
        {name.removeprefix(part): array for name, array in stored.items() if name.startswith(part)}
        for part in ("default_model.", "other_models.")
    )
    return stored["noise"], own, general
