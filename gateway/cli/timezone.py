"""`timezone`"""

from contextlib import suppress
from typing import Annotated

import typer

from gateway.cli.common import UserOption, managing_clients, say
from gateway.domain.errors import Invalid
from gateway.domain.zones import zone_name


def command(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[ZONE]",
            help="An IANA name such as Europe/Lisbon, `local` for this machine's, or `default` for the setting's.",
        ),
    ] = None,
    user: UserOption = None,
) -> None:
    """Show or set the time zone in which a user's dates are read and shown."""
    from gateway.accounts.timezones import TimeZones

    if name == "local" and not (name := machine_zone()):
        raise Invalid("This machine does not say which zone it is in. Name one, such as Europe/Lisbon.")
    with managing_clients(user) as (core, _, person):
        zones = TimeZones(core)
        if name is not None:
            zones.choose(person, None if name == "default" else name)
        say(zones.chosen(person) or f"{zones.default} (the default)")


def machine_zone() -> str | None:
    import tzlocal

    with suppress(LookupError, ValueError, OSError, Invalid):
        return zone_name(tzlocal.get_localzone_name() or "")
    return None
