//! The three ways to reach a server. rmcp speaks the protocol over each.

mod http;
mod oauth;
mod sse;
mod stdio;
mod web;

pub(crate) use self::http::streamable;
pub(crate) use self::sse::Legacy;
pub(crate) use self::stdio::Process;
pub(crate) use self::web::Web;

/// The largest message that is read, which is also rmcp's limit for the other two transports.
const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// A failure, in words for a person.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Said(pub String);

/// The outer errors only say that a request failed, and name its URL, which may hold a key.
impl From<reqwest::Error> for Said {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| (*error).source());
        Self(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}
