"""Fits the weights in gateway/search/fitted.json to the lives in tests/bench/lives: `python -m tests.bench.fit`.

Run it after a change of the default model, of its floor, or of a feature.
"""

import json
import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from gateway.models.embedder import unit
from gateway.search import closeness, fitted, ranking, replacement
from gateway.search.corpus import top
from gateway.search.matching import match
from tests.bench import datasets
from tests.support.corpus import Listed
from tests.support.embedding import embedder

DOUBTED = 0.1
"""The share of answerable questions that get `No close match`."""
DOUBTED_BY_OTHERS = 0.02
"""Lower, since another model's cosines are on a somewhat different scale."""
MISTAKEN_FOR_STRONG = 0.2
"""The share of unanswerable questions that get a strong match. Most of those are on its subject."""
_SMALL_STORES = (1, 3, 8)
_MODEL_FREE_PAIR_FEATURES = 3
# Cosines span a small range, so a light penalty keeps their weights from being held back.
_PENALTY = 0.02
_DIRECTION_PENALTY = 10


@dataclass
class Embedded:
    life: datasets.Life
    facts: np.ndarray
    questions: np.ndarray


def logistic(rows, labels):
    """Newton's method. The intercept comes last."""
    features, labels = np.c_[np.array(rows, np.float64), np.ones(len(rows))], np.array(labels)
    weights, penalty = np.zeros(features.shape[1]), _PENALTY * np.eye(features.shape[1])
    for _ in range(30):
        estimates = 1 / (1 + np.exp(-features @ weights))
        slope = features.T @ (estimates - labels) + penalty @ weights
        weights -= np.linalg.solve((features.T * estimates * (1 - estimates)) @ features + penalty, slope)
    return weights


def directions(lives):
    """Ridge regression from a fact's vector to whether it replaces another, and to whether it is replaced."""
    vectors = np.concatenate([unit(one.facts - one.facts.mean(axis=0)) for one in lives])
    facts = [(fact, one.life.facts) for one in lives for fact in one.life.facts]
    labels = np.array(
        [(bool(fact.replaces), any(other.replaces == fact.id for other in rest)) for fact, rest in facts]
    )
    spread = vectors.T @ vectors + _DIRECTION_PENALTY * np.eye(vectors.shape[1])
    return np.linalg.solve(spread, vectors.T @ (labels - labels.mean(axis=0))).T.astype(np.float32)


def pairs(one, weights, size=None):
    """(older, newer, features) for each fact and its neighbours, or for a random `size` of them."""
    facts, chance = one.life.facts, random.Random(0)
    for new, fact in enumerate(facts):
        olds = np.array([old for old in range(new) if facts[old].scope == fact.scope], np.int64)
        if size:
            olds = np.array(chance.sample(list(olds), min(size, len(olds))), np.int64)
            # In a small store, too, the fact that was replaced is there.
            for old in range(new):
                if facts[old].id == fact.replaces and old not in olds:
                    olds[0] = old
        olds = olds[top(one.facts[olds] @ one.facts[new], replacement.NEIGHBOURS)]
        if len(olds):
            lengths = np.array([len(facts[old].text) for old in olds], np.float32)
            older = np.ones(len(olds), np.bool_)
            rows = replacement.pair_features(
                one.facts[new], len(fact.text), one.facts[olds], lengths, older, weights
            )
            yield from ((old, new, row) for old, row in zip(olds.tolist(), rows, strict=True))


def searches(one, model):
    """Each question, the numbers of the facts in its scope, their corpus, its vector and its ranking."""
    corpora = {}
    for asked, vector in zip(one.life.questions, one.questions, strict=True):
        numbers = [number for number, fact in enumerate(one.life.facts) if asked.scope in (None, fact.scope)]
        if asked.scope not in corpora:
            facts = [one.life.facts[number] for number in numbers]
            times = [datetime.fromisoformat(fact.date).replace(tzinfo=UTC) for fact in facts]
            corpora[asked.scope] = Listed([fact.text for fact in facts], times, one.facts[numbers])
        question = ranking.Question(asked.text, meaning=ranking.QueryVector(vector, model))
        yield asked, numbers, corpora[asked.scope], vector, next(ranking.rank(corpora[asked.scope], question))


def fit_replacement(lives, own_weights, features=None):
    rows, labels = [], []
    for one, weights in zip(lives, own_weights, strict=True):
        for size in (None, *_SMALL_STORES):
            for old, new, row in pairs(one, weights, size):
                rows.append(row[:features])
                labels.append(one.life.facts[new].replaces == one.life.facts[old].id)
    found = logistic(rows, labels)
    return np.r_[found[:-1], np.zeros(len(row) - len(rows[0])), found[-1]].astype(np.float32)


def fit_lift(lives, own_weights, pair_weights, model):
    """A lift is right if the older fact once answered the question, and the newer replaced it."""
    rows, labels = [], []
    for one, weights in zip(lives, own_weights, strict=True):
        facts = one.life.facts
        guesses = [(old, new, fitted.probability(row, pair_weights)) for old, new, row in pairs(one, weights)]
        guesses = [guess for guess in guesses if guess[2] >= replacement.POSSIBLE]
        for asked, numbers, _, _, found in searches(one, model):
            shortfalls = {numbers[id]: score - found.passages[0][1] for id, score in found.passages[:5]}
            cosines = {numbers[id]: cosine for id, cosine in found.cosines.items()}
            outdated = one.life.replaced_by(asked.answer)
            for old, new, likelihood in guesses:
                if old in shortfalls:
                    rows.append(replacement.lift_features(likelihood, cosines.get(new), shortfalls[old]))
                    labels.append(facts[old].id in outdated and facts[new].replaces == facts[old].id)
    return logistic(rows, labels)


def fit_closeness(lives, model, weights, doubted):
    """The line that puts `CLOSE` and `STRONG` where the wanted shares of questions fall short of them."""
    answered, unanswered = [], []
    for one in lives:
        for asked, _, corpus, vector, found in searches(one, model):
            coverage = np.zeros(corpus.size, np.float32)
            for term, places in zip(found.weights, match(corpus, asked.text).found.holders, strict=False):
                coverage[places] += found.weights[term] / sum(found.weights.values())
            best = closeness.evidence(vector, corpus.vectors, coverage, weights).max()
            (answered if asked.answer else unanswered).append(best)
    ends = np.quantile(answered, doubted), np.quantile(unanswered, 1 - MISTAKEN_FOR_STRONG)
    return np.polyfit(ends, [np.log(level / (1 - level)) for level in (closeness.CLOSE, closeness.STRONG)], 1)


def fit(model):
    lives = [
        Embedded(
            life,
            model.passages([fact.text for fact in life.facts]),
            np.stack([model.query(asked.text) for asked in life.questions]),
        )
        for life in datasets.lives()
    ]
    typical = np.concatenate([one.facts for one in lives]).mean(axis=0)
    start = fitted.Weights(None, None, None, typical, directions(lives))
    # A life's pairs are scored with directions from the other lives, as a new person's will be.
    unseen = [
        replace(start, directions=directions([other for other in lives if other is not one])) for one in lives
    ]
    own = fit_replacement(lives, unseen)
    plain = [replace(start, typical=model.noise)] * len(lives)
    general = fit_replacement(lives, plain, _MODEL_FREE_PAIR_FEATURES)
    return {
        "noise": model.noise,
        "default_model": {
            "replacement": own,
            "lift": fit_lift(lives, unseen, own, model),
            "closeness": fit_closeness(lives, model, start, DOUBTED),
            "typical": typical,
            "directions": start.directions,
        },
        "other_models": {
            "replacement": general,
            "lift": fit_lift(lives, plain, general, model),
            "closeness": fit_closeness(lives, model, plain[0], DOUBTED_BY_OTHERS),
        },
    }


def save(weights):
    text = json.dumps(weights, default=lambda array: array.astype(np.float64).round(4).tolist())
    fitted.PATH.write_text(text.replace('], "', '],\n"').replace('}, "', '},\n"') + "\n", encoding="utf-8")


if __name__ == "__main__":
    save(fit(embedder()))
    print(f"Wrote {fitted.PATH}.")
