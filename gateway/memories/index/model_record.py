"""Which embedding model a store uses, and which is about to replace it. Every process follows this."""

import json
from dataclasses import asdict, dataclass
from enum import IntEnum

from gateway.db import meta
from gateway.db.database import Transaction
from gateway.memories.index import embeddings
from gateway.models import catalog

_NAME = "embedding_model"


class Authority(IntEnum):
    """Who chose the model. A process may change it only with as much authority, or more."""

    DEFAULT = 0
    SETTING = 1
    """A process other than `serve`, for which EMBEDDING_MODEL was set."""
    SERVER = 2


@dataclass(frozen=True)
class StoredModel:
    name: str | None
    """As the setting would give it. None if only its vectors are known."""
    remote: bool
    key: str


@dataclass(frozen=True)
class ModelRecord:
    active: StoredModel
    authority: Authority
    upcoming: StoredModel | None = None
    """It becomes active once its vectors are complete."""


def read(tx: Transaction) -> ModelRecord | None:
    """None for a store that has never had a model."""
    return recorded(tx) or _inferred(tx)


def recorded(tx: Transaction) -> ModelRecord | None:
    if not (text := meta.get(tx, _NAME)):
        return None
    fields = json.loads(text)
    upcoming = fields["upcoming"] and StoredModel(**fields["upcoming"])
    return ModelRecord(StoredModel(**fields["active"]), Authority(fields["authority"]), upcoming)


def write(tx: Transaction, record: ModelRecord) -> None:
    meta.put(tx, _NAME, json.dumps(asdict(record)))


def _inferred(tx: Transaction) -> ModelRecord | None:
    """Release 1.0.0 recorded nothing, but its vectors carry their model's key."""
    if not (keys := embeddings.models(tx)):
        return None
    key = max(keys, key=lambda key: embeddings.last(tx, key))
    name = catalog.name_of_key(key)
    # A store with credentials has been served, with settings that this process may not share.
    if tx.row("SELECT 1 FROM tokens LIMIT 1"):
        authority = Authority.SERVER
    else:
        authority = Authority.DEFAULT if name == catalog.FORMER_DEFAULT else Authority.SETTING
    return ModelRecord(StoredModel(name, False, key), authority)
