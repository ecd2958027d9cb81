"""What makes a memory improve with use."""
