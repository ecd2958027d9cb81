-- Which memories came from which file, so that `import --follow` can tell what an edit removed.
-- A file is a digest of its machine and path. `retired` marks a memory that following it replaced or forgot.
CREATE TABLE imported_files (
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    file TEXT NOT NULL,
    retired BIGINT NOT NULL,
    PRIMARY KEY (memory_id, file)
);
CREATE INDEX imported_files_by_file ON imported_files (file);
