-- The runtime's. A person has set the title, so the journal's no longer replaces it.
ALTER TABLE threads ADD COLUMN renamed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN pinned BIGINT NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN archived BIGINT NOT NULL DEFAULT 0;

-- A link shows a copy, so nothing that is said later reaches its readers.
CREATE TABLE thread_shares (
    thread_id TEXT COLLATE "C" PRIMARY KEY REFERENCES threads ON DELETE CASCADE,
    owner_id  TEXT NOT NULL,
    token     TEXT NOT NULL,
    -- The thread's head when the copy was made.
    head      TEXT,
    shared_at BIGINT NOT NULL,
    dialogue  BYTEA NOT NULL
);
CREATE UNIQUE INDEX thread_shares_by_token ON thread_shares (token);
CREATE INDEX thread_shares_by_owner ON thread_shares (owner_id);

-- The run may be another thread's: a fork keeps the answers of its source.
CREATE TABLE feedback (
    thread_id   TEXT COLLATE "C" NOT NULL REFERENCES threads ON DELETE CASCADE,
    run_id      TEXT NOT NULL,
    owner_id    TEXT NOT NULL,
    feedback_id TEXT NOT NULL,
    rating      BIGINT NOT NULL,
    comment     TEXT,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (thread_id, run_id)
);
CREATE INDEX feedback_by_time ON feedback (created_at);
