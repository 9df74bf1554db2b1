//! Ratings of answers.

use brocket_protocol::feedback::{Feedback, FeedbackReport};
use brocket_protocol::id::{RunId, ThreadId};

use super::{Result, Store, threads};
use crate::db::{Row, Write, sql};

fn read(row: &Row) -> Result<Feedback> {
    Ok(Feedback {
        feedback_id: row.get("feedback_id")?,
        thread_id: row.get("thread_id")?,
        run_id: row.get("run_id")?,
        user_id: row.get("owner_id")?,
        rating: row.get("rating")?,
        comment: row.maybe("comment")?,
        created_at: row.get("created_at")?,
    })
}

impl Store {
    /// Whether the run is the thread's, or wrote entries that the thread took over from another.
    pub async fn knows_run(&self, thread: &ThreadId, run: RunId) -> Result<bool> {
        let select = sql!(
            "SELECT 1 WHERE EXISTS (SELECT 1 FROM runs WHERE run_id = $2 AND thread_id = $1)
                         OR EXISTS (SELECT 1 FROM entries WHERE thread_id = $1 AND run_id = $2)"
        );
        Ok(self.one(select.bind(thread).bind(run), |_| Ok(())).await?.is_some())
    }

    /// What the run had is replaced, and keeps its id.
    pub async fn put_feedback(&self, given: &Feedback) -> Result<Feedback> {
        let put = sql!(
            "INSERT INTO feedback (thread_id, run_id, owner_id, feedback_id, rating, comment, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (thread_id, run_id)
             DO UPDATE SET rating = excluded.rating, comment = excluded.comment, created_at = excluded.created_at
             RETURNING *"
        );
        let put = put.bind(&given.thread_id).bind(given.run_id).bind(given.user_id).bind(&given.feedback_id);
        let put = put.bind(given.rating).bind(&given.comment).bind(given.created_at);
        read(&self.0.write(Write::new().must(threads::lock(&given.thread_id)).must(put)).await?[1][0])
    }

    /// Oldest first.
    pub async fn feedback(&self, thread: &ThreadId) -> Result<Vec<Feedback>> {
        self.all(sql!("SELECT * FROM feedback WHERE thread_id = $1 ORDER BY created_at").bind(thread), read).await
    }

    pub async fn delete_feedback(&self, thread: &ThreadId, run: RunId) -> Result<()> {
        let delete = sql!("DELETE FROM feedback WHERE thread_id = $1 AND run_id = $2").bind(thread).bind(run);
        self.0.write(delete).await.map(drop)
    }

    /// Of all users.
    pub async fn feedback_report(&self, (limit, offset): (u32, u32)) -> Result<FeedbackReport> {
        let count = sql!(
            "SELECT COUNT(CASE WHEN rating > 0 THEN 1 END) AS positive, COUNT(CASE WHEN rating < 0 THEN 1 END) AS negative
             FROM feedback"
        );
        let counts = self.one(count, |row| Ok((row.get("positive")?, row.get("negative")?))).await?;
        let (positive, negative) = counts.unwrap_or_default();
        let page = sql!("SELECT * FROM feedback ORDER BY created_at DESC, feedback_id LIMIT $1 OFFSET $2");
        Ok(FeedbackReport { positive, negative, feedback: self.all(page.bind(limit).bind(offset), read).await? })
    }
}
