import random
import shutil
import sys

import numpy as np
import pytest
import tokenizers
from huggingface_hub import constants, snapshot_download

from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.records import Draft
from gateway.memories.queries import Query
from gateway.models import catalog, prepared, tokenizer
from gateway.models.loading import EmbeddingModel
from gateway.settings import Settings
from tests.support.embedding import DEFAULT, embedder

NOTES = [
    "My cat's name is Miso.",
    "The staging server listens on port 9090.",
    "I am allergic to penicillin.",
]
QUESTIONS = ["Kedimin adı ne?", "测试服务器用哪个端口？", "Hangi ilaca alerjim var?"]


def nearest(model, query):
    return NOTES[np.argmax(model.passages(NOTES) @ model.query(query))]


def load(name):
    return EmbeddingModel(Settings(embedding_model=str(name))).load()


def checkpoint(name):
    embedder(name)
    model = catalog.find(name)
    return snapshot_download(model.source, revision=model.revision, allow_patterns=["config.json"])


@pytest.fixture
def scratch_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.mark.parametrize("text", ["", "\0", "\ud800", "word " * 5000, "字" * 3000])
def test_any_text_gets_a_unit_vector(text):
    assert np.linalg.norm(embedder().query(text)) == pytest.approx(1)


def test_a_vector_does_not_depend_on_its_batch():
    assert np.array_equal(embedder().passages(NOTES)[1], embedder().passages(NOTES[1:2])[0])


def test_a_python_without_onnx_runtime_is_told_what_to_use(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(Unavailable, match="EMBEDDING_URL"):
        load("e5")


@pytest.mark.parametrize(
    "name",
    ["granite", *(pytest.param(name, marks=pytest.mark.slow) for name in ("e5", "minilm", "multilingual"))],
)
def test_a_measured_model_is_recognised_by_the_key_of_its_vectors(name):
    assert catalog.name_of_key(embedder(name).key) == catalog.find(name).source


def test_an_endpoint_with_no_model_named_is_asked_for_the_same_one_as_ever():
    assert EmbeddingModel(Settings(embedding_url="http://127.0.0.1:9/v1")).name == "intfloat/e5-small-v2"


def test_a_name_that_is_no_model_is_refused_with_the_choices():
    with pytest.raises(Invalid, match="minilm, multilingual or off"):
        catalog.find("./no/such/folder")


def test_tokens_are_those_that_the_library_gives():
    reference = tokenizers.Tokenizer.from_file(f"{checkpoint(DEFAULT)}/tokenizer.json")
    folder = prepared.location(catalog.find(DEFAULT))
    assert (folder / prepared.RANKS).is_file()
    encode = tokenizer.load(folder)
    chance = random.Random(0)
    letters = "aaeinst  ÄßİéЖиву先週東京の서울مرحباनमस्ते'.,/\n\t019🙂"
    made_up = ["".join(chance.choices(letters, k=chance.randrange(60))) for _ in range(500)]
    for text in [*NOTES, *QUESTIONS, "a" * 300, *made_up]:
        assert encode(text) == reference.encode(text).ids


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"),
    [(DEFAULT, 0.99), ("e5", 0.99), ("ibm-granite/granite-embedding-107m-multilingual", 0.97)],
)
def test_the_int8_graph_agrees_with_the_reference(name, least):
    transformers = pytest.importorskip("transformers")
    folder = checkpoint(name)
    tokenize = transformers.PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json")
    reference = transformers.AutoModel.from_pretrained(folder, dtype="float32")
    longer_than_a_local_window = " ".join([*NOTES, *QUESTIONS] * 4)
    texts = [*NOTES, *QUESTIONS[: 0 if name == "e5" else None], longer_than_a_local_window]
    for text, ours in zip(texts, embedder(name).passages(texts), strict=True):
        tokens = tokenize(catalog.prefixes(name)[1] + text, return_tensors="pt")
        states = reference(tokens["input_ids"])[0][0].detach().numpy()
        theirs = states.mean(0) if name == "e5" else states[0]
        assert ours @ theirs / np.linalg.norm(theirs) > least


@pytest.mark.parametrize("name", [DEFAULT, pytest.param("multilingual", marks=pytest.mark.slow)])
def test_a_turkish_or_chinese_question_finds_an_english_memory(open_with, name):
    embedder(name)
    with open_with(embedding_model=name) as services:
        me = services.clients.person()
        for note in NOTES:
            services.memories.remember(me, Draft(content=note))
        assert [services.reader.recall(me, Query(text=one)).memories[0].content for one in QUESTIONS] == NOTES


@pytest.mark.slow
def test_a_model_is_read_from_a_folder_and_keyed_by_its_weights(tmp_path, request):
    hub = embedder("minilm")
    shutil.copytree(checkpoint("minilm"), tmp_path / "mine")
    request.getfixturevalue("scratch_cache")
    mine = load(tmp_path / "mine")
    assert nearest(mine, "my pet") == NOTES[0]
    assert mine.key == hub.key != embedder().key


@pytest.mark.slow
def test_a_hub_model_that_comes_as_onnx_is_used_as_it_is():
    assert nearest(embedder("Xenova/all-MiniLM-L6-v2"), "my pet") == NOTES[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "it needs tokenizer.json"),
        ({"config.json": "[1"}, "config.json is not a JSON object"),
        ({"tokenizer.json": '{"model": 1}', "model.onnx": "damaged"}, "cannot be run"),
    ],
)
def test_a_folder_that_holds_no_model_is_named(tmp_path, scratch_cache, files, said):
    (tmp_path / "mine").mkdir()
    for name, text in files.items():
        (tmp_path / "mine" / name).write_text(text)
    with pytest.raises(Unavailable, match=said):
        load(tmp_path / "mine")
