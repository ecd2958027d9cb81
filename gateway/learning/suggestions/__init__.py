"""Suggestions for upkeep."""
