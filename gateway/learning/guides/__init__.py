"""Manuals that grow with practice."""
