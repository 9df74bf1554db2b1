//! The webhooks that ended runs still owe.

use std::time::Duration;

use brocket_protocol::id::RunId;

use super::{Result, RunRow, Store};
use crate::db::sql;

pub(super) const TRIES: u32 = 5;

impl Store {
    /// Takes the runs whose webhook is due. Unless it is settled, each is due again after `patience`,
    /// and after twice as long each time, until its tries are used up.
    pub async fn claim_webhooks(&self, patience: Duration, limit: u32) -> Result<Vec<RunRow>> {
        let claim = sql!(
            "WITH due AS MATERIALIZED (SELECT run_id FROM runs WHERE webhook_at <=" now "LIMIT $3" skip_locked ")
             UPDATE runs SET webhook_left = webhook_left - 1,
                 webhook_at = CASE WHEN webhook_left > 1 THEN" now "+ ($1 << CAST($2 - webhook_left AS INTEGER)) END
             WHERE run_id IN (SELECT run_id FROM due) RETURNING *"
        );
        self.change(claim.bind(patience).bind(TRIES).bind(limit), RunRow::read).await
    }

    pub async fn settle_webhook(&self, run: RunId) -> Result<()> {
        let settle = sql!("UPDATE runs SET webhook_left = 0, webhook_at = NULL WHERE run_id = $1").bind(run);
        self.0.write(settle).await.map(drop)
    }
}
