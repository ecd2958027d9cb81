"""Prometheus metrics, `status` and `doctor`."""
