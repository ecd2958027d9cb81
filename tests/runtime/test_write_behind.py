import pytest

from gateway.db import meta
from gateway.domain.errors import Unavailable
from gateway.runtime.write_behind import WriteBehind


def test_a_batch_whose_commit_failed_is_stored_once_and_in_order(services):
    db, failures = services.core.db, [Unavailable("The disk is full.")] * 2

    def store(tx, items):
        meta.put(tx, "items", (meta.get(tx, "items") or "") + "".join(items))
        if failures:
            raise failures.pop()

    buffer = WriteBehind(db, store)
    buffer.add("a")
    with pytest.raises(Unavailable):
        buffer.flush()
    buffer.add("b")
    buffer.flush_if_possible()
    buffer.add("c")
    buffer.flush()
    buffer.flush()
    with db.read() as tx:
        assert meta.get(tx, "items") == "abc"
