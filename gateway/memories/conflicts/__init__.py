"""Finding and settling memories that disagree."""
