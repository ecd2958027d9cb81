"""Reports on the state of a user's memory."""
