"""Readers for what other memory servers write."""
