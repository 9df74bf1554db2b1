//! One transaction on a database that has not been migrated, on either driver.

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};
use sqlx::{Connection, PgConnection, Transaction};

use crate::StoreError;
use crate::db::statement::fetch;
use crate::db::{Row, Statement, Target, postgres, sql, sqlite};

pub(super) enum Session {
    Sqlite(Transaction<'static, sqlx::Sqlite>),
    Postgres(Transaction<'static, sqlx::Postgres>),
}

/// Compiles `$body` for each driver, with its connection and the function that wraps its rows.
macro_rules! on_either {
    ($session:expr, |$connection:ident, $wrap:ident| $body:expr) => {
        match &mut $session {
            Session::Sqlite(transaction) => {
                let ($connection, $wrap) = (&mut **transaction, Row::Sqlite);
                $body
            }
            Session::Postgres(transaction) => {
                let ($connection, $wrap) = (&mut **transaction, Row::Postgres);
                $body
            }
        }
    };
}
pub(super) use on_either;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Int,
    Text,
    Bytes,
}

impl Session {
    pub async fn read(url: &str) -> Result<Self, StoreError> {
        match Target::of(url)? {
            Target::Sqlite(path) => Self::on_sqlite(SqliteConnectOptions::new().filename(path), "BEGIN").await,
            Target::Postgres => Self::on_postgres(url, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await,
        }
    }

    pub async fn write(url: &str) -> Result<Self, StoreError> {
        match Target::of(url)? {
            Target::Sqlite(path) => {
                let options = SqliteConnectOptions::new().filename(path).create_if_missing(true);
                Self::on_sqlite(options.journal_mode(SqliteJournalMode::Wal), "BEGIN IMMEDIATE").await
            }
            Target::Postgres => Self::on_postgres(url, "BEGIN").await,
        }
    }

    async fn on_sqlite(options: SqliteConnectOptions, begin: &'static str) -> Result<Self, StoreError> {
        Ok(Self::Sqlite(SqlitePoolOptions::new().connect_with(options).await?.begin_with(begin).await?))
    }

    async fn on_postgres(url: &str, begin: &'static str) -> Result<Self, StoreError> {
        let options = url.parse::<PgConnectOptions>()?.application_name("brocket backup");
        // A pool would try for half a minute, and then not say why it failed.
        PgConnection::connect_with(&options).await?.close().await?;
        Ok(Self::Postgres(PgPoolOptions::new().connect_with(options).await?.begin_with(begin).await?))
    }

    pub async fn rows(&mut self, statement: &Statement) -> Result<Vec<Row>, StoreError> {
        match self {
            Self::Sqlite(transaction) => fetch!(&mut **transaction, statement, sqlite, Row::Sqlite),
            Self::Postgres(transaction) => fetch!(&mut **transaction, statement, postgres, Row::Postgres),
        }
    }

    /// `None` for a database that has no tables of Brocket's.
    pub async fn schema(&mut self) -> Result<Option<i64>, StoreError> {
        if self.rows(&description("_sqlx_migrations")).await?.is_empty() {
            return Ok(None);
        }
        self.rows(&sql!("SELECT MAX(version) AS schema FROM _sqlx_migrations")).await?[0].maybe("schema")
    }

    pub async fn columns(&mut self, table: &str) -> Result<Vec<(String, Kind)>, StoreError> {
        self.rows(&description(table)).await?.iter().map(|row| column_of(table, row)).collect()
    }

    pub async fn migrate(&mut self, schema: i64) -> Result<(), StoreError> {
        Ok(match self {
            Self::Sqlite(transaction) => sqlite::MIGRATIONS.run_direct(Some(schema), &mut **transaction, false).await,
            Self::Postgres(transaction) => {
                postgres::MIGRATIONS.run_direct(Some(schema), &mut **transaction, false).await
            }
        }?)
    }

    pub async fn commit(self) -> Result<(), StoreError> {
        Ok(match self {
            Self::Sqlite(transaction) => transaction.commit().await,
            Self::Postgres(transaction) => transaction.commit().await,
        }?)
    }
}

/// Selects a row for each of the table's columns.
pub(super) fn description(table: &str) -> Statement {
    let select = Statement::of(
        "SELECT name, type AS kind FROM pragma_table_info($1)",
        "SELECT attname::text AS name, format_type(atttypid, NULL) AS kind FROM pg_attribute
         WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
    );
    select.bind(table)
}

pub(super) fn column_of(table: &str, row: &Row) -> Result<(String, Kind), StoreError> {
    let kind = match row.get::<String>("kind")?.to_lowercase().as_str() {
        "bigint" => Kind::Int,
        "text" => Kind::Text,
        "blob" | "bytea" => Kind::Bytes,
        other => return Err(StoreError::Unreadable(format!("{table} has a column of the type {other}"))),
    };
    Ok((row.get("name")?, kind))
}
