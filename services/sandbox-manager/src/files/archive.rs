//! A folder as a zip, written while it is sent. Only the list of its entries is held in memory.

use std::collections::HashSet;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use brocket_protocol::id::ThreadId;
use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};
use chrono::{Datelike, Timelike};
use futures_util::stream;
use rustix::fs::OFlags;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::download::locate;
use super::{MAX_DEPTH, ThreadPath, spell, twins};
use crate::disk::Disk;
use crate::error::Error;
use crate::{Shared, blocking};

const MOST_ENTRIES: usize = 100_000;
/// Of all names and paths together.
const MOST_NAME_BYTES: usize = 32 << 20;
const PIECE_BYTES: usize = 128 << 10;
const LONGEST_STALL: Duration = Duration::from_secs(60);
const LEFT_OUT: &str = "LEFT OUT.txt";

/// Each download keeps a thread of the pool that snapshots also need.
static DOWNLOADS: Semaphore = Semaphore::const_new(16);

/// What a zip will hold. Paths start at the thread's folders, and names at the folder that was asked for.
#[derive(Default)]
struct Plan {
    entries: Vec<(PathBuf, String)>,
    name_bytes: usize,
}

pub(crate) async fn zip(shared: &Arc<Shared>, id: ThreadId, path: ThreadPath) -> Result<Body, Error> {
    let place = DOWNLOADS.try_acquire().map_err(|_| Error::Busy("too many folders are being downloaded".into()))?;
    let (disk, thread) = (shared.disk.clone(), id.clone());
    let plan = blocking(shared, move |shared| Plan::of(&shared.disk, &thread, &path)).await?;
    let (sender, receiver) = mpsc::channel(2);
    tokio::task::spawn_blocking(move || {
        let (_place, mut pipe) = (place, Pipe { sender, is_broken: false });
        if plan.write(&disk, &id, &mut pipe).is_ok() {
            let _ = pipe.send(None);
        }
    });
    // A zip that stops short must not seem whole.
    Ok(Body::from_stream(stream::unfold(Some(receiver), async |receiver| {
        let mut receiver = receiver?;
        match receiver.recv().await {
            Some(piece) => Some((Ok(piece?), Some(receiver))),
            None => Some((Err(io::Error::other("the folder could not be read to its end")), None)),
        }
    })))
}

impl Plan {
    /// A thread that has never had a file has three empty folders.
    fn of(disk: &Disk, id: &ThreadId, path: &ThreadPath) -> Result<Self, Error> {
        let _in_place = disk.moving.read();
        let (files, mut plan) = (disk.files(id)?, Self::default());
        let name = entry_name(path.names().last().map_or("", String::as_str));
        match &files {
            Some(files) if files.is_dir(locate(files, path)) => plan.add_folder(files, locate(files, path), name, 0)?,
            None if path.names().len() == 1 => plan.entries.push((PathBuf::new(), name + "/")),
            _ => return Err(Error::NoSuchFolder(path.shown())),
        }
        Ok(plan)
    }

    fn add_folder(&mut self, files: &Dir, path: PathBuf, name: String, depth: usize) -> Result<(), Error> {
        // As a file it cannot be read either, and so is named among what was left out.
        let Some(found) = files.read_dir(&path).ok().filter(|_| depth < MAX_DEPTH) else { return self.add(path, name) };
        self.add(path.clone(), format!("{name}/"))?;
        let mut found: Vec<_> = found.flatten().take(MOST_ENTRIES).map(|entry| entry.file_name()).collect();
        found.sort();
        for inner in found.iter().filter(|inner| !twins::is_in(&path, inner)) {
            let (path, name) = (path.join(inner), format!("{name}/{}", entry_name(&spell(inner))));
            // A link to a folder could lead in a circle.
            if files.symlink_metadata(&path).is_ok_and(|found| found.is_dir()) {
                self.add_folder(files, path, name, depth + 1)?;
            } else {
                self.add(path, name)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: PathBuf, name: String) -> Result<(), Error> {
        self.name_bytes += path.as_os_str().len() + name.len();
        self.entries.push((path, name));
        let fits = self.entries.len() <= MOST_ENTRIES && self.name_bytes <= MOST_NAME_BYTES;
        fits.then_some(()).ok_or(Error::TooManyToZip(MOST_ENTRIES, MOST_NAME_BYTES >> 20))
    }

    fn write(&self, disk: &Disk, id: &ThreadId, pipe: &mut Pipe) -> io::Result<()> {
        let mut zip = ZipWriter::new_stream(BufWriter::with_capacity(PIECE_BYTES, pipe));
        let packed = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
        let (mut left_out, mut taken) = (String::new(), HashSet::new());
        for (path, name) in &self.entries {
            let is_new = taken.insert(name);
            if is_new && name.ends_with('/') {
                zip.add_directory(name, SimpleFileOptions::default())?;
            } else if let Some((file, found)) = is_new.then(|| open(disk, id, path)).flatten() {
                let options = packed.unix_permissions(found.mode() & 0o777).last_modified_time(moment(found.mtime()));
                // Packing can make a file a little larger.
                zip.start_file(name, options.large_file(found.len() >= 1 << 31))?;
                io::copy(&mut file.take(found.len()), &mut zip)?;
            } else {
                left_out.extend([name, "\n"]);
            }
        }
        if !left_out.is_empty() {
            zip.start_file(LEFT_OUT, packed)?;
            write!(
                zip,
                "These are links to folders or to places outside the thread, or cannot be read:\n\n{left_out}"
            )?;
        }
        zip.finish()?.flush()
    }
}

/// From the top each time, because the thread's folders can move into a container meanwhile.
fn open(disk: &Disk, id: &ThreadId, path: &Path) -> Option<(cap_std::fs::File, cap_std::fs::Metadata)> {
    let _in_place = disk.moving.read();
    // Without the flag, opening a named pipe would wait for a writer.
    let flags = OFlags::NONBLOCK.bits() as i32;
    let file = disk.files(id).ok()??.open_with(path, OpenOptions::new().read(true).custom_flags(flags)).ok()?;
    let found = file.metadata().ok().filter(|found| found.is_file())?;
    Some((file, found))
}

/// On Windows a backslash would lead to another folder.
fn entry_name(name: &str) -> String {
    name.replace('\\', "%5C")
}

fn moment(seconds: i64) -> DateTime {
    let at = chrono::DateTime::from_timestamp(seconds, 0).unwrap_or_default();
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|it| it as u8);
    DateTime::from_date_and_time(at.year() as u16, month, day, hour, minute, second).unwrap_or_default()
}

/// Takes the pieces of the zip, and then `None` to say that it is whole.
struct Pipe {
    sender: mpsc::Sender<Option<Bytes>>,
    is_broken: bool,
}

impl Pipe {
    fn send(&mut self, piece: Option<Bytes>) -> io::Result<()> {
        self.is_broken =
            self.is_broken || Handle::current().block_on(self.sender.send_timeout(piece, LONGEST_STALL)).is_err();
        if self.is_broken { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Some(Bytes::copy_from_slice(bytes))).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
