"""Reads source files. It needs the `code` extra."""
