"""Users, clients, sign-in and the access policy."""
