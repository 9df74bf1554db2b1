//! What differs between two snapshots. Folders with equal hashes are never opened.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use blake3::Hash;
use brocket_guest::files::{NO_TWIN_ENDING, TWIN_ENDING};
use brocket_protocol::files::is_by_product;
use brocket_protocol::files::{Changes, Conversion, FileDiff};
use brocket_protocol::sandbox::{ChangeKind, FileChange, UPLOADS};
use similar::TextDiff;

use super::objects::Objects;
use super::tree::{self, Entry, Kind};
use crate::files::{Area, MOUNT, spell, twins};

/// For each kind of change in each area, so that no flood of one hides another.
const REPORTED_FILES: usize = 1000;
/// No program can open a longer path, and no download takes one.
const REPORTED_PATH_BYTES: usize = 4095;
const DIFFED_FILES: usize = 200;
const DIFFED_FILE_BYTES: u64 = 256 << 10;
/// Once the diffs of one reply are this long, the remaining files are listed without one.
const DIFF_BYTES: usize = 2 << 20;
/// After this a diff is still right, but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// One of `before` and `after` is there, and neither is a folder.
struct Change {
    path: String,
    before: Option<Entry>,
    after: Option<Entry>,
}

impl Change {
    fn summary(self) -> FileChange {
        let kind = match (&self.before, &self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Modified,
        };
        FileChange { path: self.path, kind, size: self.after.map_or(0, |entry| entry.size), conversion: None }
    }
}

/// The changed files in `outputs` and `uploads`. Links are left out, since these become downloads.
/// A twin is reported as part of its document.
pub(super) fn report(objects: &Objects, before: Option<Hash>, after: Option<Hash>) -> io::Result<Vec<FileChange>> {
    let mut groups = BTreeMap::<_, Vec<FileChange>>::new();
    compare(objects, [Area::Outputs, Area::Uploads], before, after, &mut |mut change| {
        for side in [&mut change.before, &mut change.after] {
            side.take_if(|entry| entry.kind == Kind::Link);
        }
        let is_twin = change.path.starts_with(UPLOADS) && twins::is_twin(&change.path);
        if !is_twin && change.path.len() <= REPORTED_PATH_BYTES && (change.before.is_some() || change.after.is_some()) {
            let change = change.summary();
            let group = groups.entry((change.path.starts_with(UPLOADS), change.kind as u8)).or_default();
            group.push(change);
            if group.len() == REPORTED_FILES * 2 {
                keep_foremost(group);
            }
        }
        Ok(())
    })?;
    groups.values_mut().for_each(keep_foremost);
    let mut changes: Vec<_> = groups.into_values().flatten().collect();
    changes.sort_by_cached_key(|change| prominence(&change.path));
    add_conversions(objects, after, &mut changes)?;
    Ok(changes)
}

fn add_conversions(objects: &Objects, snapshot: Option<Hash>, changes: &mut [FileChange]) -> io::Result<()> {
    let is_new_upload =
        |change: &&mut FileChange| change.path.starts_with(UPLOADS) && change.kind != ChangeKind::Removed;
    let added: Vec<_> = changes.iter_mut().filter(is_new_upload).collect();
    if added.is_empty() {
        return Ok(());
    }
    let uploads = tree::load(objects, tree::subfolder(objects, snapshot, Area::Uploads.name())?)?;
    let uploads: BTreeMap<_, _> = uploads.iter().map(|it| (format!("{UPLOADS}/{}", spell(&it.name)), it)).collect();
    for change in added {
        let twin = format!("{}{TWIN_ENDING}", change.path);
        change.conversion = match uploads.get(&format!("{}{NO_TWIN_ENDING}", change.path)) {
            Some(why) => Some(Conversion::Failed(String::from_utf8_lossy(&objects.get(&why.hash)?).into_owned())),
            None => uploads.contains_key(&twin).then_some(Conversion::Twin(twin)),
        };
    }
    Ok(())
}

fn keep_foremost(changes: &mut Vec<FileChange>) {
    changes.sort_by_cached_key(|change| prominence(&change.path));
    changes.truncate(REPORTED_FILES);
}

/// Lowest for what a person most likely asked for: a report before the packages that were installed beside it.
fn prominence(path: &str) -> (bool, bool, usize) {
    (path.starts_with(UPLOADS), is_by_product(path), path.matches('/').count())
}

/// The changed files in `outputs` and `workspace`, with their diffs.
pub(super) fn describe(objects: &Objects, before: Option<Hash>, after: Option<Hash>) -> io::Result<Changes> {
    let (mut changes, mut diff_bytes) = (Changes::default(), 0);
    compare(objects, [Area::Outputs, Area::Workspace], before, after, &mut |change| {
        changes.total += 1;
        if changes.files.len() < DIFFED_FILES {
            let diff = if diff_bytes < DIFF_BYTES { unified(objects, &change)? } else { None };
            diff_bytes += diff.as_ref().map_or(0, String::len);
            let FileChange { path, kind, size, .. } = change.summary();
            changes.files.push(FileDiff { path, kind, size, diff });
        }
        Ok(())
    })?;
    Ok(changes)
}

type Visit<'a> = dyn FnMut(Change) -> io::Result<()> + 'a;

fn compare(
    objects: &Objects,
    areas: [Area; 2],
    before: Option<Hash>,
    after: Option<Hash>,
    visit: &mut Visit,
) -> io::Result<()> {
    if before == after {
        return Ok(());
    }
    areas.map(Area::name).into_iter().try_for_each(|area| {
        let (before, after) = (tree::subfolder(objects, before, area)?, tree::subfolder(objects, after, area)?);
        compare_folder(objects, &format!("{MOUNT}/{area}"), before, after, visit)
    })
}

fn compare_folder(
    objects: &Objects,
    path: &str,
    before: Option<Hash>,
    after: Option<Hash>,
    visit: &mut Visit,
) -> io::Result<()> {
    for (mut before, mut after) in tree::differences(objects, before, after)? {
        let Some(entry) = before.as_ref().or(after.as_ref()) else { continue };
        let path = format!("{path}/{}", spell(&entry.name));
        let [old_folder, new_folder] =
            [&mut before, &mut after].map(|side| side.take_if(|it| it.kind == Kind::Folder).map(|it| it.hash));
        compare_folder(objects, &path, old_folder, new_folder, visit)?;
        // A new mode alone is no change to show.
        let content = |side: &Option<Entry>| side.as_ref().map(|entry| (entry.kind, entry.hash));
        if content(&before) != content(&after) {
            visit(Change { path, before, after })?;
        }
    }
    Ok(())
}

fn unified(objects: &Objects, change: &Change) -> io::Result<Option<String>> {
    let (Some(old), Some(new)) = (text(objects, &change.before)?, text(objects, &change.after)?) else {
        return Ok(None);
    };
    let path = change.path.replace(char::is_control, "?");
    let [old_label, new_label] =
        [&change.before, &change.after].map(|it| if it.is_some() { &path } else { "/dev/null" });
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old.as_str(), new.as_str());
    Ok(Some(diff.unified_diff().header(old_label, new_label).to_string()))
}

/// `None` for a binary or large file. An absent one is empty.
fn text(objects: &Objects, entry: &Option<Entry>) -> io::Result<Option<String>> {
    let Some(entry) = entry else { return Ok(Some(String::new())) };
    if entry.size > DIFFED_FILE_BYTES {
        return Ok(None);
    }
    let bytes = objects.get(&entry.hash)?;
    Ok(brocket_guest::text::detect(&bytes).map(|encoding| encoding.decode(&bytes).0.into_owned()))
}
