"""The pages that come before a session: signing in, and accepting an invitation."""
