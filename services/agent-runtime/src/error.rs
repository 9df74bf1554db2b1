//! Why a request is refused.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use brocket_protocol::id::{EntryId, RunId, ThreadId};
use brocket_service::{ApiError, CallError};
use brocket_store::StoreError;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("There is no thread {0}.")]
    NoThread(ThreadId),
    #[error("The thread has no run {0}.")]
    NoRun(RunId),
    #[error("The thread has no checkpoint {0}.")]
    NoCheckpoint(EntryId),
    #[error("{0}")]
    NotFound(String),
    #[error("The thread is busy with a run. Wait for it to end, or cancel it.")]
    Busy,
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Gone(String),
    #[error("{0}")]
    BadRequest(&'static str),
    #[error("{0}")]
    Invalid(String),
    #[error("{detail}")]
    OverBudget { detail: String, renews_in: std::time::Duration },
    #[error("The request failed, because {0}.")]
    Store(#[from] StoreError),
    #[error(transparent)]
    Call(#[from] CallError),
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self {
            Self::NoThread(_) | Self::NoRun(_) | Self::NoCheckpoint(_) | Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Busy | Self::Conflict(_) | Self::Store(StoreError::Unmet(_) | StoreError::Duplicate) => {
                StatusCode::CONFLICT
            }
            Self::Gone(_) => StatusCode::GONE,
            Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::OverBudget { detail, renews_in } => {
                let wait = [(header::RETRY_AFTER, (renews_in.as_secs() + 1).to_string())];
                return (wait, ApiError::new(StatusCode::TOO_MANY_REQUESTS, detail)).into_response();
            }
            Self::Store(StoreError::Unavailable(_)) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Store(StoreError::Full) => StatusCode::INSUFFICIENT_STORAGE,
            Self::Store(cause) => return ApiError::internal(cause).into_response(),
            Self::Call(cause) => return ApiError::from(cause).into_response(),
        };
        ApiError::new(status, self.to_string()).into_response()
    }
}
