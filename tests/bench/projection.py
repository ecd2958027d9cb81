"""Learns the matrix in `Weights.projection` by contrastive training. It needs torch, from the `style` extra."""

import random
from dataclasses import dataclass

import torch
from torch.nn.functional import normalize, softplus

_EPOCHS, _LIVES_A_STEP, _SUBJECTS_A_STEP = 12, 4, 30
_RATE, _TEMPERATURE = 2e-3, 0.1
_PENALTY = 0.015
"""On the distance from the identity, which is what a subject that no life has is left with."""
_NOISE = 0.7
"""The length of the random vector that is added to each input."""
_VERSIONS, _SUBJECTS, _ONE_SCALE = 0.6, 0.6, 2
"""The weights of the other losses, beside that for ranking a question's answers."""


@dataclass
class _Example:
    facts: torch.Tensor
    questions: torch.Tensor
    chains: torch.Tensor
    """For each fact, the number of its first version."""
    answers: torch.Tensor
    """For each question and fact, whether the fact answers it or once did."""


def learn(lives, statements, typical):
    chance = random.Random(0)
    torch.manual_seed(0)
    examples = [_example(one, typical) for one in lives]
    stated = [one for one in statements if not one.subject.startswith("*")]
    numbers = {subject: number for number, subject in enumerate(dict.fromkeys(one.subject for one in stated))}
    subjects = torch.tensor([numbers[one.subject] for one in stated])
    vectors = normalize(torch.stack([torch.tensor(one.vector - typical) for one in stated]))

    change = torch.zeros(len(typical), len(typical), requires_grad=True)

    def project(rows):
        noisy = rows + _NOISE * normalize(torch.randn_like(rows))
        return normalize(noisy + noisy @ change)

    steps = _EPOCHS * len(examples) // _LIVES_A_STEP
    optimiser = torch.optim.Adam([change], _RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in range(steps):
        batch = chance.sample(examples, _LIVES_A_STEP)
        chosen = torch.isin(subjects, torch.tensor(chance.sample(range(len(numbers)), _SUBJECTS_A_STEP)))
        loss = sum(_life_loss(one, project) for one in batch) / len(batch)
        loss += _SUBJECTS * _group_loss(project(vectors[chosen]), subjects[chosen])
        optimiser.zero_grad()
        (loss + _PENALTY * change.square().sum()).backward()
        optimiser.step()
        schedule.step()
    return (torch.eye(len(typical)) + change).detach().numpy()


def _example(one, typical):
    first = {}
    for fact in one.life.facts:
        first[fact.id] = first[fact.replaces] if fact.replaces else len(first)
    chains = torch.tensor(list(first.values()))
    answers = torch.tensor([first.get(asked.answer, -1) for asked in one.life.questions])[:, None] == chains
    facts, questions = (normalize(torch.tensor(vectors - typical)) for vectors in (one.facts, one.questions))
    return _Example(facts, questions, chains, answers)


def _life_loss(one, project):
    """Only a life's own facts count as wrong: another person's may well be on the same subject."""
    facts = project(one.facts)
    scores = project(one.questions) @ facts.T / _TEMPERATURE
    # An answer should also beat the wrong matches of other questions, so that one floor can serve them all.
    right = scores.masked_fill(~one.answers, -torch.inf).amax(dim=1)[one.answers.any(dim=1)]
    wrong = (2 * scores).masked_fill(one.answers, -torch.inf).logsumexp(dim=1) / 2
    return (
        _contrast(scores, one.answers, ~one.answers)
        + _ONE_SCALE * softplus(wrong[:, None] - right).mean()
        + _VERSIONS * _group_loss(facts, one.chains)
    )


def _group_loss(vectors, groups):
    same = groups[:, None] == groups
    return _contrast(vectors @ vectors.T / _TEMPERATURE, same & ~torch.eye(len(groups), dtype=bool), ~same)


def _contrast(scores, right, wrong):
    """Cross-entropy of each right pair against the wrong ones of its row. Every row weighs the same."""
    losses = softplus(scores.masked_fill(~wrong, -torch.inf).logsumexp(dim=1, keepdim=True) - scores)
    return (losses / right.sum(dim=1, keepdim=True).clamp(min=1))[right].sum() / right.any(dim=1).sum()
