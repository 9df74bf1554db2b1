CREATE INDEX runs_waiting ON runs (owner_id) WHERE status = 'pending';
