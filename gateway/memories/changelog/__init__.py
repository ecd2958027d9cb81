"""Units of the change log: what one action did, in a line, and how to reverse it."""
