"""What a model is told before it starts."""
