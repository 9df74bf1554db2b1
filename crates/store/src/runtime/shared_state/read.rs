//! Each read is one statement, and so sees one moment.

use brocket_protocol::id::UserId;
use brocket_protocol::time::Timestamp;

use super::{Address, Place, Version};
use crate::db::{Row, Statement, sql};
use crate::runtime::{Result, Store};

/// One row, also for a user who has written nothing.
macro_rules! clock {
    () => {
        "(SELECT COALESCE(MAX(revision), 0) AS latest, COALESCE(MAX(forgotten), 0) AS forgotten
          FROM item_clocks WHERE owner_id = $1) clock"
    };
}

/// Some keys of a place.
#[derive(Debug, Clone)]
pub struct Selected {
    pub place: Place,
    pub keys: Option<Vec<String>>,
    pub prefix: Option<String>,
}

pub struct Changes {
    pub versions: Vec<Version>,
    /// Where to go on from.
    pub cursor: i64,
    /// False if the feed does not reach back to where it was asked to start, or never got there.
    pub is_whole: bool,
}

impl Store {
    /// The keys, and the revision at which they were read. `None` if they are too many or too large.
    pub async fn state_snapshot(
        &self,
        owner: UserId,
        selected: &[Selected],
        (most_keys, most_bytes): (u32, u32),
    ) -> Result<Option<(Vec<Version>, i64)>> {
        let select = sql!(
            "SELECT latest, namespace, key, version, expires_at, updated_at,
                    CASE WHEN fits THEN value END AS value, CASE WHEN fits THEN value_schema END AS value_schema
             FROM" [clock] "LEFT JOIN (
               SELECT *, COUNT(*) OVER () <= $3
                         AND SUM(LENGTH(value) + COALESCE(LENGTH(value_schema), 0)) OVER () <= $4 AS fits
               FROM (SELECT * FROM items WHERE owner_id = $1 AND (expires_at IS NULL OR expires_at > $2)
                     AND namespace IN (NULL"
        );
        let select = select.bind(owner).bind(Timestamp::now()).bind(most_keys).bind(most_bytes);
        // Without this list, SQLite would look through all of the user's items.
        let select = selected.iter().fold(select, |list, some| list.push(", ").push_arg(some.place.namespace()));
        let mut select = select.push(if selected.is_empty() { ") AND (1 = 0" } else { ") AND (" });
        for (index, some) in selected.iter().enumerate() {
            select = select.push(if index > 0 { "OR (namespace = " } else { "(namespace = " });
            select = with_prefix(select.push_arg(some.place.namespace()), some.prefix.as_deref());
            if let Some(keys) = &some.keys {
                let list = select.push("AND key IN (NULL");
                select = keys.iter().fold(list, |list, key| list.push(", ").push_arg(key)).push(")");
            }
            select = select.push(") ");
        }
        let rows = self.0.rows(select.push(") LIMIT $3 + 1) chosen) found ON 1 = 1 ORDER BY namespace, key")).await?;
        let (versions, latest) = (versions(&rows)?, rows[0].get("latest")?);
        Ok(versions.iter().all(|version| version.value.is_some()).then_some((versions, latest)))
    }

    /// The versions that are kept, the newest first.
    pub async fn state_versions(
        &self,
        owner: UserId,
        address: &Address,
        before: Option<i64>,
        limit: u32,
    ) -> Result<(Vec<Version>, i64)> {
        let select = sql!(
            "SELECT *, NULL AS value_schema FROM" [clock] "LEFT JOIN (
               SELECT * FROM item_versions WHERE owner_id = $1 AND namespace = $2 AND key = $3 AND version < $4
               ORDER BY version DESC LIMIT $5
             ) found ON 1 = 1 ORDER BY version DESC"
        );
        let select = select.bind(owner).bind(address.place.namespace()).bind(&address.key);
        let rows = self.0.rows(select.bind(before.unwrap_or(i64::MAX)).bind(limit)).await?;
        Ok((versions(&rows)?, rows[0].get("latest")?))
    }

    /// The changes after a revision, in the order of their commits. The one that passes `most_bytes` is the last.
    pub async fn state_changes(
        &self,
        owner: UserId,
        (place, prefix): (Option<&Place>, Option<&str>),
        after: i64,
        (limit, most_bytes): (u32, u32),
    ) -> Result<Changes> {
        let select = sql!(
            "SELECT *, NULL AS value_schema FROM" [clock] "LEFT JOIN (
               SELECT *, SUM(COALESCE(LENGTH(value), 0)) OVER (ORDER BY revision) - COALESCE(LENGTH(value), 0) AS earlier
               FROM (SELECT * FROM item_versions WHERE owner_id = $1 AND revision > $2"
        );
        let mut select = select.bind(owner).bind(after).bind(limit).bind(most_bytes);
        if let Some(place) = place {
            // The concatenation keeps the planners to the index of revisions.
            select = select.push("AND namespace || '' = ").push_arg(place.namespace());
        }
        let select = with_prefix(select, prefix).push("ORDER BY revision LIMIT $3) chosen) found ");
        let rows = self.0.rows(select.push("ON earlier < $4 ORDER BY revision")).await?;
        let last = &rows[rows.len() - 1];
        let (latest, forgotten): (i64, i64) = (last.get("latest")?, last.get("forgotten")?);
        let cursor = last.maybe("revision")?.unwrap_or(latest);
        Ok(Changes { versions: versions(&rows)?, cursor, is_whole: (forgotten..=latest).contains(&after) })
    }
}

fn with_prefix(select: Statement, prefix: Option<&str>) -> Statement {
    let Some(prefix) = prefix else { return select };
    let select = select.push("AND key >= ").push_arg(prefix).push("AND SUBSTR(key, 1, LENGTH(").push_arg(prefix);
    select.push(")) = ").push_arg(prefix)
}

/// When nothing is found, the clock's row stands alone.
fn versions(rows: &[Row]) -> Result<Vec<Version>> {
    if rows[0].maybe::<String>("key")?.is_none() { Ok(Vec::new()) } else { rows.iter().map(Version::read).collect() }
}
