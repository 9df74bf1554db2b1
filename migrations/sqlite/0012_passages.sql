-- The gateway's. Everything that memory can find: episodes, facts, profile sections and parts of documents.
-- A forgotten passage stays as an empty row with `deleted` set, from which the indexes learn that it is gone.
CREATE TABLE passages (
    passage_id   TEXT PRIMARY KEY,
    owner_id     TEXT NOT NULL,
    -- A custom agent's name.
    scope        TEXT,
    source_kind  TEXT NOT NULL,
    source_id    TEXT NOT NULL,
    -- Names the passage within its source.
    item         TEXT NOT NULL,
    -- The order of arrival, which settles the order of a source's passages that have the same time.
    arrival      BIGINT NOT NULL,
    title        TEXT,
    page         BIGINT,
    thread_id    TEXT,
    run_id       TEXT,
    speaker      TEXT,
    text         TEXT NOT NULL,
    at           BIGINT NOT NULL,
    pinned       BIGINT NOT NULL DEFAULT 0,
    access_count BIGINT NOT NULL DEFAULT 0,
    accessed_at  BIGINT,
    -- The owner's clock at the row's last change.
    version      BIGINT NOT NULL,
    deleted      BIGINT NOT NULL DEFAULT 0,
    -- The model that made `vector`; empty until one has.
    space        TEXT NOT NULL DEFAULT '',
    -- Whether Qdrant agrees with this row.
    mirrored     BIGINT NOT NULL DEFAULT 0,
    vector       BLOB
);
CREATE INDEX passages_by_version ON passages (owner_id, version, passage_id);
CREATE INDEX passages_by_source ON passages (owner_id, source_kind, source_id);
CREATE INDEX passages_by_time ON passages (owner_id, at, arrival) WHERE deleted = 0;
CREATE INDEX passages_by_space ON passages (space, at) WHERE deleted = 0;
CREATE INDEX passages_of_facts_by_space ON passages (space, source_kind) WHERE source_kind = 'fact' AND deleted = 0;

-- Counts the writes to each user's passages. A write takes this row first, so versions are committed in order.
CREATE TABLE passage_clocks (
    owner_id TEXT PRIMARY KEY,
    version  BIGINT NOT NULL
);
