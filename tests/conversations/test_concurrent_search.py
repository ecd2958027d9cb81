"""Searches of chat history share one cache, and each keeps to its own snapshot."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gateway.conversations.index import embeddings
from gateway.conversations.index.corpus import MessageIndex
from gateway.conversations.sql.rows import Selection
from tests.support.chats import chat

VECTOR = np.array([1, 0], np.float32)


@pytest.mark.parametrize("selection", [Selection(), Selection(scope="birds")], ids=["all", "a scope"])
def test_a_search_neither_holds_up_a_later_one_nor_sees_what_that_adds(services, owner, selection):
    db, index = services.core.db, MessageIndex(services.core.db)

    def add(id, scope):
        services.recorder.add(owner, [chat(id, "heron", scope=scope)])
        with db.write() as tx:
            ids = list(embeddings.waiting(tx, 10))
            embeddings.add(tx, ids, np.array([VECTOR] * len(ids)))

    def found(corpus):
        return corpus.size, len(corpus.matches(["heron"]).holders[0]), len(corpus.nearest(VECTOR, 10))

    def search():
        with index.corpus(owner, selection) as corpus:
            return found(corpus)

    add("first", "fish")
    add("second", "birds")
    count = 1 if selection.scope else 2
    with ThreadPoolExecutor(1) as pool, index.corpus(owner, selection) as earlier:
        add("third", "birds")
        assert pool.submit(search).result(30) == (count + 1,) * 3
        assert found(earlier) == (count,) * 3
    assert search() == (count + 1,) * 3
