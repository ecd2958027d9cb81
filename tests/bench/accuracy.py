"""How much of the right evidence is found, by the default model and by the others."""

import shutil

from huggingface_hub import snapshot_download

from gateway.models import catalog
from tests.bench import datasets
from tests.bench.client import p50
from tests.bench.locomo import measure
from tests.bench.servers import Ours, resident_megabytes
from tests.support.embedding import Endpoint, embedder


def default(run):
    with Ours(run.folder("in-order")) as server:
        in_order = measure(server, run.locomo)
        megabytes = resident_megabytes(server)
    with Ours(run.folder("shuffled")) as server:
        shuffled = measure(server, run.locomo, shuffled=True)
    with Ours(run.folder("notes")) as server:
        notes = measure(server, datasets.everyday_notes())
        translated = measure(server, datasets.translated_notes())
    run.figure("LoCoMo recall@10", in_order.recall, at_least=76)
    run.figure("The same, written in a random order", shuffled.recall)
    run.figure("Difference, points", abs(in_order.recall - shuffled.recall), at_most=1)
    run.times("LoCoMo write", in_order.writes)
    run.times("LoCoMo recall", in_order.recalls)
    run.figure("Everyday notes recall@10", notes.recall, at_least=92)
    run.figure("The same, asked in Turkish and Chinese", translated.recall)
    run.times("Everyday notes recall", notes.recalls)
    run.figure("Resident MB", megabytes)


def models(run):
    """The folder and the endpoint both hold MiniLM, so their recall should be its recall."""
    minilm, source = embedder("minilm"), catalog.find("minilm")
    folder = run.folder("model")
    shutil.copytree(
        snapshot_download(source.source, revision=source.revision, allow_patterns="config.json"), folder
    )
    with Endpoint(minilm.passages) as endpoint:
        for name, settings in {
            "off": {"embedding_model": "off"},
            "e5": {"embedding_model": "e5"},
            "minilm": {"embedding_model": "minilm"},
            "multilingual": {"embedding_model": "multilingual"},
            "folder": {"embedding_model": folder},
            "endpoint": {"embedding_model": "minilm", "embedding_url": endpoint.url},
        }.items():
            with Ours(run.folder(name), **settings) as server:
                notes = measure(server, datasets.everyday_notes())
                run.figure(f"{name}: everyday notes recall@10", notes.recall)
                if name not in ("folder", "endpoint"):
                    translated = measure(server, datasets.translated_notes())
                    run.figure(f"{name}: asked in Turkish and Chinese", translated.recall)
                    run.figure(f"{name}: LoCoMo recall@10", measure(server, run.locomo).recall)
                run.figure(f"{name}: everyday notes recall p50, ms", p50(notes.recalls))
                run.figure(f"{name}: resident MB", resident_megabytes(server))
