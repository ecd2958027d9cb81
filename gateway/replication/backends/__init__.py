"""Where a replica is kept: a folder or an S3 bucket."""
