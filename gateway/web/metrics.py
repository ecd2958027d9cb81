"""Serves Prometheus on a port of its own, since a tunnel exposes the whole of the main one."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import disable_created_metrics, start_http_server

from gateway.domain.errors import Unavailable
from gateway.monitoring.metrics import Metrics
from gateway.settings import Settings


@contextmanager
def metrics_listener(settings: Settings, metrics: Metrics) -> Iterator[None]:
    """Does nothing unless METRICS_PORT is set."""
    if settings.metrics_port is None:
        yield
        return
    disable_created_metrics()  # type: ignore[no-untyped-call]
    try:
        server, thread = start_http_server(settings.metrics_port, settings.metrics_host, metrics.registry)
    except OSError as error:
        raise Unavailable(
            f"Cannot serve metrics on {settings.metrics_host}, port {settings.metrics_port}: "
            f"{error.strerror}. Choose another METRICS_PORT or METRICS_HOST."
        ) from None
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
        thread.join()
