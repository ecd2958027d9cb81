"""Sharing a scope with another user. What a share allows is decided in `accounts/policy.py`."""
