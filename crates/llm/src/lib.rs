//! Talks to model providers: one request in, a stream of pieces and one whole reply out.
//!
//! It knows nothing of threads, the journal or tools beyond their schemas. It never waits to try again: it repeats
//! a request only to mend what the provider has just refused. Only `chat`, `responses` and `anthropic` know a wire
//! protocol, and what differs between providers of one protocol is data, in `quirks`.

mod anthropic;
mod chat;
mod client;
mod content;
mod dialogue;
mod draft;
mod embeddings;
mod endpoint;
mod error;
mod mend;
mod options;
mod preset;
mod queue;
mod quirks;
mod read;
mod refusal;
mod reply;
mod request;
mod response;
mod responses;
mod retry_after;
mod schema;
mod think;
mod tool_list;
mod transport;

pub use client::Client;
pub use error::Error;
pub use preset::{PRESETS, Preset};
pub use read::read_recorded;
pub use reply::Reply;
pub use request::{Request, ToolSpec, Turn};
