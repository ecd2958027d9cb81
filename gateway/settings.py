"""Settings: a flag, then `MEMORY_GATEWAY_<NAME>`, then `config.toml` in the home folder, then the default."""

import json
import os
import tomllib
from collections.abc import Mapping
from datetime import timedelta
from difflib import get_close_matches
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)

from gateway.domain.errors import Invalid
from gateway.domain.text import decode
from gateway.domain.times import parse_duration
from gateway.domain.zones import zone_name

PREFIX = "MEMORY_GATEWAY_"
CONFIG_FILE = "config.toml"


def _duration(value: object) -> timedelta:
    try:
        return value if isinstance(value, timedelta) else parse_duration(str(value))
    except Invalid as error:
        raise ValueError(str(error)) from None


def _timezone(name: str) -> str:
    try:
        return zone_name(name)
    except Invalid as error:
        raise ValueError(str(error)) from None


def _items(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _recipients(value: object) -> object:
    """Split at commas and line ends only, since an SSH key has spaces in it."""
    if not isinstance(value, str):
        return value
    return [key for key in map(str.strip, value.replace(",", "\n").splitlines()) if key]


def _lower(value: object) -> str:
    return str(value).lower()


def _table(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


def _none_if_off(value: object) -> object:
    return None if value is False or str(value).strip().lower() in ("", "off") else value


def _network(value: str) -> str:
    return value if value == "*" else str(ip_network(value, strict=False))


def _origin(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise ValueError("Write it as https://memory.example.com")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError("Give only the scheme and host, with no path")
    usual = parts.port == {"http": 80, "https": 443}[parts.scheme]
    return f"{parts.scheme}://{parts.netloc.rsplit(':', 1)[0] if usual else parts.netloc}".lower()


def _issuer(url: str) -> str:
    parts = urlsplit(url.strip())
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not (is_local or (parts.scheme == "https" and parts.hostname)) or parts.username or parts.query:
        raise ValueError("Write it as https://id.example.com. Plain HTTP is only for this machine")
    if "/.well-known/" in parts.path:
        raise ValueError("Give only the part before /.well-known/")
    return parts.geturl()


def _starting_with(*schemes: str) -> AfterValidator:
    def check(url: str | SecretStr) -> str | SecretStr:
        if not (url if isinstance(url, str) else url.get_secret_value()).startswith(schemes):
            raise ValueError(f"It must start with {' or '.join(schemes)}")
        return url

    return AfterValidator(check)


Off = BeforeValidator(_none_if_off)
Listed = BeforeValidator(_items)
Duration = Annotated[timedelta, BeforeValidator(_duration)]
Port = Annotated[int, Field(ge=1, le=65535)]
Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Origin = Annotated[str, AfterValidator(_origin)]
HttpUrl = Annotated[str, _starting_with("http://", "https://")]
Count = Annotated[int, Field(ge=0)]


class Settings(BaseModel):
    """Each field is described in docs/reference.md."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    home: Location = Field(default_factory=lambda: user_data_path("memory-gateway", appauthor=False))
    key_file: Location | None = None
    database_url: Annotated[
        Annotated[SecretStr, _starting_with("postgresql://", "postgres://")] | None, Off
    ] = None
    url: SecretStr | None = None

    host: str = "127.0.0.1"
    port: Port = 8765
    public_url: Origin | None = None
    allowed_origins: Annotated[tuple[Origin, ...], Listed] = ()
    trusted_proxies: Annotated[tuple[Annotated[str, AfterValidator(_network)], ...], Listed] = (
        "127.0.0.1",
        "::1",
    )
    auth_modes: Annotated[tuple[Literal["url", "oauth"], ...], Listed, Field(min_length=1)] = ("url", "oauth")
    access_token_lifetime: Duration = timedelta(hours=1)
    oidc_issuer: Annotated[Annotated[str, AfterValidator(_issuer)] | None, Off] = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    show_url: bool = True
    in_container: bool = False
    rate_limit: Count = 1200
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(_lower)] = "info"
    metrics_port: Annotated[Port | None, Off] = None
    metrics_host: str = "127.0.0.1"

    replica_url: Annotated[Annotated[str, _starting_with("file://", "s3://")] | None, Off] = None
    replica_mode: Literal["sync", "async"] = "sync"
    replica_retention: Duration = timedelta(days=30)
    replica_timeout: Duration = timedelta(seconds=3)
    replica_lease: bool = True
    replica_takeover: Duration = timedelta(seconds=15)
    replica_verify_interval: Duration = timedelta(days=1)
    replica_endpoint: HttpUrl | None = None
    replica_region: str | None = None
    replica_sse_key_file: Location | None = None
    replica_sse_kms_key: str | None = None
    litestream_path: Location | None = None

    backup_url: Annotated[Annotated[str, _starting_with("file://", "s3://")] | None, Off] = None
    backup_encrypt_to: Annotated[tuple[str, ...], BeforeValidator(_recipients)] = ()
    backup_interval: Duration = timedelta(days=1)
    backup_keep: Annotated[int, Field(ge=1)] = 7

    redact: Annotated[dict[str, str], BeforeValidator(_table)] = {}

    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"

    embedding_model: Annotated[str | None, Off] = "ibm-granite/granite-embedding-97m-multilingual-r2"
    embedding_url: Annotated[HttpUrl | None, Off] = None
    embedding_api_key: SecretStr | None = None

    language_model: Annotated[str | None, Off] = None
    language_model_url: HttpUrl = "http://127.0.0.1:11434/v1"
    language_model_api_key: SecretStr | None = None
    language_model_timeout: Duration = timedelta(seconds=20)

    briefing_tokens: Annotated[int, Field(ge=100)] = 4000
    briefing_full: Count = 15
    briefing_index: Count = 60
    briefing_guides: Count = 5
    read_log_retention: Duration = timedelta(days=30)

    style_base_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    style_min_samples: Count = 500
    style_min_new_samples: Count = 100
    style_min_improvement: Annotated[float, Field(ge=0)] = 0.02

    @model_validator(mode="after")
    def _one_kind_of_store(self) -> Self:
        if self.database_url and self.replica_url:
            raise ValueError("REPLICA_URL replicates SQLite, and DATABASE_URL chooses PostgreSQL. Unset one")
        return self

    @model_validator(mode="after")
    def _usable_encryption(self) -> Self:
        sse = [key for key in (self.replica_sse_key_file, self.replica_sse_kms_key) if key]
        if len(sse) > 1:
            raise ValueError("S3 takes either REPLICA_SSE_KEY_FILE or REPLICA_SSE_KMS_KEY. Unset one")
        if sse and (self.replica_url or "").startswith("file:"):
            raise ValueError("The REPLICA_SSE settings are for S3. Put a folder replica on an encrypted disk")
        if self.backup_url and self.database_url:
            raise ValueError("BACKUP_URL backs up SQLite. With DATABASE_URL, unset it and schedule pg_dump")
        if self.backup_url and not self.backup_encrypt_to:
            raise ValueError("BACKUP_URL needs BACKUP_ENCRYPT_TO: the public key that `age-keygen` prints")
        return self

    @model_validator(mode="after")
    def _whole_provider(self) -> Self:
        if bool(self.oidc_issuer) != bool(self.oidc_client_id):
            raise ValueError("OIDC_ISSUER and OIDC_CLIENT_ID go together. Set both, or neither")
        return self

    @property
    def local_url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def load_settings(environment: Mapping[str, str] = os.environ, **flags: object) -> Settings:
    """Gather the settings. A flag that is None and a variable that is empty count as not given."""
    variables = {name: environment.get(PREFIX + name.upper(), "").strip() for name in Settings.model_fields}
    given: dict[str, Any] = {name: value for name, value in variables.items() if value}
    given |= {name: value for name, value in flags.items() if value is not None}
    home = Path(given.get("home") or Settings().home).expanduser()
    try:
        return Settings.model_validate(_read_config(home / CONFIG_FILE) | given | {"home": home})
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ").rstrip(".")
        if not first["loc"]:
            raise Invalid(f"{cause}.") from None
        name = str(first["loc"][0])
        place = f"{name} in {home / CONFIG_FILE}" if name not in given else PREFIX + name.upper()
        if flags.get(name) is not None:
            place = "--" + name.replace("_", "-")
        raise Invalid(f"{place} is not valid. {cause}.") from None


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(decode(path.read_bytes(), str(path)))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}. Check its owner and mode.") from None
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f'{path} is not TOML: {error}. Write each setting as name = "value".') from None
    except RecursionError:
        raise Invalid(f'{path} is nested too deeply. Write each setting as name = "value".') from None
    config: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_").removeprefix(PREFIX.lower())
        if name == "home":
            raise Invalid(f"{path} cannot move its own folder. Use --home or {PREFIX}HOME.")
        if name not in Settings.model_fields:
            nearest = get_close_matches(name, list(Settings.model_fields), n=1, cutoff=0)[0]
            raise Invalid(f"{path} has an unknown setting {key!r}. Did you mean {nearest!r}?")
        if name in config:
            raise Invalid(f"{path} sets {name} twice, in different spellings. Remove one.")
        config[name] = value
    return config
