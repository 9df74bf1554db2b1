//! Every row of a database, out and in again, in a form that is the same for both drivers.
//!
//! It knows no table by name: the migrations say which there are, and the database what columns they have.

mod belongings;
mod load;
mod session;

pub use belongings::{Belongings, OwnedRows};
use futures_util::TryStreamExt;
pub use load::Load;
use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;

use self::session::{Kind, Session, on_either};
use super::Row;
use crate::StoreError;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Cell {
    Null,
    Int(i64),
    Text(String),
    /// Bytes that happen to be text, as nearly all are.
    Utf8 {
        utf8: String,
    },
    Bytes {
        bytes: Vec<u8>,
    },
}

/// Some rows of one table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rows {
    pub table: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

/// Rows are handed on once they hold about this much.
const BATCH_BYTES: usize = 4 << 20;

/// The number of this version's last migration.
pub fn latest_schema() -> i64 {
    super::sqlite::MIGRATIONS.iter().map(|migration| migration.version).max().unwrap_or_default()
}

/// The tables that a schema has, each after those that it refers to.
fn tables(schema: i64) -> impl DoubleEndedIterator<Item = &'static str> {
    let applied = super::sqlite::MIGRATIONS.iter().filter(move |migration| migration.version <= schema);
    let lines = applied.flat_map(|migration| migration.sql.as_str().lines());
    lines.filter_map(|line| line.strip_prefix("CREATE TABLE ")?.split([' ', '(']).next())
}

/// The database as it was at one moment, whatever is written meanwhile.
pub struct Dump {
    session: Session,
    schema: i64,
}

impl Dump {
    /// It migrates nothing, so a new version can save an old one's database before it changes that.
    pub async fn begin(url: &str) -> Result<Self, StoreError> {
        let mut session = Session::read(url).await?;
        match session.schema().await? {
            None => Err(StoreError::Failed("no Brocket server has used it yet".into())),
            Some(schema) if schema > latest_schema() => {
                Err(StoreError::Unreadable("a newer version of Brocket wrote this database; use that version".into()))
            }
            Some(schema) => Ok(Self { session, schema }),
        }
    }

    pub fn schema(&self) -> i64 {
        self.schema
    }

    /// Gives the rows in an order in which [`Load`] can take them.
    pub async fn read<E: From<StoreError>>(mut self, mut take: impl FnMut(&Rows) -> Result<(), E>) -> Result<(), E> {
        for table in tables(self.schema) {
            let columns = self.session.columns(table).await?;
            let names = columns.iter().map(|(name, _)| name.clone()).collect();
            let (mut batch, mut size) = (Rows { table: table.into(), columns: names, rows: Vec::new() }, 0);
            let select = sqlx::SqlSafeStr::into_sql_str(AssertSqlSafe(format!("SELECT * FROM {table}")));
            let mut rows: futures_util::stream::BoxStream<'_, _> = on_either!(self.session, |connection, wrap| {
                Box::pin(sqlx::query(select).fetch(connection).map_ok(wrap))
            });
            while let Some(row) = rows.try_next().await.map_err(StoreError::from)? {
                let cells = columns.iter().map(|(name, kind)| cell(&row, name, *kind));
                let cells = cells.collect::<Result<Vec<_>, _>>()?;
                size += cells.iter().map(Cell::size).sum::<usize>();
                batch.rows.push(cells);
                if size >= BATCH_BYTES {
                    take(&batch)?;
                    (batch.rows, size) = (Vec::new(), 0);
                }
            }
            if !batch.rows.is_empty() {
                take(&batch)?;
            }
        }
        Ok(())
    }
}

impl Cell {
    fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Null | Self::Int(_) => 0,
                Self::Text(text) | Self::Utf8 { utf8: text } => text.len(),
                Self::Bytes { bytes } => bytes.len(),
            }
    }
}

fn cell(row: &Row, column: &str, kind: Kind) -> Result<Cell, StoreError> {
    let of_bytes = |bytes| match String::from_utf8(bytes) {
        Ok(utf8) => Cell::Utf8 { utf8 },
        Err(not_text) => Cell::Bytes { bytes: not_text.into_bytes() },
    };
    let cell = match kind {
        Kind::Int => row.maybe(column)?.map(Cell::Int),
        Kind::Text => row.maybe(column)?.map(Cell::Text),
        Kind::Bytes => row.maybe(column)?.map(of_bytes),
    };
    Ok(cell.unwrap_or(Cell::Null))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Db;
    use crate::db::sql;

    #[tokio::test]
    async fn no_table_is_left_out_and_every_column_is_of_a_known_kind() {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}", folder.path().join("test.db").display());
        let select = sql!("SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> '_sqlx_migrations'");
        let rows = Db::open(&url).await.unwrap().rows(select).await.unwrap();
        let made: Vec<String> = rows.iter().map(|row| row.get("name").unwrap()).collect();
        assert_eq!(tables(latest_schema()).collect::<Vec<_>>(), made);
        Dump::begin(&url).await.unwrap().read(|_| Ok::<_, StoreError>(())).await.unwrap();
    }
}
