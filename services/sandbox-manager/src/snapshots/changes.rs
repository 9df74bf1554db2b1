//! What differs between two snapshots. Folders with equal hashes are never opened.

use std::io;
use std::time::Duration;

use blake3::Hash;
use brocket_protocol::files::{Changes, FileDiff};
use brocket_protocol::sandbox::{ChangeKind, FileChange};
use similar::TextDiff;

use super::objects::Objects;
use super::tree::{self, Entry, Kind};
use crate::files::{Area, MOUNT};

const REPORTED_FILES: usize = 1000;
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
        FileChange { path: self.path, kind, size: self.after.map_or(0, |entry| entry.size) }
    }
}

/// The changed files in `outputs` and `uploads`. Links are left out, since these become downloads.
pub(super) fn report(objects: &Objects, before: Option<Hash>, after: Option<Hash>) -> io::Result<Vec<FileChange>> {
    let mut changes = Vec::new();
    compare(objects, [Area::Outputs, Area::Uploads], before, after, &mut |mut change| {
        for side in [&mut change.before, &mut change.after] {
            side.take_if(|entry| entry.kind == Kind::Link);
        }
        if changes.len() < REPORTED_FILES && (change.before.is_some() || change.after.is_some()) {
            changes.push(change.summary());
        }
        Ok(())
    })?;
    Ok(changes)
}

/// The changed files in `outputs` and `workspace`, with their diffs.
pub(super) fn describe(objects: &Objects, before: Option<Hash>, after: Option<Hash>) -> io::Result<Changes> {
    let (mut changes, mut diff_bytes) = (Changes::default(), 0);
    compare(objects, [Area::Outputs, Area::Workspace], before, after, &mut |change| {
        changes.total += 1;
        if changes.files.len() < DIFFED_FILES {
            let diff = if diff_bytes < DIFF_BYTES { unified(objects, &change)? } else { None };
            diff_bytes += diff.as_ref().map_or(0, String::len);
            let FileChange { path, kind, size } = change.summary();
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
        let path = format!("{path}/{}", entry.name.display());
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
