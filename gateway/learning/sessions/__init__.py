"""Work sessions, and the approaches that failed in them."""
