//! Failures, sorted by what a caller can do about them.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// Worth trying again. A write may or may not have been committed.
    #[error("the database cannot be reached: {0}")]
    Unavailable(String),
    #[error("the database's disk is full; free some space and try again")]
    Full,
    /// The statement at this index of a write had to return a row and did not. Nothing was written.
    #[error("what was to be changed has changed in the meantime; try again")]
    Unmet(usize),
    #[error("a row with that key exists already")]
    Duplicate,
    #[error("stored data cannot be read: {0}")]
    Unreadable(String),
    #[error("the database refused: {0}")]
    Failed(String),
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error;
        match &error {
            Error::Database(cause) if cause.is_unique_violation() => Self::Duplicate,
            Error::Database(cause) => {
                let (code, message) = (cause.code().unwrap_or_default(), cause.message().to_owned());
                if cause.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_some() {
                    from_sqlite(code.parse().unwrap_or_default(), message)
                } else {
                    from_postgres(&code, message)
                }
            }
            Error::Io(_) | Error::Tls(_) | Error::Protocol(_) | Error::PoolTimedOut | Error::PoolClosed => {
                Self::Unavailable(error.to_string())
            }
            Error::ColumnDecode { .. } | Error::Decode(_) => Self::Unreadable(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ffi::{SQLITE_CONSTRAINT_PRIMARYKEY, SQLITE_CONSTRAINT_UNIQUE};
        match error.sqlite_error().map(|cause| cause.extended_code) {
            Some(SQLITE_CONSTRAINT_PRIMARYKEY | SQLITE_CONSTRAINT_UNIQUE) => Self::Duplicate,
            code => from_sqlite(code.unwrap_or_default().unsigned_abs(), error.to_string()),
        }
    }
}

fn from_sqlite(code: u32, message: String) -> StoreError {
    const BUSY: u32 = 5;
    const LOCKED: u32 = 6;
    const FULL: u32 = 13;
    // What a full disk looks like when it is the WAL's index that has to grow.
    const IOERR_SHMSIZE: u32 = 4874;
    match (code, code & 0xff) {
        (IOERR_SHMSIZE, _) | (_, FULL) => StoreError::Full,
        (_, BUSY | LOCKED) => StoreError::Unavailable(message),
        _ => StoreError::Failed(message),
    }
}

fn from_postgres(state: &str, message: String) -> StoreError {
    match (state, state.get(..2)) {
        ("53100", _) => StoreError::Full,
        // An idle transaction that was ended, or a primary that has become a standby; then the classes
        // for connections, deadlocks, resources and shutdowns.
        ("25P03" | "25006", _) | (_, Some("08" | "40" | "53" | "57")) => StoreError::Unavailable(message),
        _ => StoreError::Failed(message),
    }
}
