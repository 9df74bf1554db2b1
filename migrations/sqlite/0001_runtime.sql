-- The agent runtime's tables. Times are microseconds since 1970. Payloads are JSON kept as bytes,
-- because jsonb refuses NUL and reorders keys.

CREATE TABLE threads (
    thread_id        TEXT PRIMARY KEY,
    owner_id         TEXT NOT NULL,
    metadata         TEXT NOT NULL,
    title            TEXT,
    -- How the last run left it. It is shown as busy while it has an active run.
    status           TEXT NOT NULL,
    error            BLOB,
    head             TEXT,
    last_position    BIGINT NOT NULL,
    run_count        BIGINT NOT NULL,
    -- A stateless run's thread is left out of searches.
    hidden           BIGINT NOT NULL,
    ttl              BIGINT,
    created_at       BIGINT NOT NULL,
    updated_at       BIGINT NOT NULL,
    state_updated_at BIGINT NOT NULL
);
CREATE INDEX threads_by_creation ON threads (owner_id, created_at);
CREATE INDEX threads_by_update ON threads (owner_id, updated_at);
CREATE INDEX threads_with_ttl ON threads (ttl) WHERE ttl IS NOT NULL;

CREATE TABLE entries (
    thread_id  TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    position   BIGINT NOT NULL,
    owner_id   TEXT NOT NULL,
    entry_id   TEXT NOT NULL,
    parent     BIGINT,
    run_id     TEXT,
    checkpoint BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    format     BIGINT NOT NULL,
    event      BLOB NOT NULL,
    PRIMARY KEY (thread_id, position)
);

-- Prompts and tool lists, which entries name by hash.
CREATE TABLE texts (
    owner_id TEXT NOT NULL,
    hash     TEXT NOT NULL,
    content  BLOB NOT NULL,
    PRIMARY KEY (owner_id, hash)
);

CREATE TABLE runs (
    run_id       TEXT PRIMARY KEY,
    thread_id    TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    owner_id     TEXT NOT NULL,
    -- Its place in the thread's queue.
    position     BIGINT NOT NULL,
    status       TEXT NOT NULL,
    error        BLOB,
    cancel       TEXT,
    worker       TEXT,
    epoch        BIGINT NOT NULL,
    -- Claims since it last finished a step.
    attempts     BIGINT NOT NULL,
    -- When it can be claimed: its start time while pending, the end of its lease while running.
    free_at      BIGINT NOT NULL,
    -- The thread's head before the run, and the run's own last entry.
    base         TEXT,
    head         TEXT,
    webhook_left BIGINT NOT NULL,
    webhook_at   BIGINT,
    events_kept  BIGINT NOT NULL,
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL
);
CREATE UNIQUE INDEX runs_by_thread ON runs (thread_id, position);
CREATE UNIQUE INDEX runs_one_at_a_time ON runs (thread_id) WHERE status = 'running';
CREATE INDEX runs_active ON runs (thread_id) WHERE status IN ('pending', 'running');
CREATE INDEX runs_with_events ON runs (events_kept) WHERE events_kept = 1;
CREATE INDEX runs_with_webhook ON runs (webhook_at) WHERE webhook_at IS NOT NULL;

-- Apart from `runs`, whose rows are rewritten at every step.
CREATE TABLE run_requests (
    run_id   TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    owner_id TEXT NOT NULL,
    request  BLOB NOT NULL
);

CREATE TABLE event_batches (
    run_id     TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    last_event BIGINT NOT NULL,
    owner_id   TEXT NOT NULL,
    events     BLOB NOT NULL,
    PRIMARY KEY (run_id, last_event)
);

-- Messages that steer a run, until they are in the journal.
CREATE TABLE inbox (
    thread_id TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    position  BIGINT NOT NULL,
    owner_id  TEXT NOT NULL,
    content   BLOB NOT NULL,
    PRIMARY KEY (thread_id, position)
);

CREATE TABLE items (
    owner_id   TEXT NOT NULL,
    -- Each label is followed by a dot, so a prefix is a range.
    namespace  TEXT NOT NULL,
    key        TEXT NOT NULL,
    value      BLOB NOT NULL,
    expires_at BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (owner_id, namespace, key)
);
CREATE INDEX items_that_expire ON items (expires_at) WHERE expires_at IS NOT NULL;
