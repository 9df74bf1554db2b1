//! Text as vectors.
