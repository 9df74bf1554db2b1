//! The files that a call brings from its thread. The program gets copies, and nothing else of the thread.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;

use brocket_protocol::sandbox::UPLOADS;
use cap_std::fs::Dir;

use super::attempt::Call;
use super::{invalid, strings};
use crate::Shared;
use crate::error::Error;
use crate::files::download::Download;
use crate::files::uploads::free_name;
use crate::files::{MOUNT, ThreadPath};

const MOST_FILES: usize = 1000;

/// The listed files first, and then the strings in `params` that look like a file's path. Only the first must exist.
pub(super) fn wanted(call: &Call) -> Vec<(&str, bool)> {
    let mut paths: Vec<_> = call.request.files.iter().map(|path| (path.as_str(), true)).collect();
    if !call.request.threadless {
        strings::each(&call.request.params, &mut |text| paths.extend(text.starts_with(MOUNT).then_some((text, false))));
    }
    paths
}

/// Returns the path that the program sees for each path in the thread.
pub(super) fn copy(shared: &Shared, call: &Call, into: &Dir) -> Result<BTreeMap<String, String>, Error> {
    let (mut copies, mut room) = (BTreeMap::new(), shared.settings.disk_mb << 20);
    for (path, is_listed) in wanted(call) {
        if copies.contains_key(path) {
            continue;
        }
        let found =
            ThreadPath::parse(path).and_then(|it| Ok((Download::current(&shared.disk, &call.thread, &it)?, it)));
        let (source, parsed) = match found {
            Err(Error::NoSuchFile(_) | Error::OutsideFolders(_)) if !is_listed => continue,
            found => found?,
        };
        room = room.checked_sub(source.size).filter(|_| copies.len() < MOST_FILES).ok_or_else(|| {
            invalid(format!("A call takes at most {MOST_FILES} files, of {} MB together.", shared.settings.disk_mb))
        })?;
        let name = free_name(into, parsed.names().last().map_or("file", String::as_str))?;
        let mut copy = into.create(&name)?.into_std();
        copy.set_permissions(PermissionsExt::from_mode(0o644))?;
        io::copy(&mut source.file.take(source.size), &mut copy)?;
        copies.insert(path.to_owned(), format!("{UPLOADS}/{name}"));
    }
    Ok(copies)
}
