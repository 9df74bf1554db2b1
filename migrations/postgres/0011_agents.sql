-- The runtime's. Each sub-agent's run, under every thread whose journal names it: a fork shares its source's.
-- A row is written before its run and its hidden thread, so that no crash leaves those without one.
CREATE TABLE child_runs (
    root_id       TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    run_id        TEXT NOT NULL,
    thread_id     TEXT NOT NULL,
    parent_run_id TEXT NOT NULL,
    owner_id      TEXT NOT NULL,
    PRIMARY KEY (root_id, run_id)
);
CREATE INDEX child_runs_by_thread ON child_runs (thread_id);

-- The gateway's. The model agents that users define, as JSON.
CREATE TABLE agents (
    owner_id   TEXT NOT NULL,
    name       TEXT NOT NULL,
    definition BYTEA NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (owner_id, name)
);
