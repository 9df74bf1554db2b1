-- The gateway's. Each user's profile, as JSON. `revision` counts the changes to it and to the user's facts: a
-- change names the revision that it read, so that two replicas cannot undo each other's.
CREATE TABLE profiles (
    owner_id   TEXT PRIMARY KEY,
    revision   BIGINT NOT NULL,
    sections   BLOB,
    updated_at BIGINT NOT NULL
);

-- A fact with its earlier versions, as JSON. Its text is also in `passages`, where it is searched.
CREATE TABLE facts (
    owner_id TEXT NOT NULL,
    fact_id  TEXT NOT NULL,
    arrival  BIGINT NOT NULL,
    fact     BLOB NOT NULL,
    PRIMARY KEY (owner_id, fact_id)
);

-- Users' messages that no model has yet read for facts. While one is being read, `due_at` is the end of a lease.
CREATE TABLE extractions (
    thread_id  TEXT NOT NULL,
    message_id TEXT NOT NULL,
    owner_id   TEXT NOT NULL,
    said       BLOB NOT NULL,
    said_at    BIGINT NOT NULL,
    due_at     BIGINT NOT NULL,
    tries      BIGINT NOT NULL DEFAULT 0,
    -- Why the last try failed.
    problem    TEXT,
    PRIMARY KEY (owner_id, thread_id, message_id)
);
CREATE INDEX extractions_by_time ON extractions (due_at);
