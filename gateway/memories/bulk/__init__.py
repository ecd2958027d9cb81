"""Changing many memories as one action."""
