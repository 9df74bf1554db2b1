//! Web search services: what each is asked, and what its reply means.
//!
//! It knows no user, policy or store. Whoever calls has decided that the search may go out.

mod brave;
mod client;
mod duckduckgo;
mod error;
mod hits;
mod searxng;
mod service;
mod tavily;

pub use client::Searcher;
pub use error::SearchError;
pub use service::Service;
