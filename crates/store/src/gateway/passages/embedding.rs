//! The passages that wait for a vector, and storing those.

use std::collections::BTreeSet;

use brocket_protocol::id::{PassageId, UserId};

use super::change::tick;
use crate::StoreError;
use crate::db::{Row, Write, sql};
use crate::gateway::GatewayStore;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unembedded {
    pub id: PassageId,
    pub owner: UserId,
    pub version: i64,
    /// What to embed.
    pub text: String,
}

macro_rules! select_waiting {
    () => {
        "SELECT passage_id, owner_id, version, speaker, substr(text, 1, 4000) AS text FROM passages \
         WHERE deleted = 0 AND"
    };
}

impl GatewayStore {
    /// Passages with no vector in `space`: new facts, else the newest of those that have none, else those of
    /// another model.
    pub async fn unembedded(&self, space: &str, limit: u32) -> Result<Vec<Unembedded>, StoreError> {
        // As ranges and in the order of an index, so that none reads the passages that are done.
        let selects = [
            sql!([select_waiting] "source_kind = 'fact' AND space = '' LIMIT $1").bind(limit),
            sql!([select_waiting] "space = '' ORDER BY at DESC LIMIT $1").bind(limit),
            sql!([select_waiting] "space < $2 ORDER BY space DESC, at DESC LIMIT $1").bind(limit).bind(space),
            sql!([select_waiting] "space > $2 ORDER BY space DESC, at DESC LIMIT $1").bind(limit).bind(space),
        ];
        for select in selects {
            let rows = self.db.rows(select).await?;
            if !rows.is_empty() {
                return rows.iter().map(read).collect();
            }
        }
        Ok(Vec::new())
    }

    /// Stores each packed vector, unless its passage has changed since it was read.
    pub async fn set_vectors(&self, space: &str, vectors: &[(Unembedded, Vec<u8>)]) -> Result<(), StoreError> {
        // Sorted, so that two replicas take the clocks in the same order.
        let owners: BTreeSet<UserId> = vectors.iter().map(|(passage, _)| passage.owner).collect();
        let updates = vectors.iter().map(|(passage, vector)| {
            sql!("UPDATE passages SET vector = $1, space = $2, mirrored = 0,"
                "version = (SELECT version FROM passage_clocks WHERE owner_id = $3)"
                "WHERE passage_id = $4 AND version = $5")
            .bind(vector)
            .bind(space)
            .bind(passage.owner)
            .bind(passage.id)
            .bind(passage.version)
        });
        self.db.write(owners.into_iter().map(tick).chain(updates).fold(Write::new(), Write::then)).await.map(drop)
    }
}

fn read(row: &Row) -> Result<Unembedded, StoreError> {
    let text: String = row.get("text")?;
    // A person's name helps to match a question about them. A role says nothing.
    let name = row.maybe::<String>("speaker")?.filter(|name| !matches!(name.as_str(), "user" | "assistant"));
    let text = match name {
        Some(name) => format!("{name}: {text}"),
        None => text,
    };
    Ok(Unembedded { id: row.get("passage_id")?, owner: row.get("owner_id")?, version: row.get("version")?, text })
}
