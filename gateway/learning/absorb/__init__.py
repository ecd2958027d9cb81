"""Storing many facts in one call."""
