//! Schedules and their firings.

use brocket_protocol::cron::{Cron, Firing, FiringStatus};
use brocket_protocol::id::{CronId, RunId, UserId};
use brocket_protocol::time::Timestamp;

use super::{Result, Store};
use crate::db::{Json, Name, Row, Write, sql};

/// Of each cron. Older ones are dropped once they have ended.
const FIRINGS_KEPT: u32 = 100;

macro_rules! select_firings {
    () => {
        "SELECT firing.*, runs.status AS run_status FROM cron_firings AS firing LEFT JOIN runs USING (run_id)"
    };
}

#[derive(Debug, Clone, PartialEq)]
pub struct CronRow {
    pub cron: Cron,
    revision: i64,
}

impl CronRow {
    fn read(row: &Row) -> Result<Self> {
        let cron = Cron { next_run_date: row.maybe("next_at")?, ..row.get::<Json<Cron>>("definition")?.0 };
        Ok(Self { cron, revision: row.get("revision")? })
    }
}

fn read_firing(row: &Row) -> Result<Firing> {
    Ok(Firing {
        cron_id: row.get("cron_id")?,
        run_id: row.get("run_id")?,
        thread_id: row.get("thread_id")?,
        has_run: row.maybe::<String>("run_status")?.is_some(),
        due_at: row.get("due_at")?,
        fired_at: row.get("fired_at")?,
        missed: row.get("missed")?,
        status: row.get::<Name<_>>("status")?.0,
        ended_at: row.maybe("ended_at")?,
        result: row.maybe("result")?,
    })
}

impl Store {
    /// Returns false if the owner has `most` already.
    pub async fn create_cron(&self, cron: &Cron, most: u32) -> Result<bool> {
        let insert = sql!(
            "INSERT INTO crons (cron_id, owner_id, thread_id, definition, next_at, revision)
             SELECT $1, $2, $3, $4, $5, 0 WHERE (SELECT COUNT(*) FROM crons WHERE owner_id = $2) < $6 RETURNING cron_id"
        );
        let insert = insert.bind(cron.cron_id).bind(cron.user_id).bind(&cron.thread_id).bind(Json(cron));
        Ok(!self.change(insert.bind(cron.next_run_date).bind(most), |_| Ok(())).await?.is_empty())
    }

    pub async fn cron(&self, owner: UserId, id: CronId) -> Result<Option<CronRow>> {
        let select = sql!("SELECT * FROM crons WHERE cron_id = $1 AND owner_id = $2");
        self.one(select.bind(id).bind(owner), CronRow::read).await
    }

    pub async fn crons(&self, owner: UserId) -> Result<Vec<Cron>> {
        self.all(sql!("SELECT * FROM crons WHERE owner_id = $1").bind(owner), |row| Ok(CronRow::read(row)?.cron)).await
    }

    /// Returns false, and changes nothing, if it has been changed or has fired since `old` was read.
    pub async fn replace_cron(&self, old: &CronRow, new: &Cron) -> Result<bool> {
        let update = sql!(
            "UPDATE crons SET definition = $3, next_at = $4, revision = revision + 1
             WHERE cron_id = $1 AND revision = $2 RETURNING cron_id"
        );
        let update = update.bind(new.cron_id).bind(old.revision).bind(Json(new)).bind(new.next_run_date);
        Ok(!self.change(update, |_| Ok(())).await?.is_empty())
    }

    pub async fn delete_cron(&self, owner: UserId, id: CronId) -> Result<bool> {
        let delete = sql!("DELETE FROM crons WHERE cron_id = $1 AND owner_id = $2 RETURNING cron_id");
        Ok(!self.change(delete.bind(id).bind(owner), |_| Ok(())).await?.is_empty())
    }

    /// The longest overdue first.
    pub async fn due_crons(&self, now: Timestamp, limit: u32) -> Result<Vec<CronRow>> {
        let select = sql!("SELECT * FROM crons WHERE next_at <= $1 ORDER BY next_at LIMIT $2");
        self.all(select.bind(now).bind(limit), CronRow::read).await
    }

    /// Records a firing and sets the cron's next time, in one commit. Fails with `Unmet` if another replica, or a
    /// change to the cron, was first.
    pub async fn fire(&self, row: &CronRow, firing: &Firing, next: Option<Timestamp>) -> Result<()> {
        let advance = sql!(
            "UPDATE crons SET next_at = $3, revision = revision + 1
             WHERE cron_id = $1 AND revision = $2 RETURNING cron_id"
        );
        let insert = sql!(
            "INSERT INTO cron_firings (run_id, cron_id, owner_id, thread_id, due_at, fired_at, missed, status, ended_at,
                                       result)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)"
        );
        let insert = insert.bind(firing.run_id).bind(firing.cron_id).bind(row.cron.user_id).bind(&firing.thread_id);
        let insert = insert.bind(firing.due_at).bind(firing.fired_at).bind(firing.missed).bind(Name(firing.status));
        let trim = sql!(
            "DELETE FROM cron_firings WHERE cron_id = $1 AND ended_at IS NOT NULL AND fired_at <= (
                 SELECT fired_at FROM cron_firings WHERE cron_id = $1 ORDER BY fired_at DESC LIMIT 1 OFFSET $2)"
        );
        let write = Write::new()
            .must(advance.bind(firing.cron_id).bind(row.revision).bind(next))
            .then(insert.bind(firing.ended_at).bind(&firing.result))
            .then(trim.bind(firing.cron_id).bind(FIRINGS_KEPT));
        self.0.write(write).await.map(drop)
    }

    /// Whether a firing's run is about to start, queued or running.
    pub async fn cron_is_busy(&self, id: CronId) -> Result<bool> {
        let select = sql!(
            [select_firings] "WHERE cron_id = $1 AND ended_at IS NULL
              AND (runs.status IN ('pending', 'running') OR (runs.status IS NULL AND firing.status = 'starting')) LIMIT 1"
        );
        Ok(!self.0.rows(select.bind(id)).await?.is_empty())
    }

    /// The firings whose run has ended or gone, and those that were left unstarted before `abandoned`.
    pub async fn firings_to_tend(&self, abandoned: Timestamp, limit: u32) -> Result<Vec<(UserId, Firing)>> {
        let select = sql!(
            [select_firings] "WHERE ended_at IS NULL AND COALESCE(runs.status, '') NOT IN ('pending', 'running')
              AND (firing.status = 'running' OR runs.status IS NOT NULL OR fired_at < $1) ORDER BY fired_at LIMIT $2"
        );
        self.all(select.bind(abandoned).bind(limit), |row| Ok((row.get("owner_id")?, read_firing(row)?))).await
    }

    pub async fn mark_firing_started(&self, run: RunId) -> Result<()> {
        let update = sql!("UPDATE cron_firings SET status = 'running' WHERE run_id = $1 AND status = 'starting'");
        self.0.write(update.bind(run)).await.map(drop)
    }

    /// Only the first ending counts.
    pub async fn end_firing(
        &self,
        run: RunId,
        status: FiringStatus,
        at: Timestamp,
        result: Option<&str>,
    ) -> Result<()> {
        let update = sql!(
            "UPDATE cron_firings SET status = $2, ended_at = $3, result = $4 WHERE run_id = $1 AND ended_at IS NULL"
        );
        self.0.write(update.bind(run).bind(Name(status)).bind(at).bind(result)).await.map(drop)
    }

    /// Newest first.
    pub async fn firings(&self, id: CronId, (limit, offset): (u32, u32)) -> Result<Vec<Firing>> {
        let select = sql!([select_firings] "WHERE cron_id = $1 ORDER BY fired_at DESC LIMIT $2 OFFSET $3");
        self.all(select.bind(id).bind(limit).bind(offset), read_firing).await
    }

    /// The latest of each of the owner's crons.
    pub async fn last_firings(&self, owner: UserId) -> Result<Vec<Firing>> {
        let select = sql!(
            [select_firings] "WHERE firing.run_id IN (
                SELECT (SELECT run_id FROM cron_firings WHERE cron_id = crons.cron_id ORDER BY fired_at DESC LIMIT 1)
                FROM crons WHERE owner_id = $1)"
        );
        self.all(select.bind(owner), read_firing).await
    }
}
