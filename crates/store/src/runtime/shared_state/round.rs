//! One commit of many writes to one user's state.

use std::collections::{BTreeMap, BTreeSet};

use brocket_protocol::id::UserId;
use brocket_protocol::shared_state::StateEntries;
use brocket_protocol::time::Timestamp;

use super::{Address, Place, Version, item_bytes};
use crate::db::{Json, Statement, Transaction, Write, sql};
use crate::runtime::{Result, Store};

/// Preparing a statement takes time with the square of its arguments.
const MOST_ROWS_A_STATEMENT: usize = 64;

/// While it lasts, no other replica writes this user's state.
pub struct Round {
    transaction: Transaction,
    owner: UserId,
    pub revision: i64,
}

impl Store {
    pub async fn begin_round(&self, owner: UserId) -> Result<Round> {
        let mut transaction = self.0.begin().await?;
        let lock = Statement::of(
            "SELECT revision FROM item_clocks WHERE owner_id = $1",
            "INSERT INTO item_clocks VALUES ($1, 0, 0)
             ON CONFLICT (owner_id) DO UPDATE SET revision = item_clocks.revision RETURNING revision",
        );
        let clock = transaction.rows(lock.bind(owner)).await?;
        let revision = clock.first().map_or(Ok(0), |row| row.get("revision"))?;
        Ok(Round { transaction, owner, revision })
    }
}

impl Round {
    /// Whether the next round can read while this one is committed. On Postgres it would only wait for the lock, and if
    /// this process hung, it would hold up the other replicas a second time.
    pub fn lets_others_read(&self) -> bool {
        matches!(self.transaction, Transaction::Sqlite(_))
    }

    /// Those of the places that are this user's. They cannot be deleted until the round ends, which keeps it
    /// from a deadlock with a deletion. As everywhere, threads are locked before runs.
    pub async fn hold(&mut self, places: &BTreeSet<&Place>) -> Result<BTreeSet<Place>> {
        let mut held = BTreeSet::from([Place::User]);
        let threads: Vec<_> = places.iter().filter_map(|place| place.thread()).collect();
        for some in portions(&threads) {
            let select = sql!("SELECT thread_id FROM threads WHERE owner_id = $1 AND thread_id IN (").bind(self.owner);
            let select = listed(select, some, |list, id| list.push_arg(id)).push(")").holding_keys();
            for row in self.transaction.rows(select).await? {
                held.insert(Place::Thread(row.get("thread_id")?));
            }
        }
        let runs: Vec<_> = places.iter().filter_map(|place| place.run()).collect();
        for some in portions(&runs) {
            let select = sql!("SELECT run_id FROM runs WHERE owner_id = $1 AND run_id IN (").bind(self.owner);
            let select = listed(select, some, |list, id| list.push_arg(id)).push(")").holding_keys();
            for row in self.transaction.rows(select).await? {
                held.insert(Place::Run(row.get("run_id")?));
            }
        }
        Ok(held)
    }

    /// Each key's latest version, even if it has expired or is a deletion.
    pub async fn latest(&mut self, addresses: &[&Address]) -> Result<Vec<Version>> {
        let selects = portions(addresses).map(|some| {
            let wanted = listed(sql!("WITH wanted (owner_id, namespace, key) AS (VALUES").bind(self.owner), some, name);
            wanted.push(
                ") SELECT w.namespace, w.key, value, value_schema, expires_at, updated_at, COALESCE(version, (
                     SELECT MAX(v.version) FROM item_versions v
                     WHERE v.owner_id = w.owner_id AND v.namespace = w.namespace AND v.key = w.key
                   )) AS version
                   FROM wanted w
                   LEFT JOIN items i ON i.owner_id = w.owner_id AND i.namespace = w.namespace AND i.key = w.key",
            )
        });
        self.transaction.rows_of_all(selects.collect()).await?.iter().map(Version::read).collect()
    }

    /// The answers that these idempotency keys have had.
    pub async fn receipts(&mut self, keys: &[&str]) -> Result<Vec<(String, StateEntries)>> {
        let mut receipts = Vec::new();
        for some in portions(keys) {
            let select =
                sql!("SELECT key, answer FROM item_receipts WHERE owner_id = $1 AND key IN (").bind(self.owner);
            for row in self.transaction.rows(listed(select, some, |list, key| list.push_arg(key)).push(")")).await? {
                receipts.push((row.get("key")?, row.get::<Json<_>>("answer")?.0));
            }
        }
        Ok(receipts)
    }

    /// The changes take the revisions after the round's, in order. It fails with
    /// [`crate::StoreError::Unmet`] if the round did not last, and then nothing was written.
    pub async fn commit(self, changes: &[Version], receipts: &[(String, StateEntries)]) -> Result<()> {
        let (owner, mut write) = (self.owner, Write::new());
        let numbered: Vec<_> = (self.revision + 1..).zip(changes).collect();
        if let Some((last, _)) = numbered.last() {
            let advance = sql!(
                "INSERT INTO item_clocks VALUES ($1, $3, 0)
                 ON CONFLICT (owner_id) DO UPDATE SET revision = $3 WHERE item_clocks.revision = $2 RETURNING revision"
            );
            write = write.must(advance.bind(owner).bind(self.revision).bind(last));
        }
        let log = portions(&numbered).map(|some| {
            let insert = sql!(
                "INSERT INTO item_versions
                 (owner_id, namespace, key, version, value, expires_at, updated_at, thread_id, run_id, revision) VALUES"
            );
            listed(insert.bind(owner), some, |list, (at, version)| columns(list, version).push_arg(at).push(")"))
        });
        let outcome: BTreeMap<_, _> = changes.iter().map(|version| (&version.address, version)).collect();
        let (kept, deleted): (Vec<_>, Vec<_>) = outcome.into_values().partition(|version| version.value.is_some());
        let keep = portions(&kept).map(|some| {
            let insert = sql!(
                "INSERT INTO items (owner_id, namespace, key, version, value, expires_at, updated_at, thread_id, run_id,
                                    created_at, value_schema) VALUES"
            );
            let insert = listed(insert.bind(owner), some, |list, version| {
                let row = columns(list, version).push_arg(version.updated_at).push(", ");
                row.push_arg(version.schema.as_ref().map(Json)).push(")")
            });
            insert.push(
                " ON CONFLICT (owner_id, namespace, key) DO UPDATE SET version = excluded.version, value = excluded.value,
                    expires_at = excluded.expires_at, updated_at = excluded.updated_at, thread_id = excluded.thread_id,
                    run_id = excluded.run_id, value_schema = excluded.value_schema",
            )
        });
        let delete = deleted.iter().map(|Version { address, .. }| {
            let delete = sql!("DELETE FROM items WHERE owner_id = $1 AND namespace = $2 AND key = $3");
            delete.bind(owner).bind(address.place.namespace()).bind(&address.key)
        });
        let remember = portions(receipts).map(|some| {
            let insert = sql!("INSERT INTO item_receipts (owner_id, created_at, key, answer) VALUES");
            listed(insert.bind(owner).bind(Timestamp::now()), some, |list, (key, answer)| {
                list.push("($1, $2, ").push_arg(key).push(", ").push_arg(Json(answer)).push(")")
            })
        });
        let write = log.chain(keep).chain(delete).chain(remember).fold(write, Write::then);
        self.transaction.commit(write).await.map(drop)
    }
}

/// Pieces whose lengths are powers of two, so that there are few statements to prepare.
fn portions<T>(mut rows: &[T]) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let length = 1 << rows.len().min(MOST_ROWS_A_STATEMENT).checked_ilog2()?;
        rows.split_off(..length)
    })
}

fn listed<T>(statement: Statement, items: &[T], add: impl Fn(Statement, &T) -> Statement) -> Statement {
    let separated = items.iter().enumerate().map(|(index, item)| (if index > 0 { ", " } else { "" }, item));
    separated.fold(statement, |list, (separator, item)| add(list.push(separator), item))
}

fn name(list: Statement, address: &&Address) -> Statement {
    list.push("($1, ").push_arg(address.place.namespace()).push(", ").push_arg(&address.key).push(")")
}

/// Opens a row with the columns that both tables have.
fn columns(list: Statement, version: &Version) -> Statement {
    let Address { place, key } = &version.address;
    let row = list.push("($1, ").push_arg(place.namespace()).push(", ").push_arg(key).push(", ");
    let row = row.push_arg(version.number).push(", ").push_arg(version.value.as_ref().map(item_bytes)).push(", ");
    let row = row.push_arg(version.expires_at).push(", ").push_arg(version.updated_at).push(", ");
    row.push_arg(place.thread()).push(", ").push_arg(place.run()).push(", ")
}
