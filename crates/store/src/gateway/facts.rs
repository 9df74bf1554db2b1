//! Each user's facts and profile, written in one commit with the passages by which they are found.

use brocket_protocol::id::UserId;
use brocket_protocol::memory::facts::{Fact, Profile};
use brocket_protocol::time::Timestamp;

use super::extractions::Extraction;
use super::passages::with_passages;
use super::{GatewayStore, PassageChange};
use crate::StoreError;
use crate::db::{Json, Write, sql};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StoredFacts {
    pub revision: i64,
    pub updated_at: Option<Timestamp>,
    pub profile: Profile,
    /// The oldest first.
    pub facts: Vec<Fact>,
}

#[derive(Debug, Default)]
pub struct FactsWrite<'a> {
    /// The revision that was read.
    pub after: i64,
    pub profile: Option<&'a Profile>,
    pub put: Vec<&'a Fact>,
    pub deleted: Vec<&'a str>,
    pub passages: Vec<PassageChange>,
    /// The job that this is the outcome of. It leaves the queue in the same commit.
    pub settles: Option<&'a Extraction>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FactsWritten {
    Done,
    /// Another change came first: read again.
    Outdated,
    /// The job was forgotten, or another worker has taken it over.
    JobGone,
}

impl GatewayStore {
    pub async fn facts(&self, owner: UserId) -> Result<StoredFacts, StoreError> {
        // The revision is read first, so facts that are newer than it make the next write fail.
        let head = sql!("SELECT revision, sections, updated_at FROM profiles WHERE owner_id = $1").bind(owner);
        let Some(head) = self.db.rows(head).await?.pop() else { return Ok(StoredFacts::default()) };
        let rows =
            self.db.rows(sql!("SELECT fact FROM facts WHERE owner_id = $1 ORDER BY arrival").bind(owner)).await?;
        Ok(StoredFacts {
            revision: head.get("revision")?,
            updated_at: head.maybe("updated_at")?,
            profile: head.maybe::<Json<Profile>>("sections")?.map(|Json(profile)| profile).unwrap_or_default(),
            facts: rows.iter().map(|row| row.get("fact").map(|Json(fact)| fact)).collect::<Result<_, _>>()?,
        })
    }

    pub async fn write_facts(&self, owner: UserId, change: &FactsWrite<'_>) -> Result<FactsWritten, StoreError> {
        let advance = sql!("INSERT INTO profiles (owner_id, revision, sections, updated_at) VALUES ($1, $2 + 1, $3," now ")"
            "ON CONFLICT (owner_id) DO UPDATE SET revision = excluded.revision, updated_at = excluded.updated_at,"
            "sections = COALESCE(excluded.sections, profiles.sections) WHERE profiles.revision = $2 RETURNING 1");
        let mut write = Write::new().must(advance.bind(owner).bind(change.after).bind(change.profile.map(Json)));
        write = change.settles.into_iter().flat_map(Extraction::removals).fold(write, Write::must);
        for id in &change.deleted {
            write = write.then(sql!("DELETE FROM facts WHERE owner_id = $1 AND fact_id = $2").bind(owner).bind(id));
        }
        for (fact, arrival) in change.put.iter().zip((change.after << 20)..) {
            let put = sql!("INSERT INTO facts (owner_id, fact_id, arrival, fact) VALUES ($1, $2, $3, $4)"
                "ON CONFLICT (owner_id, fact_id) DO UPDATE SET fact = excluded.fact");
            write = write.then(put.bind(owner).bind(&fact.id).bind(arrival).bind(Json(fact)));
        }
        match self.db.write(with_passages(write, owner, &change.passages)).await {
            Ok(_) => Ok(FactsWritten::Done),
            Err(StoreError::Unmet(0)) => Ok(FactsWritten::Outdated),
            Err(StoreError::Unmet(_)) => Ok(FactsWritten::JobGone),
            Err(error) => Err(error),
        }
    }
}
