//! Workflows: their format, and which work follows from what has ended.
