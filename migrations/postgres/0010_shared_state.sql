-- Shared state: items that have a version, and that may belong to a thread or a run.

ALTER TABLE items ADD COLUMN version BIGINT;
ALTER TABLE items ADD COLUMN value_schema BYTEA;
ALTER TABLE items ADD COLUMN thread_id TEXT COLLATE "C" REFERENCES threads ON DELETE CASCADE;
ALTER TABLE items ADD COLUMN run_id TEXT COLLATE "C" REFERENCES runs ON DELETE CASCADE;
CREATE INDEX items_by_thread ON items (thread_id) WHERE thread_id IS NOT NULL;
CREATE INDEX items_by_run ON items (run_id) WHERE run_id IS NOT NULL;

-- A write holds its owner's row until it commits, so revisions become visible in order.
CREATE TABLE item_clocks (
    owner_id  TEXT PRIMARY KEY,
    revision  BIGINT NOT NULL,
    -- Up to this revision, changes may have been removed.
    forgotten BIGINT NOT NULL
);

-- Both the feed of changes and each key's earlier versions.
CREATE TABLE item_versions (
    owner_id   TEXT NOT NULL,
    revision   BIGINT NOT NULL,
    namespace  TEXT COLLATE "C" NOT NULL,
    key        TEXT COLLATE "C" NOT NULL,
    version    BIGINT NOT NULL,
    -- Null for a deletion.
    value      BYTEA,
    expires_at BIGINT,
    updated_at BIGINT NOT NULL,
    thread_id  TEXT COLLATE "C" REFERENCES threads ON DELETE CASCADE,
    run_id     TEXT COLLATE "C" REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (owner_id, revision)
);
CREATE INDEX item_versions_by_key ON item_versions (owner_id, namespace, key, version);
CREATE INDEX item_versions_by_thread ON item_versions (thread_id) WHERE thread_id IS NOT NULL;
CREATE INDEX item_versions_by_run ON item_versions (run_id) WHERE run_id IS NOT NULL;

-- The answers to batches that had an idempotency key.
CREATE TABLE item_receipts (
    owner_id   TEXT NOT NULL,
    key        TEXT NOT NULL,
    answer     BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (owner_id, key)
);
CREATE INDEX item_receipts_by_age ON item_receipts (created_at);
