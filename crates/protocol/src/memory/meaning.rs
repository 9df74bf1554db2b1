//! The state of search by meaning.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct MeaningStatus {
    /// How many memories the index of meanings is behind on. Their words are found already.
    pub pending: u64,
    /// The embedding model. Null while embeddings are off.
    pub embeddings: Option<String>,
    pub vectors: VectorPlace,
    /// Whether a cross-encoder reorders the best results.
    pub reranker: bool,
    /// Why indexing or search by meaning is not working just now.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum VectorPlace {
    Process,
    Qdrant,
}
