//! What is remembered of a user, and the ways to search and correct it.

pub mod facts;
pub mod meaning;
pub mod passage;
pub mod search;
