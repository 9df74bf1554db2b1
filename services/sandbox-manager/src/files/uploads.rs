//! The `uploads` folder. Only the manager writes there: sandboxes have it read-only.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;

use axum::body::Body;
use brocket_protocol::files::{Conversion, StoredFile};
use brocket_protocol::id::ThreadId;
use brocket_protocol::sandbox::UPLOADS;
use cap_std::fs::Dir;
use futures_util::StreamExt;
use tokio::io::{AsyncWriteExt, BufWriter};

use super::{Area, twins};
use crate::Shared;
use crate::disk::{Disk, FILES};
use crate::error::{Error, if_found};

/// Leaves room for a number, and for the ending of a converted copy, in the 255 bytes that a name may have.
const NAME_BYTES: usize = 200;
const ENDING_BYTES: usize = 16;

pub(crate) async fn store(shared: &Shared, id: &ThreadId, name: &str, body: Body) -> Result<StoredFile, Error> {
    let (mut draft, file) = shared.disk.draft()?;
    // Whatever the server's umask is, the sandbox's user must be able to read it.
    file.set_permissions(Permissions::from_mode(0o644))?;
    let mut writer = BufWriter::with_capacity(256 << 10, tokio::fs::File::from_std(file));
    let (mut pieces, mut size) = (body.into_data_stream(), 0);
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|error| Error::UploadCut(error.to_string()))?;
        writer.write_all(&piece).await?;
        size += piece.len() as u64;
    }
    writer.flush().await?;
    writer.get_ref().sync_data().await?;

    let name = safe_name(name);
    let outcome = twins::convert(shared, &name, draft.open()?).await?;

    let _in_order = shared.threads.lock(id).await;
    let uploads = shared.disk.make_thread(id)?.open_dir(FILES)?.open_dir(Area::Uploads.name())?;
    let filename = free_name(&uploads, &name)?;
    // The document comes last, so that it is never there without its twin.
    twins::remove(&uploads, &filename)?;
    if let Some((ending, mut twin)) = outcome {
        twin.put(&uploads, format!("{filename}{ending}"))?;
    }
    draft.put(&uploads, &filename)?;
    let conversion = twins::find(&uploads, &filename)?;
    Ok(describe(filename, size, conversion))
}

pub(crate) fn list(disk: &Disk, id: &ThreadId) -> io::Result<Vec<StoredFile>> {
    let _in_place = disk.moving.read();
    let Some(uploads) = folder(disk, id)? else { return Ok(Vec::new()) };
    let mut files = Vec::new();
    for entry in uploads.entries()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some(found) = if_found(entry.metadata())?.filter(|found| found.is_file() && !twins::is_twin(&name)) {
            let conversion = twins::find(&uploads, &name)?;
            files.push(describe(name, found.len(), conversion));
        }
    }
    files.sort_by(|a, b| a.filename.cmp(&b.filename));
    Ok(files)
}

pub(crate) fn delete(disk: &Disk, id: &ThreadId, filename: &str) -> Result<(), Error> {
    let possible = !matches!(filename, "." | "..") && filename.len() <= 255 && !filename.contains(['/', '\0']);
    let _in_place = disk.moving.read();
    let removed = match folder(disk, id)? {
        Some(uploads) if possible && !twins::is_twin(filename) => {
            if_found(uploads.remove_file(filename))?.map(|()| twins::remove(&uploads, filename)).transpose()?
        }
        _ => None,
    };
    removed.ok_or_else(|| Error::NoSuchFile(format!("{UPLOADS}/{}", &filename[..filename.floor_char_boundary(255)])))
}

fn folder(disk: &Disk, id: &ThreadId) -> io::Result<Option<Dir>> {
    disk.files(id)?.map_or(Ok(None), |files| if_found(files.open_dir(Area::Uploads.name())))
}

fn describe(filename: String, size: u64, conversion: Option<Conversion>) -> StoredFile {
    StoredFile { path: format!("{UPLOADS}/{filename}"), filename, size, conversion }
}

/// The last part of a Unix or Windows path, without the characters that hide or reorder text.
fn safe_name(sent: &str) -> String {
    let hidden = |it: char| it.is_control() || matches!(it, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let last = sent.rsplit(['/', '\\']).next().unwrap_or_default().replace(hidden, "_");
    let name = last.trim();
    if name.trim_matches('.').is_empty() {
        return "file".to_owned();
    }
    let (stem, ending) = split_ending(name);
    format!("{}{ending}", &stem[..stem.floor_char_boundary(NAME_BYTES - ending.len())])
}

/// `name`, or else the first of `a_1.pdf`, `a_2.pdf` and so on that the folder lacks and no twin could have.
pub(crate) fn free_name(uploads: &Dir, name: &str) -> io::Result<String> {
    let (stem, ending) = split_ending(name);
    let (mut candidate, mut number) = (name.to_owned(), 0u64);
    while twins::is_twin(&candidate) || if_found(uploads.symlink_metadata(&candidate))?.is_some() {
        number += 1;
        candidate = format!("{stem}_{number}{ending}");
    }
    Ok(candidate)
}

fn split_ending(name: &str) -> (&str, &str) {
    let dot = name.rfind(".tar.").or_else(|| name.rfind('.'));
    name.split_at(dot.filter(|at| *at > 0 && name.len() - at <= ENDING_BYTES).unwrap_or(name.len()))
}
