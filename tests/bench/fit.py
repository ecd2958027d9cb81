"""Fits the weights in gateway/search/fitted.npz to `lives/` and `subjects.txt`: `python -m tests.bench.fit`.

Run it after a change of the default model, of its floor, or of a feature. It needs torch.
"""

import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from gateway.models.embedder import unit
from gateway.search import closeness, fitted, ranking, replacement, thresholds
from gateway.search.corpus import top
from gateway.search.matching import match
from tests.bench import datasets, projection
from tests.support.corpus import Listed
from tests.support.embedding import embedder

DOUBTED = 0.095
"""The share of answerable questions that get `No close match`."""
DOUBTED_BY_OTHERS = 0.02
"""Lower, since another model's cosines are on a somewhat different scale."""
MISTAKEN_FOR_STRONG = 0.12
"""The share of unanswerable questions that get a strong match. Most of those are on its subject."""
_SMALL_STORES = (1, 3, 8, 20)
# Columns of `replacement.pair_features`.
_EVERY_FEATURE, _SUBJECT_FEATURES, _MODEL_FREE_FEATURES = list(range(13)), [2, 4, 5, 6, 7], [0, 1]
# Cosines span a small range, so a light penalty keeps their weights from being held back.
_PENALTY = 0.02
_DIRECTION_PENALTY = 10
_SUBJECT_PENALTY = 2
_EXPECTATION_PENALTY = 3
_BACKGROUND = 0.45
_FOLDS = 5


@dataclass
class Embedded:
    life: datasets.Life
    facts: np.ndarray
    questions: np.ndarray


@dataclass(eq=False)
class Statement:
    subject: str
    change: bool
    vector: np.ndarray


def logistic(rows, labels):
    """Newton's method. The intercept comes last."""
    features, labels = np.c_[np.array(rows, np.float64), np.ones(len(rows))], np.array(labels)
    weights, penalty = np.zeros(features.shape[1]), _PENALTY * np.eye(features.shape[1])
    for _ in range(30):
        estimates = 1 / (1 + np.exp(-features @ weights))
        slope = features.T @ (estimates - labels) + penalty @ weights
        weights -= np.linalg.solve((features.T * estimates * (1 - estimates)) @ features + penalty, slope)
    return weights


def ridge(vectors, labels, penalty):
    spread = vectors.T @ vectors + penalty * np.eye(vectors.shape[1])
    return np.linalg.solve(spread, vectors.T @ labels).T.astype(np.float32)


def probes(lives, statements):
    """The parts of the weights that are directions in the model's space. Most are by ridge regression."""
    facts = [(fact, one.life.facts) for one in lives for fact in one.life.facts]
    every = np.concatenate([one.facts for one in lives])
    typical = every.mean(axis=0)
    lived = np.concatenate([unit(one.facts - one.facts.mean(axis=0)) for one in lives])
    stated = unit(np.stack([one.vector for one in statements]) - typical)

    replacing = (
        centred([bool(fact.replaces) for fact, _ in facts]),
        centred([one.change for one in statements]),
    )
    announces = ridge(np.r_[lived, centred(stated)], np.concatenate(replacing), _DIRECTION_PENALTY)
    replaced = centred([any(other.replaces == fact.id for other in rest) for fact, rest in facts])
    changeable = ridge(lived, replaced, _DIRECTION_PENALTY)

    names = np.array(list(datasets.subjects()))
    own = np.array([one.subject == names for one in statements], np.float32)
    # The lives' facts count a little, as being on no subject, which keeps unrelated text near zero.
    background = _BACKGROUND * unit(every - typical)
    subjects = ridge(
        np.r_[stated, background], np.r_[own, np.zeros((len(every), len(names)))], _SUBJECT_PENALTY
    )
    subjects /= ((stated @ subjects.T * own).sum(axis=0) / own.sum(axis=0))[:, None]
    many = np.char.startswith(names, "*")
    return fitted.Weights(
        **dict.fromkeys(("replacement", "by_subject", "lift", "closeness")),
        typical=typical,
        directions=np.stack([announces, changeable]),
        subjects=subjects[~many],
        open_subjects=subjects[many],
        expectation=np.zeros_like(typical),
        projection=projection.learn(lives, statements, typical),
    )


def centred(values):
    return np.array(values, np.float32) - np.mean(values, axis=0)


def pairs(one, weights):
    """(older, newer, features) for each fact and its neighbours."""
    facts = one.life.facts
    for new, fact in enumerate(facts):
        olds = np.array([old for old in range(new) if facts[old].scope == fact.scope], np.int64)
        olds = olds[top(one.facts[olds] @ one.facts[new], replacement.NEIGHBOURS)]
        if len(olds):
            rows = replacement.pair_features(
                one.facts[new], one.facts[olds], np.ones(len(olds), np.bool_), weights
            )
            yield from ((old, new, row) for old, row in zip(olds.tolist(), rows, strict=True))


def short_pairs(statements, weights_of):
    """(features, label) for each statement in two small stores, of which one has a fact on its subject."""
    chance = random.Random(0)
    for number, new in enumerate(statements):
        earlier = [one for one in statements if not one.change and one is not new]
        same = [one for one in earlier if one.subject == new.subject]
        rest = [one for one in earlier if one.subject != new.subject]
        for olds in (chance.sample(same, min(len(same), 1)), []):
            olds = olds + chance.sample(rest, chance.choice(_SMALL_STORES) - len(olds))
            vectors, older = np.stack([old.vector for old in olds]), np.ones(len(olds), np.bool_)
            rows = replacement.pair_features(new.vector, vectors, older, weights_of(number))
            for old, row in zip(olds, rows, strict=True):
                # Two plain statements on one subject may or may not both hold, so they teach nothing.
                if old.subject != new.subject or new.change or new.subject.startswith("*"):
                    yield row, old.subject == new.subject and new.change


def searches(one, model, weights):
    """Each question, the numbers of the facts in its scope, their corpus, its vector and its ranking."""
    corpora = {}
    for asked, vector in zip(one.life.questions, one.questions, strict=True):
        numbers = [number for number, fact in enumerate(one.life.facts) if asked.scope in (None, fact.scope)]
        if asked.scope not in corpora:
            facts = [one.life.facts[number] for number in numbers]
            times = [datetime.fromisoformat(fact.date).replace(tzinfo=UTC) for fact in facts]
            corpora[asked.scope] = Listed([fact.text for fact in facts], times, one.facts[numbers])
        question = ranking.Question(asked.text, meaning=ranking.QueryVector(vector, model))
        found = next(ranking.rank(corpora[asked.scope], question, weights))
        yield asked, numbers, corpora[asked.scope], vector, found


def fit_replacement(lives, own_weights, short, *choices):
    """Weights for each choice of features, which are 0 for the others."""
    examples = list(short)
    for one, weights in zip(lives, own_weights, strict=True):
        facts = one.life.facts
        examples += [(row, facts[new].replaces == facts[old].id) for old, new, row in pairs(one, weights)]
    rows, labels = map(np.array, zip(*examples, strict=True))
    for chosen in choices:
        found = np.zeros(rows.shape[1] + 1, np.float32)
        found[[*chosen, -1]] = logistic(rows[:, chosen], labels)
        yield found


def fit_lift(lives, own_weights, model):
    """A lift is right if the older fact once answered the question, and the newer replaced it."""
    rows, labels = [], []
    for one, weights in zip(lives, own_weights, strict=True):
        facts = one.life.facts
        guesses = [(old, new, replacement.likelihoods(row, weights)) for old, new, row in pairs(one, weights)]
        guesses = [guess for guess in guesses if guess[2] >= thresholds.POSSIBLE]
        for asked, numbers, _, _, found in searches(one, model, weights):
            shortfalls = {numbers[id]: score - found.passages[0][1] for id, score in found.passages[:5]}
            cosines = {numbers[id]: cosine for id, cosine in found.cosines.items()}
            outdated = one.life.replaced_by(asked.answer)
            for old, new, likelihood in guesses:
                if old in shortfalls:
                    rows.append(replacement.lift_features(likelihood, cosines.get(new), shortfalls[old]))
                    labels.append(facts[old].id in outdated and facts[new].replaces == facts[old].id)
    return logistic(rows, labels)


def best_matches(lives, own_weights, model):
    """For each question: its centred vector, the evidence of its best match, and whether it has an answer."""
    rows = []
    for one, weights in zip(lives, own_weights, strict=True):
        for asked, _, corpus, vector, found in searches(one, model, weights):
            coverage = np.zeros(corpus.size, np.float32)
            for term, places in zip(found.weights, match(corpus, asked.text).found.holders, strict=False):
                coverage[places] += found.weights[term] / sum(found.weights.values())
            cosines = weights.projected(corpus.vectors) @ weights.projected(vector)
            rows.append(
                (weights.centred(vector), closeness.evidence(cosines, coverage).max(), bool(asked.answer))
            )
    return tuple(map(np.array, zip(*rows, strict=True)))


def fit_expectation(questions, evidence, answered):
    """The direction, and each question's evidence less what a fit without that question's fold expects.

    Only answerable questions count. With the others, it would learn which subjects the lives leave out.
    """

    def direction(chosen):
        return ridge(centred(questions[chosen]), centred(evidence[chosen]), _EXPECTATION_PENALTY)

    folds = np.arange(len(questions)) * _FOLDS // len(questions)
    unseen = np.stack([direction(answered & (folds != fold)) for fold in range(_FOLDS)])
    return direction(answered), evidence - np.vecdot(questions, unseen[folds])


def fit_closeness(evidence, answered, doubted):
    """The line that puts `CLOSE` and `STRONG` where the wanted shares of questions fall short of them."""
    ends = np.quantile(evidence[answered], doubted), np.quantile(evidence[~answered], 1 - MISTAKEN_FOR_STRONG)
    return np.polyfit(ends, [np.log(level / (1 - level)) for level in (closeness.CLOSE, closeness.STRONG)], 1)


def fit(model, stories):
    lives = [
        Embedded(
            life,
            model.passages([fact.text for fact in life.facts]),
            np.stack([model.query(asked.text) for asked in life.questions]),
        )
        for life in stories
    ]
    statements = [
        Statement(subject, text.startswith("+"), model.passages([text.lstrip("+")])[0])
        for subject, texts in datasets.subjects().items()
        for text in texts
    ]
    start = probes(lives, statements)
    # Each example is scored with directions that were fitted without it, as a new person's facts will be.
    folds = [probes(without(lives, fold), without(statements, fold)) for fold in range(_FOLDS)]
    unseen = [folds[number % _FOLDS] for number in range(len(lives))]
    short = short_pairs(statements, lambda number: folds[number % _FOLDS])
    own, by_subject = fit_replacement(lives, unseen, short, _EVERY_FEATURE, _SUBJECT_FEATURES)
    # Ranking asks for closeness too, which nothing here reads.
    unfitted = np.zeros(2, np.float32)
    unseen = [replace(one, replacement=own, by_subject=by_subject, closeness=unfitted) for one in unseen]
    plain = replace(start, typical=model.noise, projection=None, closeness=unfitted)
    short = short_pairs(statements, lambda _: plain)
    [general] = fit_replacement(lives, [plain] * len(lives), short, _MODEL_FREE_FEATURES)
    plains = [replace(plain, replacement=general, by_subject=general)] * len(lives)
    questions, evidence, answered = best_matches(lives, unseen, model)
    expectation, surplus = fit_expectation(questions, evidence, answered)
    return {
        "noise": model.noise,
        **{f"default_model.{name}": array for name, array in vars(start).items()},
        "default_model.replacement": own,
        "default_model.by_subject": by_subject,
        "default_model.lift": fit_lift(lives, unseen, model),
        "default_model.expectation": expectation,
        "default_model.closeness": fit_closeness(surplus, answered, DOUBTED),
        "other_models.replacement": general,
        "other_models.by_subject": general,
        "other_models.lift": fit_lift(lives, plains, model),
        "other_models.closeness": fit_closeness(*best_matches(lives, plains, model)[1:], DOUBTED_BY_OTHERS),
    }


def without(examples, fold):
    return [one for number, one in enumerate(examples) if number % _FOLDS != fold]


def save(weights):
    """Half precision is enough for the matrices, and halves the file."""
    sized = {name: array.astype("f2" if array.ndim > 1 else "f4") for name, array in weights.items()}
    np.savez_compressed(fitted.PATH, **sized)


if __name__ == "__main__":
    save(fit(embedder(), datasets.lives()))
    print(f"Wrote {fitted.PATH}.")
