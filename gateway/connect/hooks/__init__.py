"""Hooks: commands that a coding app runs by itself, to brief its model and to keep its conversations."""
