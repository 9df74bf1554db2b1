//! A thread that is known to be the caller's. The sandbox manager checks no ownership, so every
//! path to a thread's files is made here.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use brocket_protocol::id::{ThreadId, UserId};
use brocket_service::{ApiError, CallError, Path, User};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::state::App;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Linux takes no longer path, and it keeps an encoded one within what a URI may hold.
const LONGEST_PATH: usize = 4096;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct ThreadPath {
    #[param(value_type = String)]
    thread_id: ThreadId,
}

pub(crate) struct OwnedThread {
    pub id: ThreadId,
    pub owner: UserId,
}

impl OwnedThread {
    pub async fn of(app: &App, owner: UserId, id: ThreadId) -> Result<Self, ApiError> {
        let thread = Self { id, owner };
        thread.confirm(app).await.map(|()| thread)
    }

    pub fn at_runtime(&self, rest: &str) -> String {
        format!("/internal/runtime/users/{}/threads/{}{rest}", self.owner, self.id)
    }

    pub fn at_manager(&self, rest: &str) -> String {
        format!("/internal/threads/{}{rest}", self.id)
    }

    /// Someone else's thread is refused exactly as a missing one is.
    pub async fn confirm(&self, app: &App) -> Result<(), ApiError> {
        match app.runtime.call(Method::GET, &self.at_runtime(""), None::<&()>).await {
            Err(CallError::Refused(refusal)) if refusal.status == StatusCode::NOT_FOUND => {
                Err(ApiError::not_found(format!("There is no thread {}.", self.id)))
            }
            other => Ok(other?),
        }
    }
}

impl FromRequestParts<App> for OwnedThread {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let user = User::from_request_parts(parts, app).await?;
        let Path(ThreadPath { thread_id }) = Path::from_request_parts(parts, app).await?;
        Self::of(app, user.id, thread_id).await
    }
}

/// Text as one part of a path or a query.
pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A file's path as part of a URL, where a `..` would lead to another route.
pub(crate) fn encode_path(path: &str) -> Result<String, ApiError> {
    let names: Vec<&str> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if names.is_empty() || names.contains(&"..") || path.contains('\0') || path.len() > LONGEST_PATH {
        return Err(ApiError::bad_request(format!(
            "A file's path must have 1 to {LONGEST_PATH} bytes, with no `..` and no NUL."
        )));
    }
    Ok(names.into_iter().map(encode).collect::<Vec<_>>().join("/"))
}
