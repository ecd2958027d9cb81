"""Writing, reading, versioning and linking memories."""
