//! What each user may use, and the counts that all replicas hold them to.

use std::time::Duration;

use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::limits::{LimitTable, UserLimits};

use super::{Result, Store};
use crate::db::{Row, Statement, Write, sql};

/// The owner of the defaults.
pub(super) const EVERYBODY: UserId = UserId(uuid::Uuid::nil());
const MINUTE: Duration = Duration::from_secs(60);

impl Store {
    pub async fn limits(&self) -> Result<LimitTable> {
        let rows = self.all(sql!("SELECT * FROM user_limits"), |row| Ok((row.get::<UserId>("owner_id")?, read(row)?)));
        let mut table = LimitTable { users: rows.await?.into_iter().collect(), ..LimitTable::default() };
        table.defaults = table.users.remove(&EVERYBODY).unwrap_or_default();
        Ok(table)
    }

    /// Without a user, it sets the defaults. Without limits, the user goes back to those.
    pub async fn set_limits(&self, user: Option<UserId>, limits: Option<&UserLimits>) -> Result<()> {
        let owner = user.unwrap_or(EVERYBODY);
        let change = match limits {
            None => sql!("DELETE FROM user_limits WHERE owner_id = $1").bind(owner),
            Some(limits) => {
                let upsert = sql!(
                    "INSERT INTO user_limits (owner_id, monthly_tokens, monthly_cost, concurrent_runs,
                                              requests_per_minute, storage_bytes)
                     VALUES ($1, $2, $3, $4, $5, $6)
                     ON CONFLICT (owner_id) DO UPDATE SET monthly_tokens = $2, monthly_cost = $3, concurrent_runs = $4,
                                                          requests_per_minute = $5, storage_bytes = $6"
                );
                let [tokens, bytes] = [limits.monthly_tokens, limits.storage_bytes]
                    .map(|limit| limit.map(|limit| i64::try_from(limit).unwrap_or(i64::MAX)));
                let cost = limits.monthly_cost.map(|cost| (cost * 1e6).round() as i64);
                let upsert = upsert.bind(owner).bind(tokens).bind(cost).bind(limits.concurrent_runs);
                upsert.bind(limits.requests_per_minute).bind(bytes)
            }
        };
        self.0.write(change).await.map(drop)
    }

    /// Counts a request, or says how long it is until there is room for one. A minute's worth may come at once.
    pub async fn count_request(&self, owner: UserId, per_minute: u32) -> Result<Option<Duration>> {
        let each = MINUTE / per_minute.max(1);
        let count = sql!(
            "INSERT INTO user_clocks (owner_id, paid_off_at) VALUES ($1," now "+ $2)
             ON CONFLICT (owner_id) DO UPDATE
             SET paid_off_at = CASE WHEN user_clocks.paid_off_at + $2 > excluded.paid_off_at
                                    THEN user_clocks.paid_off_at + $2 ELSE excluded.paid_off_at END
             WHERE user_clocks.paid_off_at + $2 <=" now "+ $3 RETURNING owner_id"
        );
        if !self.change(count.bind(owner).bind(each).bind(MINUTE), |_| Ok(())).await?.is_empty() {
            return Ok(None);
        }
        let select = sql!("SELECT paid_off_at + $2 - $3 -" now "AS early FROM user_clocks WHERE owner_id = $1");
        let early = self.one(select.bind(owner).bind(each).bind(MINUTE), |row| row.get::<i64>("early")).await?;
        Ok(Some(Duration::from_micros(early.unwrap_or_default().try_into().unwrap_or_default())))
    }

    /// Puts these users behind the others that have as many runs at work.
    pub async fn note_served(&self, mut owners: Vec<UserId>) -> Result<()> {
        // In one order, so that two workers cannot deadlock.
        owners.sort_unstable();
        owners.dedup();
        let note = sql!("INSERT INTO user_clocks (owner_id, served_at) VALUES ($1," now ")"
            "ON CONFLICT (owner_id) DO UPDATE SET served_at = excluded.served_at");
        let write = owners.into_iter().fold(Write::new(), |write, owner| write.then(note.clone().bind(owner)));
        self.0.write(write).await.map(drop)
    }

    /// Each of the user's threads, with the bytes of its journal.
    pub async fn thread_sizes(&self, owner: UserId) -> Result<Vec<(ThreadId, u64)>> {
        let select = sql!(
            "SELECT thread_id, (SELECT CAST(COALESCE(SUM(LENGTH(event)), 0) AS BIGINT) FROM entries
                                WHERE entries.thread_id = threads.thread_id) AS size
             FROM threads WHERE owner_id = $1"
        );
        self.all(select.bind(owner), |row| Ok((row.get("thread_id")?, row.get::<i64>("size")?.unsigned_abs()))).await
    }
}

/// While anybody's runs are limited, workers claim one after the other, and so see each other's claims.
pub(super) fn lock() -> Statement {
    Statement::of(
        "SELECT 1",
        "SELECT 1 FROM user_limits WHERE concurrent_runs IS NOT NULL ORDER BY owner_id FOR UPDATE",
    )
}

fn read(row: &Row) -> Result<UserLimits> {
    Ok(UserLimits {
        monthly_tokens: row.maybe("monthly_tokens")?.map(i64::unsigned_abs),
        monthly_cost: row.maybe::<i64>("monthly_cost")?.map(|millionths| millionths as f64 / 1e6),
        concurrent_runs: row.maybe("concurrent_runs")?,
        requests_per_minute: row.maybe("requests_per_minute")?,
        storage_bytes: row.maybe("storage_bytes")?.map(i64::unsigned_abs),
    })
}
