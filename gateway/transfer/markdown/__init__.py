"""Memories as Markdown files. docs/formats.md specifies them."""
