"""Files, locks and child processes on this machine."""
