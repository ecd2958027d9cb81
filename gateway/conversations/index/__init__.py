"""The keyword and vector indexes of messages, and the search over them."""
