//! Keeps every manager's skills, program agents and network policy the same, through an index in the storage.
//!
//! A unit that has changed on this disk is stored, and any other follows the index. Of two changes the later wins.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use brocket_protocol::id::UserId;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::bucket::Bucket;
use super::units::{self, AGENTS, CUSTOM_SKILLS, GRANTS, NETWORK};
use crate::disk::part;
use crate::error::{Error, if_found};
use crate::{Shared, blocking, egress, programs};

const INDEX: &str = "shelf.json";
/// In the manager's folder.
const MEMO: (&str, &str) = ("storage", "shelf.json");

/// Each unit's archive.
type Index = BTreeMap<String, Uuid>;

/// The units as they were last exchanged.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Memo {
    /// The index's own id. Under another one, as in a new bucket, a unit that is not listed has not been removed.
    shelf: Uuid,
    units: BTreeMap<String, (Uuid, String)>,
}

#[derive(Default)]
pub(super) struct Shelf(tokio::sync::Mutex<Option<Memo>>);

/// Where on this disk changes are looked for.
#[derive(Clone, Copy)]
pub(crate) enum Look {
    Nowhere,
    Everywhere,
    User(UserId),
    Settings,
}

impl Look {
    /// Where a request to this path can change something.
    pub(super) fn for_path(path: &str) -> Option<Self> {
        match path.split('/').skip(2).collect::<Vec<_>>()[..] {
            ["users", user, ..] => user.parse().ok().map(Self::User),
            ["programs" | "network", ..] => Some(Self::Settings),
            _ => None,
        }
    }

    /// `None` among them stands for all.
    fn places(self) -> Vec<Option<String>> {
        match self {
            Self::Nowhere => Vec::new(),
            Self::Everywhere => vec![None],
            Self::User(user) => vec![Some(format!("{CUSTOM_SKILLS}/{user}"))],
            Self::Settings => [AGENTS, GRANTS, NETWORK].map(|place| Some(place.to_owned())).into(),
        }
    }
}

pub(crate) async fn exchange(shared: &Arc<Shared>, look: Look) -> Result<(), Error> {
    let Some(storage) = &shared.storage else { return Ok(()) };
    let (mut slot, folder) = (storage.shelf.0.lock().await, part(&shared.disk.root, MEMO.0)?);
    let memo = match &mut *slot {
        Some(memo) => memo,
        empty => empty
            .insert(if_found(folder.read(MEMO.1))?.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default()),
    };
    let before = memo.clone();
    let exchanged = async {
        let index = store_changes(shared, &storage.bucket, memo, look).await?;
        follow(shared, &storage.bucket, memo, &index).await
    };
    let exchanged = exchanged.await;
    if *memo != before {
        shared.disk.put(&folder, MEMO.1, &serde_json::to_vec(memo).map_err(io::Error::from)?, true)?;
    }
    exchanged
}

/// Returns the index as it then is.
async fn store_changes(shared: &Arc<Shared>, bucket: &Bucket, memo: &mut Memo, look: Look) -> Result<Index, Error> {
    let mut packed = BTreeMap::new();
    loop {
        let ((shelf, mut index), version): ((Uuid, Index), _) = match bucket.read(INDEX).await? {
            Some((index, version)) => (index, Some(version)),
            None => ((Uuid::new_v4(), Index::new()), None),
        };
        let look = if shelf == memo.shelf { look } else { Look::Everywhere };
        if shelf != memo.shelf {
            *memo = Memo { shelf, ..Memo::default() };
        }
        let known = memo.units.clone();
        let mut changes = blocking(shared, move |shared| Ok(changes(shared, &known, look)?)).await?;
        // A unit that was never exchanged may be from an old backup, and must not replace a later one.
        changes.retain(|(name, _)| memo.units.contains_key(name) || !index.contains_key(name));
        if changes.is_empty() && version.is_some() {
            return Ok(index);
        }
        let mut replaced = Vec::new();
        for (name, stamp) in &changes {
            if stamp.is_some() && !packed.contains_key(&(name.clone(), stamp.clone())) {
                packed.insert((name.clone(), stamp.clone()), store(shared, bucket, name).await?);
            }
            replaced.extend(match packed.get(&(name.clone(), stamp.clone())) {
                Some(archive) => index.insert(name.clone(), *archive).filter(|old| old != archive),
                None => index.remove(name),
            });
        }
        if bucket.swap(INDEX, version, &(shelf, &index)).await?.is_none() {
            continue;
        }
        for (name, stamp) in changes {
            match index.get(&name).copied().zip(stamp) {
                Some(unit) => memo.units.insert(name, unit),
                None => memo.units.remove(&name),
            };
        }
        for archive in replaced {
            bucket.delete(&format!("shelf/{archive}")).await?;
        }
        return Ok(index);
    }
}

/// Each with its new stamp, or none if it has gone.
fn changes(
    shared: &Shared,
    known: &BTreeMap<String, (Uuid, String)>,
    look: Look,
) -> io::Result<Vec<(String, Option<String>)>> {
    let mut changes = Vec::new();
    for place in look.places() {
        let found = units::list(&shared.disk.data_dir, place.as_deref())?;
        let is_here = |name: &&String| place.as_ref().is_none_or(|place| std::path::Path::new(name).starts_with(place));
        let gone = known.keys().filter(is_here).filter(|name| !found.contains_key(*name));
        changes.extend(gone.map(|name| (name.clone(), None)));
        let changed = found.into_iter().filter(|(name, stamp)| known.get(name).is_none_or(|(_, known)| known != stamp));
        changes.extend(changed.map(|(name, stamp)| (name, Some(stamp))));
    }
    Ok(changes)
}

async fn store(shared: &Arc<Shared>, bucket: &Bucket, name: &str) -> Result<Uuid, Error> {
    let ((draft, file), unit, archive) = (shared.disk.draft()?, shared.disk.data_dir.join(name), Uuid::new_v4());
    blocking(shared, move |_| Ok(units::pack(&unit, file)?)).await?;
    bucket.upload(&format!("shelf/{archive}"), draft.open()?).await.map(|()| archive)
}

async fn follow(shared: &Arc<Shared>, bucket: &Bucket, memo: &mut Memo, index: &Index) -> Result<(), Error> {
    let differs = |name: &&String| index.get(*name) != memo.units.get(*name).map(|(archive, _)| archive);
    let names: BTreeSet<_> = index.keys().chain(memo.units.keys()).filter(differs).cloned().collect();
    for name in names.into_iter().filter(|name| units::is_unit(name)) {
        let ((draft, file), archive) = (shared.disk.draft()?, index.get(&name).copied());
        // One that has been replaced since the index was read comes with the next exchange.
        if let Some(archive) = archive
            && !bucket.download(&format!("shelf/{archive}"), file).await?
        {
            continue;
        }
        let (file, unit) = (archive.map(|_| draft.open()).transpose()?, name.clone());
        let replaced = blocking(shared, move |shared| {
            let path = shared.disk.data_dir.join(&unit);
            units::replace(&path, file)?;
            apply(shared, &unit);
            Ok(units::stamp(&path)?)
        });
        let is_program = name.starts_with(AGENTS);
        match archive.zip(replaced.await?) {
            Some(unit) => memo.units.insert(name, unit),
            None => memo.units.remove(&name),
        };
        if is_program {
            programs::load::scan(shared).await?;
        }
    }
    Ok(())
}

/// Puts a unit that has arrived, or gone, into force.
fn apply(shared: &Arc<Shared>, unit: &str) {
    match unit.split('/').collect::<Vec<_>>()[..] {
        ["sandbox", "grants", program] => programs::changes::reread_grants(shared, program),
        ["sandbox", _] => egress::policies::reread_for_server(shared),
        ["skills", "custom", user, _] => user.parse().into_iter().for_each(|user| shared.skills.doubt(user)),
        _ => {}
    }
}
