//! Talks to model providers: one request in, a stream of pieces and one whole reply out.
//!
//! It knows nothing of threads, the journal or tools beyond their schemas.

mod request;

pub use request::{Request, ToolSpec, Turn};
