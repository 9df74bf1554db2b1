//! Talks to model providers: one request in, a stream of pieces and one whole reply out.
//!
//! It knows nothing of threads, the journal or tools beyond their schemas, and it never retries.
//! Only `chat` knows a wire protocol; another protocol is a sibling of it, chosen in [`Client`].

mod chat;
mod client;
mod endpoint;
mod error;
mod preset;
mod refusal;
mod reply;
mod request;
mod response;
mod think;

pub use client::Client;
pub use error::Error;
pub use preset::{PRESETS, Preset};
pub use reply::Reply;
pub use request::{Request, ToolSpec, Turn};
