//! One way to read and write, over both drivers.

pub mod dump;
mod postgres;
mod row;
mod sqlite;
mod statement;
mod transaction;

use std::path::Path;

pub(crate) use row::Row;
use sqlx::migrate::MigrateError;
pub(crate) use statement::{Json, Name, Statement, Write, sql};
pub(crate) use transaction::Transaction;

use crate::StoreError;

/// The rows that each statement of a write returned.
pub(crate) type Written = Vec<Vec<Row>>;

#[derive(Clone)]
pub struct Db(Driver);

#[derive(Clone)]
enum Driver {
    Sqlite(sqlite::Sqlite),
    Postgres(postgres::Postgres),
}

enum Target<'a> {
    Sqlite(&'a Path),
    Postgres,
}

impl<'a> Target<'a> {
    fn of(url: &'a str) -> Result<Self, StoreError> {
        match url.split_once(':') {
            Some(("sqlite", path)) => Ok(Self::Sqlite(Path::new(path.strip_prefix("//").unwrap_or(path)))),
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres),
            _ => Err(StoreError::Failed("its URL must start with sqlite:// or postgres://".into())),
        }
    }
}

impl Db {
    /// Opens `sqlite://PATH` or `postgres://…`, and brings its tables up to date.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        Ok(Self(match Target::of(url)? {
            Target::Sqlite(path) => Driver::Sqlite(sqlite::Sqlite::open(path).await?),
            Target::Postgres => Driver::Postgres(postgres::Postgres::open(url).await?),
        }))
    }

    /// Succeeds while the database answers.
    pub async fn ping(&self) -> Result<(), StoreError> {
        self.rows(sql!("SELECT 1")).await.map(drop)
    }

    /// Runs a statement that changes nothing.
    pub(crate) async fn rows(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        match &self.0 {
            Driver::Sqlite(driver) => driver.rows(statement).await,
            Driver::Postgres(driver) => driver.rows(&statement).await,
        }
    }

    /// Commits durably. Once it has been polled, dropping the future does not stop the write.
    pub(crate) async fn write(&self, write: impl Into<Write>) -> Result<Written, StoreError> {
        match &self.0 {
            Driver::Sqlite(driver) => driver.write(write.into()).await,
            Driver::Postgres(driver) => driver.write(write.into()).await,
        }
    }

    /// The same database, for what must not queue behind this process's other work for a connection.
    pub(crate) fn urgent(&self) -> Self {
        match &self.0 {
            Driver::Sqlite(_) => self.clone(),
            Driver::Postgres(driver) => Self(Driver::Postgres(driver.urgent())),
        }
    }

    pub(crate) fn postgres(&self) -> Option<&sqlx::PgPool> {
        match &self.0 {
            Driver::Sqlite(_) => None,
            Driver::Postgres(driver) => Some(&driver.pool),
        }
    }
}

impl statement::Step {
    fn keep(&self, rows: Vec<Row>, written: &mut Written) -> Result<(), StoreError> {
        if self.must_return && rows.is_empty() {
            return Err(StoreError::Unmet(written.len()));
        }
        written.push(rows);
        Ok(())
    }
}

impl From<MigrateError> for StoreError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => cause.into(),
            MigrateError::VersionMissing(_) => {
                Self::Unreadable("a newer version of Brocket wrote this database; run that version".into())
            }
            other => Self::Failed(other.to_string()),
        }
    }
}
