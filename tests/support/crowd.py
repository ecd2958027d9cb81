"""A large store, made quickly: notes in several scopes, most of them linked within their own."""

import random

from gateway.accounts import policy
from gateway.domain.records import Draft, Link, LinkType, MemoryType

THINGS = [
    "server",
    "queue",
    "cache",
    "index",
    "backup",
    "release",
    "build",
    "schema",
    "invoice",
    "report",
    "parser",
]
ADJECTIVES = [
    "staging",
    "nightly",
    "shared",
    "legacy",
    "public",
    "regional",
    "mobile",
    "internal",
    "weekly",
    "primary",
]
CLAIMS = [
    "is rebuilt after every merge",
    "needs approval from the operations team",
    "was moved to the Frankfurt region",
    "fails when the disk is nearly full",
    "is monitored with a latency alert",
    "must not be restarted during office hours",
]
LINKS = [LinkType.RELATED_TO] * 4 + [LinkType.SUPPORTS, LinkType.EXTENDS, LinkType.REFERENCES]


def fill(services, principal, count):
    rng, scopes = random.Random(count), {f"projects/{name}": [] for name in THINGS}
    with services.core.db.write() as tx:
        for number in range(count):
            scope = rng.choice(list(scopes))
            sentences = [
                f"The {rng.choice(ADJECTIVES)} {rng.choice(THINGS)} {rng.choice(CLAIMS)}."
                for _ in range(rng.randint(1, 3))
            ]
            draft = Draft(
                content=f"{' '.join(sentences)} See ticket {number}.",
                type=rng.choice(list(MemoryType)[:9]),
                scope=scope,
                tags=tuple(rng.sample(ADJECTIVES, 2)),
            )
            id = services.writer.add(
                tx, principal, policy.authorize_and_redact(principal, draft, services.core.cleaner)
            )
            for other in rng.sample(scopes[scope], min(rng.choice([0, 1, 1, 2]), len(scopes[scope]))):
                services.writer.link(tx, principal, Link(id, other, rng.choice(LINKS)))
            scopes[scope].append(id)
