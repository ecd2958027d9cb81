"""What runs beside an app: its config file, the stdio relay, the tunnel and a remote gateway."""
