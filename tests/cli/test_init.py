import tomllib

import pytest

from tests.support import standins


@pytest.fixture
def ollama(desk, monkeypatch):
    standins.program(desk.bin, "nvidia-smi", "print(8192)")
    monkeypatch.setattr("gateway.connect.ollama._amd", lambda cards: [])
    monkeypatch.setattr("gateway.connect.ollama._apple", lambda: 0)
    with standins.ollama("qwen2.5:7b", "qwen2.5:14b") as url:
        monkeypatch.setenv("OLLAMA_HOST", url)
        yield url


@pytest.fixture(autouse=True)
def _in_utc(monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Etc/UTC")


def config(home):
    return tomllib.loads((home / "config.toml").read_text())


def test_yes_takes_the_model_that_fits_and_only_names_the_apps(desk, home, ollama):
    (desk.home / ".cursor").mkdir()
    assert "connect cursor" in desk.run("init", "--yes", "--port", 9001).stdout
    assert config(home) == {
        "port": 9001,
        "language_model": "qwen2.5:7b",
        "language_model_url": f"{ollama}/v1",
    }
    assert not list((desk.home / ".cursor").iterdir())


def test_the_machine_s_zone_is_offered_unless_one_is_set(desk, home, monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Asia/Tokyo")
    assert "timezone Asia/Tokyo" in desk.run("init", input="\n\n\n").stdout
    assert "timezone" not in config(home)
    desk.run("init", "--yes")
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Europe/Oslo")
    desk.run("init", "--yes")
    assert config(home)["timezone"] == "Asia/Tokyo"


def test_a_model_that_is_not_there_is_suggested_but_not_set(desk, home, monkeypatch):
    assert "Ollama is not running" in desk.run("init", "--yes").stdout
    with standins.ollama() as url:
        monkeypatch.setenv("OLLAMA_HOST", url)
        assert "ollama pull" in desk.run("init", "--yes").stdout
    assert "language_model" not in config(home)


def test_the_wizard_asks_again_after_a_bad_answer_and_connects_what_is_agreed(desk, home, ollama):
    for folder in (".cursor", ".codex"):
        (desk.home / folder).mkdir()
    desk.run("init", input="99999\n9002\nhttps://Memory.Example.com/\n\noff\ny\nn\n")
    assert config(home) == {"port": 9002, "public_url": "https://memory.example.com"}
    assert "https://memory.example.com/mcp/mgw_" in (desk.home / ".cursor/mcp.json").read_text()
    assert not list((desk.home / ".codex").iterdir())


def test_an_existing_config_keeps_its_settings_comments_and_spelling(desk, home, ollama):
    home.mkdir()
    (home / "config.toml").write_text('PORT = 9003 # mine\nlanguage_model = "m"\n\n[redact]\nbadge = "B-1"\n')
    desk.run("init", "--yes", "--port", 9004, "--public-url", "https://m.example")
    assert config(home) == {
        "PORT": 9004,
        "language_model": "m",
        "public_url": "https://m.example",
        "redact": {"badge": "B-1"},
    }
    assert "# mine" in (home / "config.toml").read_text()
    assert "needs no change" in desk.run("init", "--yes").stdout


def test_a_script_that_forgot_yes_is_told_so(desk, home):
    assert "--yes" in desk.run("init", code=1).error
    assert not home.exists()


def test_with_url_later_commands_use_the_gateway_elsewhere(desk, home, elsewhere):
    desk.run("init", "--yes", "--url", elsewhere.add_client("init")["url"])
    assert desk.json("status")["url"] == elsewhere.url
    assert [path.name for path in home.iterdir()] == ["config.toml"]
