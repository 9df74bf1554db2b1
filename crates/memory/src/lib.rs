//! How memories are found and kept in order: words, dates, ranking, the rules for facts, and what is a secret.
//!
//! It does no I/O, and knows no database and no model.

mod dates;
mod excerpt;
mod index;
pub mod notebook;
mod question;
mod rank;
pub mod secrets;
mod words;

pub use excerpt::excerpt;
pub use index::Index;
pub use question::Question;
pub use rank::{Closeness, Filter, NEAREST, Ranked, rank};
pub use words::terms;
