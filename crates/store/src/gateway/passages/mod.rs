//! The passages that memory searches. Facts and documents write theirs in the same commit as their own rows.

mod change;
mod embedding;
mod read;

pub(super) use change::with_passages;
pub use change::{NewPassage, PassageChange, passage_id};
pub use embedding::Unembedded;
pub use read::{ChangedPassage, EpisodeFilter, PassageCursor};
