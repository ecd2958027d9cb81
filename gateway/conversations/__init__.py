"""Chat history: conversations kept word for word after redaction, and the search over them."""
