-- `source` is the app that it was held in, and `source_id` is what that app calls it.
-- `last_position` never falls, so a message keeps its position when others are forgotten.
-- `distilled` is the position up to which it has been searched for lasting facts.
CREATE TABLE conversations (
    seq {serial},
    id TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    source_id TEXT NOT NULL,
    started BIGINT NOT NULL,
    ended BIGINT NOT NULL,
    messages BIGINT NOT NULL,
    last_position BIGINT NOT NULL,
    distilled BIGINT NOT NULL,
    title TEXT,
    UNIQUE (user_id, source, source_id, scope)
);
CREATE INDEX conversations_by_scope ON conversations (user_id, scope);
CREATE INDEX conversations_by_time ON conversations (user_id, ended);

-- `dated` is 0 if `at` is only a guess. `client_id` and `added` say who sent it here, and when.
CREATE TABLE messages (
    seq {serial},
    id TEXT NOT NULL UNIQUE,
    conversation_seq BIGINT NOT NULL REFERENCES conversations (seq) ON DELETE CASCADE,
    position BIGINT NOT NULL,
    role TEXT NOT NULL,
    name TEXT,
    at BIGINT NOT NULL,
    dated BIGINT NOT NULL,
    client_id TEXT NOT NULL,
    added BIGINT NOT NULL,
    fingerprint TEXT NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (conversation_seq, position)
);
CREATE INDEX messages_by_client ON messages (client_id, added);

-- One row for each passage of a message. `id` is the message's seq * 65536 + the passage's place in it.
CREATE TABLE message_terms (
    id BIGINT PRIMARY KEY,
    seq BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    start BIGINT NOT NULL,
    stop BIGINT NOT NULL,
    length BIGINT NOT NULL,
    terms TEXT NOT NULL
);
CREATE INDEX message_terms_by_message ON message_terms (seq, id, length);

-- The passages that await a vector. They are embedded from the highest `priority` down.
CREATE TABLE message_backlog (
    id BIGINT PRIMARY KEY,
    seq BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    priority BIGINT NOT NULL
);
CREATE INDEX message_backlog_by_priority ON message_backlog (priority, id);
CREATE INDEX message_backlog_by_message ON message_backlog (seq);

-- All are of one model, which `meta` names. A vector has one signed byte for each dimension.
CREATE TABLE message_vectors (
    number {serial},
    id BIGINT NOT NULL UNIQUE,
    seq BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    vector {blob} NOT NULL
);
CREATE INDEX message_vectors_by_message ON message_vectors (seq);

-- Keeps a later import from bringing back what a person forgot: the messages of one conversation from
-- `start` up to `stop`. `identity` is a digest of the conversation's source and id.
CREATE TABLE forgotten_conversations (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    identity TEXT NOT NULL,
    start BIGINT NOT NULL,
    stop BIGINT NOT NULL,
    PRIMARY KEY (user_id, identity, start, stop)
);

-- A digest of each memory that came with a chat export, so that none is imported twice. `slot` is the
-- same for each wording of one text, such as the custom instructions.
CREATE TABLE saved_memories (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    slot TEXT NOT NULL,
    memory_id TEXT NOT NULL,
    PRIMARY KEY (user_id, fingerprint)
);
CREATE INDEX saved_memories_by_slot ON saved_memories (user_id, slot);

-- As `reads`, for conversations.
CREATE TABLE conversation_reads (
    client_id TEXT NOT NULL REFERENCES clients (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    day BIGINT NOT NULL,
    count BIGINT NOT NULL,
    latest BIGINT NOT NULL,
    PRIMARY KEY (client_id, conversation_id, day)
);
CREATE INDEX conversation_reads_by_conversation ON conversation_reads (conversation_id);
CREATE INDEX conversation_reads_by_time ON conversation_reads (latest);

-- The command line and the dashboard act for the person, who may read their own history.
UPDATE clients SET tool_sets = '["memory","learning","code","history"]' WHERE kind = 'local';
