"""Records and rules that every package shares. Nothing here does I/O."""
