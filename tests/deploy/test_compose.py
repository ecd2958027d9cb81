import re
from pathlib import Path

import pytest

from gateway.settings import PREFIX, Settings, load_settings
from tests.support.deployment import DEPLOY

PROFILES = {name: {name} for name in ("tunnel", "tailscale", "ngrok", "caddy")}
PROFILES["monitoring"] = {"prometheus", "grafana"}


def test_with_no_editing_it_is_one_confined_gateway_with_a_replica_on_a_second_volume(compose, home):
    [gateway] = compose.services().values()
    settings = load_settings(gateway["environment"], home=home)
    volumes = {volume["target"]: volume["source"] for volume in gateway["volumes"]}
    assert volumes[settings.replica_url.removeprefix("file://")] != volumes["/data"]
    assert (settings.show_url, settings.in_container) == (False, True)
    assert (gateway["read_only"], gateway["cap_drop"]) == (True, ["ALL"])
    assert [(port["host_ip"], port["target"]) for port in gateway["ports"]] == [("127.0.0.1", settings.port)]


@pytest.mark.parametrize("profile", PROFILES)
def test_a_profile_adds_its_services_and_only_caddy_opens_a_port_to_the_network(compose, profile):
    services = compose.services(profile)
    assert services.keys() == {"gateway"} | PROFILES[profile]
    for name, service in services.items():
        assert name == "caddy" or all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        mounted = [volume["source"] for volume in service.get("volumes", ()) if volume["type"] == "bind"]
        assert all(Path(source).exists() for source in mounted)


def test_every_line_of_the_example_env_file_has_an_effect(compose, home):
    example = re.sub(r"(?m)^#(?=[A-Z_]+=)", "", (DEPLOY / "example.env").read_text())
    (compose.folder / ".env").write_text(example.replace("8765", "8000").replace("TOKEN=", "TOKEN=abc"))
    services = compose.services()
    environment = services["gateway"]["environment"]
    names = {name.removeprefix(PREFIX).lower() for name in environment if name.startswith(PREFIX)}
    assert names <= Settings.model_fields.keys()
    settings = load_settings(environment, home=home)
    assert (settings.replica_url, settings.public_url) == (
        "s3://my-bucket/memory",
        "https://memory.example.com",
    )
    assert services["gateway"]["ports"][0]["published"] == "8000"
    assert services["tunnel"]["environment"]["TUNNEL_TOKEN"] == "abc"
