"""The SQL for memories."""
