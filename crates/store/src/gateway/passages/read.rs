//! Reading passages: by id, for a page, and what has changed since an index last looked.

use brocket_protocol::id::{PassageId, UserId};
use brocket_protocol::memory::passage::{EVERYONE, MemorySource, MemoryTier, Passage, SourceKind};
use brocket_protocol::memory::search::PassageCounts;

use crate::StoreError;
use crate::db::{Name, Row, Statement, sql};
use crate::gateway::GatewayStore;

/// How far an index has read. The default is before the first change.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PassageCursor {
    version: i64,
    id: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangedPassage {
    pub passage: Passage,
    pub deleted: bool,
    pub arrival: i64,
    pub vector: Option<Vec<u8>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct EpisodeFilter<'a> {
    /// The id of a thread or of an imported conversation.
    pub source_id: Option<&'a str>,
    pub agent: Option<&'a str>,
}

macro_rules! select_passages {
    () => {
        "SELECT passage_id, owner_id, scope, source_kind, source_id, item, title, page, thread_id, run_id, speaker, \
         text, at, pinned, access_count, accessed_at"
    };
}

impl GatewayStore {
    /// Those that exist and are the user's or published, in no order.
    pub async fn passages(&self, user: UserId, ids: &[PassageId]) -> Result<Vec<Passage>, StoreError> {
        let Some((first, rest)) = ids.split_first() else { return Ok(Vec::new()) };
        // The owner is checked here, since naming it tempts a planner to read all of theirs.
        let select = sql!([select_passages] ", deleted FROM passages WHERE passage_id IN (").push_arg(first);
        let select = rest.iter().fold(select, |select, id| select.push(",").push_arg(id)).push(")");
        let mut passages = Vec::with_capacity(ids.len());
        for row in self.db.rows(select).await? {
            if !row.get::<bool>("deleted")? && [user, EVERYONE].contains(&row.get("owner_id")?) {
                passages.push(read(&row)?);
            }
        }
        Ok(passages)
    }

    /// The text of the user's imported conversations.
    pub async fn imported_bytes(&self, owner: UserId) -> Result<u64, StoreError> {
        let sum = sql!(
            "SELECT CAST(COALESCE(SUM(OCTET_LENGTH(text)), 0) AS BIGINT) AS bytes FROM passages
             WHERE owner_id = $1 AND source_kind = $2"
        );
        let rows = self.db.rows(sum.bind(owner).bind(Name(SourceKind::Conversation))).await?;
        Ok(rows[0].get::<i64>("bytes")?.unsigned_abs())
    }

    /// The next changes, with their vectors if those are in `space`, and the cursor after them.
    pub async fn changed_passages(
        &self,
        owner: UserId,
        after: &PassageCursor,
        space: Option<&str>,
        limit: u32,
    ) -> Result<(Vec<ChangedPassage>, PassageCursor), StoreError> {
        let select = sql!([select_passages] ", deleted, arrival, version, CASE WHEN space = $4 THEN vector END AS vector"
            "FROM passages WHERE owner_id = $1 AND (version, passage_id) > ($2, $3)"
            "ORDER BY version, passage_id LIMIT $5");
        let rows = self.db.rows(select.bind(owner).bind(after.version).bind(&after.id).bind(space).bind(limit)).await?;
        let cursor = match rows.last() {
            Some(row) => PassageCursor { version: row.get("version")?, id: row.get("passage_id")? },
            None => after.clone(),
        };
        let changed = |row: &Row| {
            let (deleted, arrival, vector) = (row.get("deleted")?, row.get("arrival")?, row.maybe("vector")?);
            Ok(ChangedPassage { passage: read(row)?, deleted, arrival, vector })
        };
        Ok((rows.iter().map(changed).collect::<Result<_, StoreError>>()?, cursor))
    }

    /// A page of episodes, the newest first, and how many there are in all.
    pub async fn episodes(
        &self,
        owner: UserId,
        filter: EpisodeFilter<'_>,
        (offset, limit): (u32, u32),
    ) -> Result<(Vec<Passage>, u64), StoreError> {
        let matching = |select: Statement| {
            let mut select = select
                .push("FROM passages WHERE deleted = 0 AND source_kind IN ('thread', 'conversation') AND owner_id = ")
                .push_arg(owner);
            if let Some(id) = filter.source_id {
                select = select.push("AND source_id = ").push_arg(id);
            }
            if let Some(agent) = filter.agent {
                select = select.push("AND scope = ").push_arg(agent);
            }
            select
        };
        let page = matching(sql!([select_passages])).push("ORDER BY at DESC, arrival DESC LIMIT ").push_arg(limit);
        let page = self.db.rows(page.push("OFFSET ").push_arg(offset)).await?;
        let total: u32 = self.db.rows(matching(sql!("SELECT count(*) AS total"))).await?[0].get("total")?;
        Ok((page.iter().map(read).collect::<Result<_, _>>()?, total.into()))
    }

    pub async fn passage_counts(&self, owner: UserId) -> Result<PassageCounts, StoreError> {
        // A forgotten passage has no source. Asking for that lets the index answer alone.
        let select = sql!("SELECT source_kind, count(*) AS total FROM passages WHERE owner_id = $1"
            "AND source_id <> '' GROUP BY source_kind");
        let mut counts = PassageCounts::default();
        for row in self.db.rows(select.bind(owner)).await? {
            *match row.get::<Name<SourceKind>>("source_kind")?.0.tier() {
                MemoryTier::Episode => &mut counts.episodes,
                MemoryTier::Fact => &mut counts.facts,
                MemoryTier::Profile => &mut counts.profile_sections,
                MemoryTier::Document => &mut counts.document_parts,
            } += u64::from(row.get::<u32>("total")?);
        }
        Ok(counts)
    }
}

fn read(row: &Row) -> Result<Passage, StoreError> {
    let Name::<SourceKind>(kind) = row.get("source_kind")?;
    Ok(Passage {
        id: row.get("passage_id")?,
        tier: kind.tier(),
        text: row.get("text")?,
        source: MemorySource {
            kind,
            id: row.get("source_id")?,
            title: row.maybe("title")?,
            page: row.maybe("page")?,
            thread_id: row.maybe("thread_id")?,
            run_id: row.maybe("run_id")?,
        },
        message_id: row.maybe("item")?.filter(|_| kind.tier() == MemoryTier::Episode),
        speaker: row.maybe("speaker")?,
        agent_name: row.maybe("scope")?,
        at: row.get("at")?,
        pinned: row.get("pinned")?,
        published: row.get::<UserId>("owner_id")? == EVERYONE,
        access_count: row.get("access_count")?,
        accessed_at: row.maybe("accessed_at")?,
    })
}
