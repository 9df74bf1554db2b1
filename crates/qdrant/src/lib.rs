//! Vectors in Qdrant.
