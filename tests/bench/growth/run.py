"""Builds a store of one size, and takes the tour through it."""

import tempfile
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from gateway.app import open_services
from gateway.settings import Settings
from gateway.web.site import site
from tests.bench.growth.meter import Meter
from tests.bench.growth.stores import Store
from tests.bench.growth.tour import alone, tour, unvisited
from tests.support.desk import Desk
from tests.support.programs import free_port


def costs(axis, size):
    """The cost of each step, by its label."""
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        folder = Path(scratch)
        chosen = {"home": folder / "home", "port": free_port(), "embedding_model": "off", "rate_limit": 10**7}
        desk = Desk(folder, patch)
        for name in Settings.model_fields:  # Or a command might open the store of whoever runs this.
            patch.delenv(f"MEMORY_GATEWAY_{name.upper()}", raising=False)
        desk.set(**chosen)
        with (
            open_services(Settings(**chosen), notify=lambda line: None) as services,
            TestClient(site(services), services.core.address.local_url, follow_redirects=False) as http,
        ):
            for file in services.core.home.path.iterdir():  # As the command's umask would have them.
                file.chmod(0o600)
            store = Store(services)
            getattr(store, axis)(size)
            meter = Meter(store, http, desk)
            tour(meter, store, folder)
        alone(meter, folder)
        assert not unvisited(meter), f"Add these to the tour, or to SKIPPED: {unvisited(meter)}"
        return meter.costs
