"""Keeps a folder of Markdown and a gateway in step. docs/vault.md gives the rules."""
