//! One connection to the file, and the rows that it gives.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use rusqlite::OpenFlags;
use rusqlite::types::Value;

use crate::StoreError;
use crate::db::statement::Arg;
use crate::db::{Row, Statement};

const PREPARED: usize = 200;

pub(super) struct Connection(rusqlite::Connection);

pub(crate) struct Values {
    names: Arc<[Box<str>]>,
    values: Vec<Value>,
}

impl Connection {
    pub fn for_writing(path: &Path) -> Result<Self, StoreError> {
        // The log is cut back to its usual size after a burst. Without the last, a statement that can fail halfway
        // keeps its undo pages in a temporary file.
        let settings = "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 6291456;
                        PRAGMA temp_store = MEMORY";
        Self::open(path, settings)
    }

    pub fn for_reading(path: &Path) -> Result<Self, StoreError> {
        Self::open(path, "PRAGMA query_only = ON")
    }

    fn open(path: &Path, settings: &str) -> Result<Self, StoreError> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = rusqlite::Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(Duration::from_secs(5))?;
        connection.set_prepared_statement_cache_capacity(PREPARED);
        connection.execute_batch(settings)?;
        Ok(Self(connection))
    }

    /// Leaves it to the caller to fold the log into the file. Each commit notes how many pages the log has.
    pub fn watch_log(&mut self) -> Result<Arc<AtomicI32>, StoreError> {
        let pages = Arc::new(AtomicI32::new(0));
        let noted = pages.clone();
        self.0.wal_hook(Some(move |_: &mut _, pages| {
            noted.store(pages, Ordering::Relaxed);
            Ok(())
        }))?;
        Ok(pages)
    }

    /// As far as the readers allow. What is left, also after a failure, stays in the log for the next time.
    pub fn fold_log(&self) {
        self.0.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(())).ok();
    }

    pub fn run(&self, text: &str) -> Result<(), StoreError> {
        Ok(self.0.prepare_cached(text)?.raw_execute().map(drop)?)
    }

    pub fn rows(&self, statement: &Statement) -> Result<Vec<Row>, StoreError> {
        let mut prepared = self.0.prepare_cached(&numbered(&statement.sqlite))?;
        for (place, arg) in (1..=prepared.parameter_count()).zip(&statement.args) {
            match arg {
                Arg::Int(value) => prepared.raw_bind_parameter(place, value),
                Arg::Text(value) => prepared.raw_bind_parameter(place, value),
                Arg::Bytes(value) => prepared.raw_bind_parameter(place, value),
            }?;
        }
        let (mut found, mut rows, mut names) = (prepared.raw_query(), Vec::new(), None);
        while let Some(row) = found.next()? {
            let names: &Arc<[_]> = names.get_or_insert_with(|| row.as_ref().column_names().map(Box::from).collect());
            let mut values = Vec::with_capacity(names.len());
            (0..names.len()).try_for_each(|place| row.get(place).map(|value| values.push(value)))?;
            rows.push(Row::Direct(Values { names: names.clone(), values }));
        }
        Ok(rows)
    }
}

/// To SQLite `$2` is a name, whose place depends on where it first stands, and `?2` is the second argument.
fn numbered(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut numbered = String::with_capacity(text.len()) + pieces.next().unwrap_or_default();
    for piece in pieces {
        numbered.push(if piece.starts_with(|first: char| first.is_ascii_digit()) { '?' } else { '$' });
        numbered.push_str(piece);
    }
    numbered
}

impl Values {
    pub fn get<T: rusqlite::types::FromSql>(&self, name: &str) -> Result<Option<T>, String> {
        // Of two with one name the later counts, as on Postgres.
        let place = self.names.iter().rposition(|known| **known == *name).ok_or("there is none")?;
        rusqlite::types::FromSql::column_result((&self.values[place]).into()).map_err(|cause| cause.to_string())
    }
}
