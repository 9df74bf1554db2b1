//! For a write that depends on what is read just before it.

use futures_util::future::try_join_all;
use sqlx::Postgres;

use super::statement::fetch;
use super::{Db, Row, Statement, Write, Written};
use crate::StoreError;

/// On Postgres, reads hold their locks until the commit. SQLite has no row locks, and reads outside
/// the commit, so the write must check that what was read still holds. Dropping it writes nothing.
pub(crate) enum Transaction {
    Sqlite(Db),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Db {
    pub(crate) async fn begin(&self) -> Result<Transaction, StoreError> {
        Ok(match self.postgres() {
            Some(pool) => Transaction::Postgres(pool.begin().await?),
            None => Transaction::Sqlite(self.clone()),
        })
    }
}

impl Transaction {
    pub(crate) async fn rows(&mut self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        match self {
            Self::Sqlite(db) => db.rows(statement).await,
            Self::Postgres(open) => fetch!(&mut **open, statement, postgres, Row::Postgres),
        }
    }

    /// The rows of them all, in order. SQLite is given all at once, which spares the task a turn for each.
    pub(crate) async fn rows_of_all(&mut self, statements: Vec<Statement>) -> Result<Vec<Row>, StoreError> {
        if let Self::Sqlite(db) = self {
            let all = try_join_all(statements.into_iter().map(|statement| db.rows(statement))).await?;
            return Ok(all.into_iter().flatten().collect());
        }
        let mut rows = Vec::new();
        for statement in statements {
            rows.extend(self.rows(statement).await?);
        }
        Ok(rows)
    }

    /// Postgres ends a transaction that idles, and its locks with it. If that is found before the commit was
    /// sent, it is [`StoreError::Unmet`], because nothing was written.
    pub(crate) async fn commit(self, write: Write) -> Result<Written, StoreError> {
        match self {
            Self::Sqlite(_) if write.steps.is_empty() => Ok(Written::new()),
            Self::Sqlite(db) => db.write(write).await,
            Self::Postgres(mut open) => {
                let mut written = Written::new();
                for step in &write.steps {
                    match fetch!(&mut *open, step.statement, postgres, Row::Postgres) {
                        Err(StoreError::Unavailable(_)) => return Err(StoreError::Unmet(written.len())),
                        rows => step.keep(rows?, &mut written)?,
                    }
                }
                open.commit().await?;
                Ok(written)
            }
        }
    }
}
