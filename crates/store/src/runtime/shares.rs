//! The copies of threads that links show.

use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::sharing::{Dialogue, Share};

use super::{Result, Store, ThreadRow, threads};
use crate::db::{Json, Row, Write, sql};

macro_rules! select_shares {
    () => {
        "SELECT threads.thread_id, title, token, shared_at, thread_shares.head AS shared_head, threads.head
         FROM thread_shares JOIN threads ON threads.thread_id = thread_shares.thread_id
         WHERE thread_shares.owner_id = $1"
    };
}

fn read(row: &Row) -> Result<Share> {
    Ok(Share {
        thread_id: row.get("thread_id")?,
        title: row.maybe("title")?,
        token: row.get("token")?,
        shared_at: row.get("shared_at")?,
        outdated: row.maybe::<String>("shared_head")? != row.maybe::<String>("head")?,
    })
}

impl Store {
    /// A thread that has a link keeps its token. Fails with [`crate::StoreError::Unmet`] if the thread is gone.
    pub async fn share_thread(&self, thread: &ThreadRow, token: &str, dialogue: &Dialogue) -> Result<()> {
        let put = sql!(
            "INSERT INTO thread_shares (thread_id, owner_id, token, head, shared_at, dialogue)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (thread_id)
             DO UPDATE SET head = excluded.head, shared_at = excluded.shared_at, dialogue = excluded.dialogue"
        );
        let put = put.bind(&thread.id).bind(thread.owner).bind(token).bind(thread.head);
        let put = put.bind(dialogue.at).bind(Json(dialogue));
        self.0.write(Write::new().must(threads::lock(&thread.id)).then(put)).await.map(drop)
    }

    pub async fn share_of(&self, owner: UserId, thread: &ThreadId) -> Result<Option<Share>> {
        self.one(sql!([select_shares] "AND threads.thread_id = $2").bind(owner).bind(thread), read).await
    }

    /// Newest first.
    pub async fn shares(&self, owner: UserId) -> Result<Vec<Share>> {
        self.all(sql!([select_shares] "ORDER BY shared_at DESC").bind(owner), read).await
    }

    pub async fn revoke_share(&self, thread: &ThreadId) -> Result<()> {
        self.0.write(sql!("DELETE FROM thread_shares WHERE thread_id = $1").bind(thread)).await.map(drop)
    }

    /// A [`Dialogue`] as JSON.
    pub async fn shared_dialogue(&self, token: &str) -> Result<Option<Vec<u8>>> {
        self.one(sql!("SELECT dialogue FROM thread_shares WHERE token = $1").bind(token), |row| row.get("dialogue"))
            .await
    }
}
