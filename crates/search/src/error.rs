//! Why a search fails, in words for the model and for the admin who tests it.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::hits::line;

const LONGEST_DETAIL: usize = 300;

/// It never holds the key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SearchError(pub(crate) String);

/// Each follows the service's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("does not accept the API key. An admin can change it under Settings, Web search.")]
    Key,
    #[error("has had too many requests. Wait, and make fewer searches at once.")]
    Rate,
    #[error("says that the plan's limit is reached, so searching again will not help: {0}")]
    Quota(String),
    #[error("answered with status {0}. {1}")]
    Status(u16, String),
    #[error("sent a reply that holds no search results. Its address may be wrong, or its format may have changed.")]
    Unreadable,
    #[error("cannot be reached: {0}.")]
    Unreachable(String),
    #[error("{0}")]
    Other(String),
}

impl Cause {
    /// `pointers` are the places in a JSON body where the service gives its reason.
    pub fn of_status(status: u16, body: &str, pointers: &[&str]) -> Self {
        let body: Value = serde_json::from_str(body).unwrap_or_default();
        let said = pointers.iter().find_map(|pointer| body.pointer(pointer)?.as_str());
        let detail = line(said.unwrap_or_default(), LONGEST_DETAIL);
        match status {
            401 => Self::Key,
            402 | 432 | 433 => Self::Quota(detail),
            429 => Self::Rate,
            300..=399 => Self::Status(status, "Its address has moved, and an admin must set the new one.".into()),
            _ => Self::Status(status, detail),
        }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(body: &str) -> Result<T, Cause> {
    serde_json::from_str(body).map_err(|_| Cause::Unreadable)
}
