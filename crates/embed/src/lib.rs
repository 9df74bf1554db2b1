//! Sentence embeddings and cross-encoder scores from BERT models, on this machine's processor, and the compact form
//! in which vectors are kept.
//!
//! It reads a model from a folder. It does not know where models come from or what the texts are. Every call blocks.

mod bert;
mod dense;
mod kernels;
mod models;
mod packed;
mod weights;

use std::path::PathBuf;

pub use models::{CrossEncoder, Embedder};
pub use packed::{dot, pack, unpack};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("cannot split a text into tokens: {0}")]
    Tokens(tokenizers::Error),
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

impl Error {
    fn unreadable(path: impl Into<PathBuf>, cause: impl std::fmt::Display) -> Self {
        Self::Unreadable { path: path.into(), cause: cause.to_string() }
    }
}
