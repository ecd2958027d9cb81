"""Database engines, transactions, migrations and the change log."""
