"""`replica status|verify|off`"""

from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Any

from gateway.cli.common import JsonOption, group, print_json, say, warn
from gateway.cli.config import current_settings
from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.times import format_time, system_clock
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.settings import Settings

command = group("Check the replica, or confirm that there is none.")

_OFF = "Replication is off. Set MEMORY_GATEWAY_REPLICA_URL to a file:/// or s3:// URL, and start `serve`."


@command.command()
def status(as_json: JsonOption = False) -> None:
    """Show whether the replica is up to date, and how far back it reaches."""
    from gateway.replication.health import replica_health

    settings = current_settings()
    health = replica_health(settings, system_clock)
    facts: dict[str, Any] = asdict(health) if health else {"state": "off"}
    if health and health.state != "off":
        facts |= _manifest_facts(health.url, settings)
    if as_json:
        print_json(facts)
    elif not health:
        say(_OFF)
    else:
        if facts.get("unreachable") == health.problem:
            facts.pop("unreachable", None)
        facts["lag"] = f"{health.lag:.0f} s"
        facts["verified_at"] = health.verified_at or "never"
        for name, value in facts.items():
            if value is not None:
                text = (
                    format_time(value.replace(microsecond=0)) if isinstance(value, datetime) else str(value)
                )
                label = "URL" if name == "url" else name.replace("_", " ").capitalize()
                say(f"{label:<18}{extras.runnable(text)}")


@command.command()
def verify(as_json: JsonOption = False) -> None:
    """Restore the replica to a scratch folder, and compare every table with the store."""
    from gateway.replication.command_sync import CommandSync
    from gateway.replication.state import ReplicaFiles
    from gateway.startup import open_core

    settings = current_settings()
    settings = ReplicaFiles(settings.home).with_known_replica(settings)
    if not settings.replica_url:
        raise Invalid(_OFF)
    with open_core(settings, notify=warn) as core:
        if not isinstance(replica := core.db.replica, CommandSync):
            raise Invalid(_OFF)
        count = replica.verify()
    if as_json:
        print_json({"verified": True, "memories": count})
    else:
        say(f"The replica restores, and matches the store in every table. Memories: {count}.")


@command.command()
def off() -> None:
    """Confirm that replication is off on purpose, which ends the warnings. The replica is not touched."""
    from gateway.replication.opening import turn_off

    url = turn_off(current_settings())
    say(f"Replication is off. The replica {url} is left as it is." if url else "Replication was already off.")


def _manifest_facts(url: str, settings: "Settings") -> dict[str, Any]:
    """What the replica itself says."""
    from gateway.replication.backends.interface import open_backend
    from gateway.replication.continuity import FilesMissing
    from gateway.replication.manifest import folder_of, read_manifest
    from gateway.replication.verify import check_files

    facts: dict[str, Any] = dict.fromkeys(("generation", "reaches_back_to", "lease_holder", "unreachable"))
    try:
        manifest = read_manifest(open_backend(url, settings)).manifest
        check_files(settings)
    except FilesMissing as loss:
        return facts | {"state": "behind", "problem": str(loss)}
    except Unavailable as failure:
        return facts | {"unreachable": str(failure)}
    if manifest.generations:
        facts["generation"] = folder_of(manifest.generations[-1].number)
        oldest = system_clock() - (manifest.retention or settings.replica_retention)
        facts["reaches_back_to"] = max(min(each.began for each in manifest.generations), oldest)
    return facts | {"lease_holder": manifest.host if manifest.holder else None}
