//! Empty databases of both kinds.

use std::fmt;
use std::sync::OnceLock;

use tempfile::TempDir;

use crate::Postgres;

/// A SQLite and a Postgres database, for a test that must hold on both.
pub fn databases() -> [Database; 2] {
    [Database::sqlite(), Database::postgres()]
}

/// Keep it for as long as the database is in use. It prints as its kind.
pub struct Database {
    url: String,
    folder: Option<TempDir>,
}

impl Database {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        Self { url: format!("sqlite://{}", folder.path().join("test.db").display()), folder: Some(folder) }
    }

    /// On a server that all the tests of this process share.
    pub fn postgres() -> Self {
        static SERVER: OnceLock<Postgres> = OnceLock::new();
        Self { url: SERVER.get_or_init(Postgres::new).create_database(), folder: None }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn is_postgres(&self) -> bool {
        self.folder.is_none()
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_postgres() { "Postgres" } else { "SQLite" })
    }
}
