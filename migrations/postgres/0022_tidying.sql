-- The runtime's. Calls move here from `usage_calls`, summed, once their rows cannot be written again.
CREATE TABLE usage_days (
    owner_id          TEXT NOT NULL,
    -- The start of the day, in UTC.
    created_at        BIGINT NOT NULL,
    purpose           TEXT NOT NULL,
    model             TEXT NOT NULL,
    -- Empty for a model without prices.
    currency          TEXT NOT NULL,
    calls             BIGINT NOT NULL,
    input_tokens      BIGINT NOT NULL,
    output_tokens     BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL,
    estimated         BIGINT NOT NULL,
    -- In billionths.
    cost              BIGINT NOT NULL,
    PRIMARY KEY (owner_id, created_at, purpose, model, currency)
);
CREATE INDEX usage_days_by_time ON usage_days (created_at);

-- The gateway's. In a forgotten passage, `accessed_at` is when it was forgotten.
UPDATE passages SET accessed_at = 0 WHERE deleted = 1;
CREATE INDEX passages_forgotten ON passages (accessed_at) WHERE deleted = 1;
