"""How likely a replacement must be to be kept, shown or ranked. Apart from the scorer, which needs numpy."""

POSSIBLE = 0.02
"""From this likelihood a pair is worth keeping, since a query may add to the evidence."""
LIKELY = 0.4
"""From this one it is shown without any."""
LIFTED = 0.14
"""The likelihood, given a query, from which the newer passage ranks above the older."""
