//! How far the passages' vectors are made, and which of them Qdrant has.

use brocket_protocol::id::{PassageId, UserId};

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Row, Write, sql};

/// A passage on which Qdrant is behind.
pub struct Unmirrored {
    pub id: PassageId,
    pub owner: UserId,
    version: i64,
    pub space: String,
    /// Empty if the passage is forgotten, or could not be embedded.
    pub vector: Vec<u8>,
}

/// As the index on these rows has it.
macro_rules! unmirrored {
    () => {
        "mirrored = 0 AND (deleted = 1 OR space <> '')"
    };
}

impl GatewayStore {
    /// The forgotten first, then those with a vector in `space`.
    pub async fn unmirrored(&self, space: Option<&str>, limit: u32) -> Result<Vec<Unmirrored>, StoreError> {
        for space in [Some(""), space].into_iter().flatten() {
            let select = sql!("SELECT passage_id, owner_id, version, space, vector FROM passages"
                "WHERE" [unmirrored] "AND space = $1 LIMIT $2");
            let rows = self.db.rows(select.bind(space).bind(limit)).await?;
            if !rows.is_empty() {
                return rows.iter().map(read).collect();
            }
        }
        Ok(Vec::new())
    }

    /// A passage that has changed since it was read is marked as behind, even if another replica has sent its new
    /// state: the old one may have arrived last. One that is being written is passed over, so this waits for no lock.
    pub async fn mark_mirrored(&self, passages: &[Unmirrored]) -> Result<(), StoreError> {
        let mark = |passage: &Unmirrored| {
            sql!("UPDATE passages SET mirrored = CASE WHEN version = $2 THEN 1 ELSE 0 END WHERE passage_id IN"
                "(SELECT passage_id FROM passages WHERE passage_id = $1" skip_locked ")")
            .bind(passage.id)
            .bind(passage.version)
        };
        self.db.write(passages.iter().map(mark).fold(Write::new(), Write::then)).await.map(drop)
    }

    /// For a collection that starts empty.
    pub async fn unmirror_all(&self) -> Result<(), StoreError> {
        let reset = sql!("UPDATE passages SET mirrored = 0 WHERE mirrored = 1 AND deleted = 0");
        self.db.write(lock_clocks().then(reset)).await.map(drop)
    }

    /// Has every passage embedded again.
    pub async fn unembed_all(&self) -> Result<(), StoreError> {
        let reset =
            sql!("UPDATE passages SET space = '', vector = NULL, mirrored = 0 WHERE deleted = 0 AND space <> ''");
        self.db.write(lock_clocks().then(reset)).await.map(drop)
    }

    /// Counts an owner's passages, or everyone's, that lack a vector in `space` or wait for a mirror.
    pub async fn unindexed(&self, owner: Option<UserId>, space: Option<&str>, mirror: bool) -> Result<u64, StoreError> {
        let mut counts = Vec::new();
        if let Some(space) = space {
            counts.push(sql!("SELECT count(*) AS n FROM passages WHERE deleted = 0 AND space < $1").bind(space));
            counts.push(sql!("SELECT count(*) AS n FROM passages WHERE deleted = 0 AND space > $1").bind(space));
        }
        if mirror {
            let count = sql!("SELECT count(*) AS n FROM passages WHERE" [unmirrored] "AND space IN ('', $1)");
            counts.push(count.bind(space.unwrap_or_default()));
        }
        let mut total = 0;
        for count in counts {
            // Joining it to nothing keeps the planner on the index of what waits, which is the short one.
            let count = match owner {
                Some(owner) => count.push("AND owner_id || '' = ").push_arg(owner),
                None => count,
            };
            for row in self.db.rows(count).await? {
                total += row.get::<i64>("n")?.unsigned_abs();
            }
        }
        Ok(total)
    }
}

/// Every other write of several passages holds its owner's clock, so none can deadlock with what follows this.
fn lock_clocks() -> Write {
    sql!("UPDATE passage_clocks SET version = version").into()
}

fn read(row: &Row) -> Result<Unmirrored, StoreError> {
    Ok(Unmirrored {
        id: row.get("passage_id")?,
        owner: row.get("owner_id")?,
        version: row.get("version")?,
        space: row.get("space")?,
        vector: row.maybe("vector")?.unwrap_or_default(),
    })
}
