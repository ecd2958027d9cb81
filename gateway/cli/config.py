"""The settings of this run."""

from typing import TYPE_CHECKING

from gateway.system import extras

if TYPE_CHECKING:
    from gateway.settings import Settings


def current_settings(**flags: object) -> "Settings":
    """Load the settings, with --home and the command's own flags on top."""
    from gateway.settings import load_settings

    return load_settings(home=extras.home_flag, **flags)  # type: ignore[arg-type]
