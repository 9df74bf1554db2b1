//! Every row of one user, to hand to them or to remove.
//!
//! Like a backup it spans the services, and finds its tables by itself: each that has an `owner_id`. So a new table
//! is covered unless it is named here.

use brocket_protocol::id::{ThreadId, UserId};

use super::session::{Kind, column_of, description};
use super::{Cell, Rows, cell, latest_schema, tables};
use crate::db::{Row, Statement, Write, sql};
use crate::{Db, StoreError};

/// Here the owner is only the admin who saved a row last.
const THE_SERVERS: [&str; 3] = ["models", "settings", "mcp_servers"];
/// The account is closed by itself. Nobody can wipe the record of what they did or spent. Passages are forgotten
/// through memory, whose indexes learn of it from the empty rows.
const NEVER_ERASED: [&str; 6] = ["users", "audit_log", "usage_calls", "usage_days", "passages", "passage_clocks"];
/// Counters that must not start again, work that is still to be done, and limits: they go with the account.
const BOOKKEEPING: [&str; 5] = ["item_clocks", "memory_feed", "profiles", "user_clocks", "user_limits"];
/// Pieces of streams, which repeat the journal.
const NOT_EXPORTED: [&str; 1] = ["event_batches"];
const ROWS_A_READ: usize = 32;

pub struct Belongings {
    db: Db,
    owner: UserId,
}

/// One table's rows, read a few at a time so that a slow download holds no connection.
pub struct OwnedRows<'a> {
    of: &'a Belongings,
    table: &'static str,
    columns: Vec<(String, Kind)>,
    key: Vec<(String, Kind)>,
    unread: std::vec::IntoIter<Vec<Cell>>,
}

fn is_private(column: &str) -> bool {
    ["password_hash", "token", "token_hash", "vector"].contains(&column) || column.starts_with("sealed")
}

fn cells(row: &Row, columns: &[(String, Kind)]) -> Result<Vec<Cell>, StoreError> {
    columns.iter().map(|(name, kind)| cell(row, name, *kind)).collect()
}

fn quoted(columns: &[(String, Kind)]) -> String {
    columns.iter().map(|(name, _)| format!("\"{name}\"")).collect::<Vec<_>>().join(", ")
}

/// For text that is made of the names of our own tables and columns.
fn statement(text: String) -> Statement {
    Statement { sqlite: text.clone().into(), postgres: text.into(), args: Vec::new() }
}

impl Belongings {
    pub fn new(db: Db, owner: UserId) -> Self {
        Self { db, owner }
    }

    /// Hidden ones too, after the others.
    pub async fn threads(&self) -> Result<Vec<ThreadId>, StoreError> {
        let select = sql!("SELECT thread_id FROM threads WHERE owner_id = $1 ORDER BY hidden, created_at");
        self.db.rows(select.bind(self.owner)).await?.iter().map(|row| row.get("thread_id")).collect()
    }

    pub async fn exported_tables(&self) -> Result<Vec<&'static str>, StoreError> {
        self.owned_tables(&NOT_EXPORTED).await
    }

    /// Without secrets, their hashes and embeddings.
    pub async fn rows(&self, table: &'static str) -> Result<OwnedRows<'_>, StoreError> {
        let mut columns = self.columns(table).await?;
        let primary = Statement::of(
            "SELECT name, type AS kind FROM pragma_table_info($1) WHERE pk > 0 ORDER BY pk",
            "SELECT attname::text AS name, format_type(atttypid, NULL) AS kind
             FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
             WHERE indrelid = to_regclass($1) AND indisprimary ORDER BY attnum",
        );
        let key = self.db.rows(primary.bind(table)).await?;
        let key = key.iter().map(|row| column_of(table, row)).collect::<Result<Vec<_>, _>>()?;
        if key.is_empty() {
            return Err(StoreError::Unreadable(format!("{table} has no primary key")));
        }
        columns.retain(|(name, _)| !is_private(name));
        let select = statement(format!("SELECT {0} FROM {table} WHERE owner_id = $1 ORDER BY {0}", quoted(&key)));
        let keys = self.db.rows(select.bind(self.owner)).await?;
        let unread = keys.iter().map(|row| cells(row, &key)).collect::<Result<Vec<_>, _>>()?.into_iter();
        Ok(OwnedRows { of: self, table, columns, key, unread })
    }

    /// A thread has files and runs, and must be deleted the ordinary way first. While the user has one, this fails
    /// with [`StoreError::Unmet`].
    pub async fn erase(&self, keep_bookkeeping: bool) -> Result<(), StoreError> {
        let no_threads = sql!("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM threads WHERE owner_id = $1)");
        let mut write = Write::new().must(no_threads.bind(self.owner));
        let kept = [&NEVER_ERASED[..], &["threads"], if keep_bookkeeping { &BOOKKEEPING } else { &[] }].concat();
        for table in self.owned_tables(&kept).await?.into_iter().rev() {
            write = write.then(statement(format!("DELETE FROM {table} WHERE owner_id = $1")).bind(self.owner));
        }
        self.db.write(write).await.map(drop)
    }

    async fn owned_tables(&self, except: &[&str]) -> Result<Vec<&'static str>, StoreError> {
        let all: Vec<_> = tables(latest_schema()).collect();
        let mut owned = Vec::new();
        for table in all {
            let counts = !THE_SERVERS.contains(&table) && !except.contains(&table);
            if counts && self.columns(table).await?.iter().any(|(name, _)| name == "owner_id") {
                owned.push(table);
            }
        }
        Ok(owned)
    }

    async fn columns(&self, table: &str) -> Result<Vec<(String, Kind)>, StoreError> {
        self.db.rows(description(table)).await?.iter().map(|row| column_of(table, row)).collect()
    }
}

impl OwnedRows<'_> {
    /// `None` at the end. Rows that have gone since the reading began are left out.
    pub async fn more(&mut self) -> Result<Option<Rows>, StoreError> {
        let keys: Vec<_> = self.unread.by_ref().take(ROWS_A_READ).collect();
        if keys.is_empty() {
            return Ok(None);
        }
        let (names, mut place) = (quoted(&self.key), 0);
        let mut placeholder = |_: &Cell| {
            place += 1;
            format!("${place}")
        };
        let wanted: Vec<_> = keys
            .iter()
            .map(|key| format!("({names}) = ({})", key.iter().map(&mut placeholder).collect::<Vec<_>>().join(", ")))
            .collect();
        let (columns, wanted) = (quoted(&self.columns), wanted.join(" OR "));
        let select = statement(format!("SELECT {columns} FROM {} WHERE {wanted} ORDER BY {names}", self.table));
        let select = keys.into_iter().flatten().fold(select, |select, cell| match cell {
            Cell::Int(number) => select.bind(number),
            Cell::Text(text) => select.bind(text),
            Cell::Utf8 { utf8 } => select.bind(utf8.into_bytes()),
            Cell::Bytes { bytes } => select.bind(bytes),
            Cell::Null => select.bind(None::<i64>),
        });
        let mut rows = Vec::new();
        for row in self.of.db.rows(select).await? {
            // Someone else may have taken the key meanwhile.
            if row.get::<UserId>("owner_id")? == self.of.owner {
                rows.push(cells(&row, &self.columns)?);
            }
        }
        let columns = self.columns.iter().map(|(name, _)| name.clone()).collect();
        Ok(Some(Rows { table: self.table.into(), columns, rows }))
    }
}
