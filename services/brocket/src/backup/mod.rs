//! `brocket backup` and `brocket restore`. A backup is a gzipped tar file with these entries, in this order:
//!
//! ```text
//! brocket-backup.json   what wrote it
//! secret                what the saved model keys are encrypted with
//! database/N.json       some rows of one table
//! sandbox/…             the threads' files, and then the content of their snapshots
//! agents/…              the program agents
//! skills/…              the installed skills
//! end.json              how much there was, which shows that nothing is missing
//! ```

mod pack;
pub mod restore;
pub mod save;
mod sparse;
mod unpack;

use std::fmt;

use indicatif::HumanBytes;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
const MANIFEST: &str = "brocket-backup.json";
const SECRET: &str = "secret";
const DATABASE: &str = "database";
const FILES: &str = "sandbox";
const END: &str = "end.json";
/// What is saved of the sandbox manager's folder. A snapshot's content is stored before any thread names
/// it, so it is read after them.
const PARTS: [&str; 4] = ["network.json", "grants", THREADS, OBJECTS];
/// The folders beside it that are saved whole, because people fill them.
const INSTALLED: [&str; 2] = ["agents", "skills"];
const THREADS: &str = "threads";
const OBJECTS: &str = "objects";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    version: String,
    /// The database's last migration.
    schema: i64,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Totals {
    threads: u64,
    rows: u64,
    files: u64,
    bytes: u64,
}

impl Totals {
    fn count_rows(&mut self, rows: &brocket_store::dump::Rows) {
        self.rows += rows.rows.len() as u64;
        self.threads += if rows.table == "threads" { rows.rows.len() as u64 } else { 0 };
    }

    fn count_file(&mut self, bytes: u64) {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.threads == 1 { "" } else { "s" };
        write!(f, "{} thread{plural} and {} of files", self.threads, HumanBytes(self.bytes))
    }
}
