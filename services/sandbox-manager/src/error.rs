//! Why a request fails, and the status that says so.

use std::io::{self, ErrorKind};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use brocket_documents::Why;
use brocket_protocol::id::SnapshotId;
use brocket_service::{ApiError, spread};
use brocket_skills::Error as SkillError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("There is no file {0}.")]
    NoSuchFile(String),
    #[error("There is no folder {0}.")]
    NoSuchFolder(String),
    #[error("The thread has no snapshot {0}.")]
    NoSuchSnapshot(SnapshotId),
    #[error("The snapshot's copy of {0} is missing or damaged.")]
    LostContent(String),
    #[error("{0} is not a path in /mnt/user-data/workspace, uploads or outputs.")]
    OutsideFolders(String),
    #[error("{0} is a link that leads out of the thread's folders, or a file that may not be read.")]
    Forbidden(String),
    #[error("The upload was cut short, and nothing of it was kept: {0}.")]
    UploadCut(String),
    #[error("This file cannot be shown. {0}")]
    NoPreview(Why),
    #[error("This file cannot be read. {0}")]
    NoText(Why),
    #[error(
        "The folder has too many files for one zip, which holds {0} with {1} MiB of names. Download the folders in it one by one."
    )]
    TooManyToZip(usize, usize),
    #[error("A thread cannot be forked into itself.")]
    ForkOfItself,
    /// Holds the cause and the remedy.
    #[error("{0}")]
    NoConfinement(String),
    #[error("Nothing was run, because the server is busy: {0}. Try again later.")]
    Busy(String),
    #[error("The server's disk is full. Free some space, for instance by deleting threads, and try again.")]
    DiskFull,
    #[error("The storage in BROCKET_STORAGE_URL cannot be used: {0}.")]
    Storage(String),
    /// Holds that manager's name.
    #[error("Another sandbox manager has this thread. Give every service the same BROCKET_SANDBOX_MANAGER_URL.")]
    Elsewhere(String),
    #[error("The thread is moving to another sandbox manager. Try again in a moment.")]
    Moving,
    #[error(transparent)]
    Skill(SkillError),
    #[error(transparent)]
    Refused(ApiError),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Io(error),
        }
    }
}

impl From<SkillError> for Error {
    fn from(error: SkillError) -> Self {
        match error {
            SkillError::Io(error) => error.into(),
            other => Self::Skill(other),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self {
            Self::NoSuchFolder(_) | Self::NoSuchFile(_) | Self::NoSuchSnapshot(_) | Self::LostContent(_) => {
                StatusCode::NOT_FOUND
            }
            Self::OutsideFolders(_) | Self::UploadCut(_) | Self::ForkOfItself => StatusCode::BAD_REQUEST,
            Self::NoPreview(Why::Busy | Why::Unavailable(_)) | Self::NoText(Why::Busy | Why::Unavailable(_)) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Self::NoPreview(_) | Self::NoText(_) | Self::TooManyToZip(..) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Refused(ref refusal) => refusal.status,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Skill(SkillError::Missing(_) | SkillError::NotCustom(_)) => StatusCode::NOT_FOUND,
            Self::Skill(SkillError::Exists(_)) => StatusCode::CONFLICT,
            Self::Skill(SkillError::TooLarge(_)) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Skill(_) => StatusCode::BAD_REQUEST,
            Self::Busy(_) | Self::Storage(_) | Self::Moving => StatusCode::SERVICE_UNAVAILABLE,
            Self::Elsewhere(ref holder) => {
                let refusal = ApiError::new(StatusCode::MISDIRECTED_REQUEST, self.to_string());
                return ([(spread::HOLDER, holder.clone())], refusal).into_response();
            }
            Self::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
            Self::NoConfinement(_) | Self::Io(_) => return ApiError::internal(self).into_response(),
        };
        ApiError::new(status, self.to_string()).into_response()
    }
}

/// Turns a missing file into `None`.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
