"""Backups of the store as single files: on request, and on a schedule."""
