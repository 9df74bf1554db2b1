//! The agent runtime's tables.
//!
//! A write that touches a thread and its runs locks the thread's row first, so no two can deadlock.

mod activity;
mod assistants;
mod children;
mod crons;
mod entries;
mod events;
mod feedback;
mod inbox;
mod items;
mod ledger;
mod limits;
mod memory_feed;
mod queue;
mod recalled;
mod runs;
pub mod shared_state;
mod shares;
mod signals;
mod threads;
mod webhooks;

pub use activity::ListedRun;
pub use assistants::AssistantRow;
pub use crons::CronRow;
pub use entries::Link;
pub use events::Batch;
pub use memory_feed::Backlog;
pub use queue::{Append, Appended, Claim, Ending, Held, Lease, Worker};
pub use runs::{Created, NewRun, RunRow};
pub use signals::Signals;
pub use threads::{Arrangement, NewThread, Seed, ThreadFilter, ThreadRow};

use crate::Db;
use crate::db::{Row, Statement};

type Result<T> = std::result::Result<T, crate::StoreError>;

#[derive(Clone)]
pub struct Store(Db);

impl Store {
    pub fn new(db: Db) -> Self {
        Self(db)
    }

    async fn all<T>(&self, statement: Statement, read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.0.rows(statement).await?.iter().map(read).collect()
    }

    async fn one<T>(&self, statement: Statement, read: impl Fn(&Row) -> Result<T>) -> Result<Option<T>> {
        self.0.rows(statement).await?.first().map(read).transpose()
    }

    /// Runs a statement that changes rows, and reads those that it returns.
    async fn change<T>(&self, statement: Statement, read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.0.write(statement).await?.iter().flatten().map(read).collect()
    }
}
