-- What each client read. One row for a memory and a day, so a busy client cannot fill the disk.
CREATE TABLE reads (
    client_id TEXT NOT NULL REFERENCES clients (id) ON DELETE CASCADE,
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    day BIGINT NOT NULL,
    count BIGINT NOT NULL,
    latest BIGINT NOT NULL,
    PRIMARY KEY (client_id, memory_id, day)
);
CREATE INDEX reads_by_memory ON reads (memory_id);
CREATE INDEX reads_by_time ON reads (latest);
