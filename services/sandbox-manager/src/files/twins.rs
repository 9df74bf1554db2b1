//! What lies beside an uploaded document: its text as Markdown, or the reason why it has none. No upload is
//! stored under a name with one of their endings, so a name alone says whose twin a file is.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use brocket_documents::{SAMPLE_BYTES, Source, is_document};
use brocket_guest::files::{NO_TWIN_ENDING, TWIN_ENDING};
use brocket_protocol::files::Conversion;
use brocket_protocol::sandbox::UPLOADS;
use cap_std::fs::Dir;
use rustix::io::Errno;
use tokio::io::AsyncWriteExt;

use super::Area;
use crate::Shared;
use crate::disk::Draft;

const ENDINGS: [&str; 2] = [TWIN_ENDING, NO_TWIN_ENDING];

pub(crate) fn is_twin(name: &str) -> bool {
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// For an entry of any of a thread's folders.
pub(super) fn is_in(folder: &Path, name: &OsStr) -> bool {
    folder == Path::new(Area::Uploads.name()) && is_twin(&name.to_string_lossy())
}

pub(crate) fn names(document: &str) -> [String; 2] {
    ENDINGS.map(|ending| format!("{document}{ending}"))
}

/// The file to put beside the upload, with the ending of its name. `None` for what is no document.
pub(super) async fn convert<'a>(
    shared: &'a Shared,
    name: &str,
    mut upload: File,
) -> io::Result<Option<(&'static str, Draft<'a>)>> {
    let mut sample = Vec::new();
    (&upload).take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    if !is_document(name, &sample) {
        return Ok(None);
    }
    upload.rewind()?;
    let source = Source { name: name.to_owned(), ..Source::default() };
    let (ending, text) = match shared.converter.convert(tokio::fs::File::from_std(upload), source).await {
        Ok(markdown) => (TWIN_ENDING, markdown.text),
        Err(why) => (NO_TWIN_ENDING, why.to_string()),
    };
    let (draft, file) = shared.disk.draft()?;
    file.set_permissions(Permissions::from_mode(0o644))?;
    let mut file = tokio::fs::File::from_std(file);
    file.write_all(text.as_bytes()).await?;
    file.flush().await?;
    file.sync_data().await?;
    Ok(Some((ending, draft)))
}

pub(super) fn find(uploads: &Dir, document: &str) -> io::Result<Option<Conversion>> {
    let [twin, why] = names(document);
    if uploads.is_file(&twin) {
        return Ok(Some(Conversion::Twin(format!("{UPLOADS}/{twin}"))));
    }
    Ok(if_there(uploads.read_to_string(why))?.map(Conversion::Failed))
}

pub(crate) fn remove(uploads: &Dir, document: &str) -> io::Result<()> {
    names(document).iter().try_for_each(|name| if_there(uploads.remove_file(name)).map(drop))
}

/// Copies first, so that a crash leaves the document with its twin under either name.
pub(crate) fn rename_with_document(uploads: &Dir, from: &str, to: &str) -> io::Result<()> {
    remove(uploads, to)?;
    for (old, new) in names(from).iter().zip(names(to)) {
        if_there(uploads.copy(old, uploads, new))?;
    }
    uploads.rename(from, uploads, to)?;
    remove(uploads, from)
}

/// A name that is too long for an ending has no twin.
fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(Errno::from_io_error(&error), Some(Errno::NOENT | Errno::NAMETOOLONG)) => Ok(None),
        other => other.map(Some),
    }
}
