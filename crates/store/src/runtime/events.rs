//! A run's stream events, in batches, kept for a while so that any replica can replay them.

use std::time::Duration;

use brocket_protocol::id::RunId;
use brocket_protocol::time::Timestamp;

use super::{Lease, Result, Store};
use crate::db::{Statement, Write, sql};

const RUNS_A_SWEEP: u32 = 100;

/// Events with consecutive numbers. Two batches may overlap.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Batch {
    /// The number of the last one.
    pub last: i64,
    pub events: Vec<u8>,
}

impl Store {
    /// Does nothing if the lease has lapsed.
    pub async fn keep_events(&self, lease: &Lease, batch: &Batch) -> Result<()> {
        self.0.write(insert(lease, batch)).await.map(drop)
    }

    /// The first batches that hold events after this number.
    pub async fn events_after(&self, run: RunId, number: i64, limit: u32) -> Result<Vec<Batch>> {
        let select = sql!(
            "SELECT last_event, events FROM event_batches WHERE run_id = $1 AND last_event > $2
             ORDER BY last_event LIMIT $3"
        );
        let select = select.bind(run).bind(number).bind(limit);
        self.all(select, |row| Ok(Batch { last: row.get("last_event")?, events: row.get("events")? })).await
    }

    pub async fn last_event(&self, run: RunId) -> Result<Option<i64>> {
        let select = sql!("SELECT MAX(last_event) AS number FROM event_batches WHERE run_id = $1").bind(run);
        Ok(self.one(select, |row| row.maybe("number")).await?.flatten())
    }

    /// Drops the events of runs that ended longer ago than `retention`.
    pub async fn expire_events(&self, retention: Duration) -> Result<()> {
        loop {
            let select = sql!(
                "SELECT run_id FROM runs
                 WHERE events_kept = 1 AND status NOT IN ('pending', 'running') AND updated_at + $1 <= $2 LIMIT $3"
            );
            let select = select.bind(retention).bind(Timestamp::now()).bind(RUNS_A_SWEEP);
            let runs: Vec<RunId> = self.all(select, |row| row.get("run_id")).await?;
            if runs.is_empty() {
                return Ok(());
            }
            for run in runs {
                let mark = sql!("UPDATE runs SET events_kept = 0 WHERE run_id = $1").bind(run);
                let delete = sql!("DELETE FROM event_batches WHERE run_id = $1").bind(run);
                self.0.write(Write::new().then(mark).then(delete)).await?;
            }
        }
    }
}

pub(super) fn insert(lease: &Lease, batch: &Batch) -> Statement {
    let insert = sql!(
        "INSERT INTO event_batches (run_id, last_event, owner_id, events)
         SELECT run_id, $3, owner_id, $4 FROM runs WHERE run_id = $1 AND epoch = $2 ON CONFLICT DO NOTHING"
    );
    insert.bind(lease.run).bind(lease.epoch).bind(batch.last).bind(&batch.events)
}
