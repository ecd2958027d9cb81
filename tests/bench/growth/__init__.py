"""How the cost of every tool, route and command grows with the store."""
