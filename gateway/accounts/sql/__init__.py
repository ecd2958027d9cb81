"""The SQL for users, clients and sign-ins."""
