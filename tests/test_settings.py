from datetime import timedelta

import pytest

from gateway.domain.errors import Invalid
from gateway.settings import load_settings


def load(home, config="", encoding="utf-8", flags=None, **variables):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_bytes(config.encode(encoding))
    environment = {
        f"MEMORY_GATEWAY_{name.upper()}": str(value) for name, value in (variables | {"home": home}).items()
    }
    return load_settings(environment, **flags or {})


def test_a_flag_beats_the_environment_which_beats_the_file(home):
    assert load(home).port == 8765
    assert load(home, "port = 1").port == 1
    assert load(home, "port = 1", port=2).port == 2
    assert load(home, "port = 1", port=2, flags={"port": 3}).port == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_config_as_people_save_it_reads_as_a_clean_one(home, encoding):
    settings = load(
        home, '\r\nPublic-URL = "HTTPS://Memory.Example:443/"\r\n\r\nREPLICA_RETENTION = "2w"', encoding
    )
    assert (settings.public_url, settings.replica_retention) == ("https://memory.example", timedelta(weeks=2))


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("prot = 1", "Did you mean 'port'"),
        ("port = 99999", "port in"),
        ("port: 1", "not TOML"),
        ("port = 1\nPORT = 2", "twice"),
        ("log_level = 3", "log_level in"),
        ('public_url = "https://memory.example/mcp"', "no path"),
        ('replica_url = "file:///a"\ndatabase_url = "postgresql://u:hunter2@h/d"', "Unset one"),
        ('database_url = "mysql://u:hunter2@h/d"', "postgresql://"),
    ],
)
def test_a_bad_config_is_named_without_repeating_a_password(home, config, named):
    with pytest.raises(Invalid, match=named) as error:
        load(home, config)
    assert "hunter2" not in str(error.value)
