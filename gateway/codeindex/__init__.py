"""An index of a repository's modules and definitions."""
