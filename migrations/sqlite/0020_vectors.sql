-- The gateway's. Finds the passages that Qdrant has yet to be told of.
CREATE INDEX passages_to_mirror ON passages (space) WHERE mirrored = 0 AND (deleted = 1 OR space <> '');
