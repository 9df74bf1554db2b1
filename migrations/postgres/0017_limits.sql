-- The runtime's: what each user may use, and has used.

-- A null is no limit. The row of the nil UUID holds the defaults.
CREATE TABLE user_limits (
    owner_id            TEXT PRIMARY KEY,
    monthly_tokens      BIGINT,
    -- In millionths.
    monthly_cost        BIGINT,
    concurrent_runs     BIGINT,
    requests_per_minute BIGINT,
    storage_bytes       BIGINT
);

CREATE TABLE user_clocks (
    owner_id    TEXT PRIMARY KEY,
    -- When a run of theirs last got a place that others may have been waiting for.
    served_at   BIGINT NOT NULL DEFAULT 0,
    -- When their requests so far will have been paid off, at the rate that they are allowed.
    paid_off_at BIGINT NOT NULL DEFAULT 0
);

-- A row for each model call. Running totals would make all of a user's runs wait for one row.
CREATE TABLE usage_calls (
    owner_id          TEXT NOT NULL,
    created_at        BIGINT NOT NULL,
    call_id           TEXT NOT NULL,
    purpose           TEXT NOT NULL,
    model             TEXT NOT NULL,
    input_tokens      BIGINT NOT NULL,
    output_tokens     BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL,
    estimated         BIGINT NOT NULL,
    -- In billionths. It and the currency are null for a model without prices.
    cost              BIGINT,
    currency          TEXT,
    PRIMARY KEY (owner_id, created_at, call_id)
);
CREATE INDEX usage_calls_by_time ON usage_calls (created_at);

-- A sub-agent's run. It does not count against a limit of runs, or its parent could wait for ever.
ALTER TABLE runs ADD COLUMN delegated BIGINT NOT NULL DEFAULT 0;
