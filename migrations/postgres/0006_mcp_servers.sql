-- The MCP servers that were saved or switched through the API. They serve every user; the owner is who changed one last.
CREATE TABLE mcp_servers (
    name     TEXT PRIMARY KEY,
    owner_id TEXT NOT NULL,
    -- NULL leaves it to extensions_config.json.
    enabled  BIGINT,
    -- The settings as JSON with their secrets masked, and whole but encrypted. NULL leaves them to the file.
    masked   BYTEA,
    sealed   TEXT,
    -- Every gateway connects anew when it changes.
    revision BIGINT NOT NULL
);
