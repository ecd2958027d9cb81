"""The keyword and vector indexes of memories, and the search over them."""
