import pytest

from gateway.connect.ollama import GB, base_url, gpu_memory, pulled_models, suggested_model
from gateway.settings import Settings
from tests.support import standins


def test_the_pulled_models_are_listed_while_it_runs():
    with standins.ollama("llama3.2:3b") as url:
        assert pulled_models(url) == ["llama3.2:3b"]
    assert pulled_models(url) is None


@pytest.mark.parametrize("body", [b"<html>", [], {"models": [1]}])
def test_another_server_is_not_taken_for_ollama(body):
    with standins.server(lambda request: (200, body)) as url:
        assert pulled_models(url) is None


@pytest.mark.parametrize(
    ("variable", "url"),
    [("0.0.0.0:7", "http://127.0.0.1:7"), (":7", "http://127.0.0.1:7"), ("gpu", "http://gpu:11434"),
     ("https://gpu/", "https://gpu")],
)  # fmt: skip
def test_ollama_host_is_read_as_ollama_reads_it_unless_a_url_is_configured(variable, url):
    assert base_url(Settings(), variable) == url
    assert base_url(Settings(language_model_url="http://mine/v1/"), variable) == "http://mine"


@pytest.mark.parametrize(
    ("gigabytes", "pulled", "model"),
    [(0, [], "qwen2.5:1.5b"), (4, [], "llama3.2:3b"), (8, ["qwen2.5:14b"], "qwen2.5:7b"),
     (24, [], "qwen2.5:14b"), (24, ["qwen2.5:7b"], "qwen2.5:7b")],
)  # fmt: skip
def test_the_suggested_model_fits(gigabytes, pulled, model):
    assert suggested_model(gigabytes * GB, pulled) == model


@pytest.mark.parametrize(
    ("source", "mebibytes"),
    [("print(4096); print(24576)", 24576), ("print('[N/A]')", 100), ("print(555); raise SystemExit(9)", 100)],
)
def test_the_largest_gpu_counts_and_a_broken_driver_does_not(tmp_path, monkeypatch, source, mebibytes):
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setenv("PATH", str(standins.program(tmp_path, "nvidia-smi", source)))
    (tmp_path / "card0/device").mkdir(parents=True)
    (tmp_path / "card0/device/mem_info_vram_total").write_text(f"{100 * 2**20}\n")
    assert gpu_memory(tmp_path) == mebibytes * 2**20
