"""What every use case runs on: the open store, its address and background jobs."""
