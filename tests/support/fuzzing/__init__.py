"""A mutation fuzzer, and what must hold of each way in whatever it is given.

A target takes a random source and gives an input, and a function that checks it. A `GatewayError` is a proper
refusal. Any other exception is a finding.
"""

from contextlib import contextmanager

from tests.support.fuzzing.files import Files
from tests.support.fuzzing.parsers import Parsers
from tests.support.fuzzing.requests import Requests, Sharing
from tests.support.fuzzing.signin import OpenId, Passkeys

GROUPS = {name: one for one in (Parsers, Files, Requests, Sharing, Passkeys, OpenId) for name in one.NAMES}
SETTINGS = {"embedding_model": None, "rate_limit": 0, "public_url": "https://memory.example.test"}


@contextmanager
def open_target(name, services, folder):
    """`services` must have been opened with `SETTINGS`."""
    with GROUPS[name](services, folder) as group:
        yield getattr(group, name)
