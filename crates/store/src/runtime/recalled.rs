//! The texts of recalled memories. Entries name them by hash, so one that is recalled every day is stored once.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::journal::{Entry, Event};

use super::{Result, Store};
use crate::db::{Statement, Write, sql};

/// A text can be removed with one thread just as another begins to use it.
const GONE: &str = "(This memory has been forgotten.)";

impl Store {
    /// Gives entries that were just read their texts.
    pub(super) async fn fill_recalled(&self, thread: &ThreadId, mut entries: Vec<Entry>) -> Result<Vec<Entry>> {
        if !entries.iter().any(|entry| matches!(entry.event, Event::Recalled(_))) {
            return Ok(entries);
        }
        let select = sql!(
            "SELECT hash, content FROM recalled_uses JOIN recalled_texts USING (owner_id, hash) WHERE thread_id = $1"
        );
        let texts = self.all(select.bind(thread), |row| {
            Ok((row.get::<String>("hash")?, Arc::<str>::from(String::from_utf8_lossy(&row.get::<Vec<u8>>("content")?))))
        });
        let texts: HashMap<_, _> = texts.await?.into_iter().collect();
        for entry in &mut entries {
            let Event::Recalled(recall) = &mut entry.event else { continue };
            for memory in &mut Arc::make_mut(recall).memories {
                memory.text = texts.get(&memory.hash).cloned().unwrap_or_else(|| GONE.into());
            }
        }
        Ok(entries)
    }
}

/// Stores the texts that the entries name. They go in the order of their hashes, so no two runs deadlock.
pub(super) fn keep(write: Write, owner: UserId, thread: &ThreadId, entries: &[Entry]) -> Write {
    let memories = entries.iter().flat_map(|entry| match &entry.event {
        Event::Recalled(recall) => recall.memories.as_slice(),
        _ => &[],
    });
    let texts: BTreeMap<_, _> = memories.map(|memory| (&memory.hash, &memory.text)).collect();
    if texts.is_empty() {
        return write;
    }
    let mut kept = sql!("INSERT INTO recalled_texts (owner_id, hash, content) VALUES").bind(owner);
    let mut used = sql!("INSERT INTO recalled_uses (owner_id, thread_id, hash) VALUES").bind(owner).bind(thread);
    for (index, (hash, text)) in texts.into_iter().enumerate() {
        let comma = if index == 0 { "" } else { ", " };
        kept = kept.push(comma).push("($1, ").push_arg(hash).push(",").push_arg(text.as_bytes()).push(")");
        used = used.push(comma).push("($1, $2, ").push_arg(hash).push(")");
    }
    write.then(kept.push(" ON CONFLICT DO NOTHING")).then(used.push(" ON CONFLICT DO NOTHING"))
}

pub(super) fn share(source: &ThreadId, fork: &ThreadId) -> Statement {
    let copy = sql!(
        "INSERT INTO recalled_uses (thread_id, hash, owner_id) SELECT $2, hash, owner_id FROM recalled_uses WHERE thread_id = $1"
    );
    copy.bind(source).bind(fork)
}

/// Removes the texts that this thread alone uses.
pub(super) fn release(thread: &ThreadId) -> Statement {
    let delete = sql!(
        "DELETE FROM recalled_texts WHERE (owner_id, hash) IN (
             SELECT owner_id, hash FROM recalled_uses AS own WHERE thread_id = $1 AND NOT EXISTS (
                 SELECT 1 FROM recalled_uses AS other
                 WHERE other.owner_id = own.owner_id AND other.hash = own.hash AND other.thread_id <> $1))"
    );
    delete.bind(thread)
}
