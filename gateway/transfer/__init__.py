"""Import and export, in our own format and other tools'."""
