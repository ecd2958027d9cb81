"""Replication of the SQLite store with Litestream, backups, and restoring from either."""
