//! Bringing a model's files to disk. A file gets its own name only once its size and hash are right.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use aws_lc_rs::digest::{Context, SHA256};
use brocket_service::{ApiError, root_cause};
use reqwest::StatusCode;
use reqwest::header::CONTENT_RANGE;
use tokio::fs;
use tokio::io::AsyncWriteExt;

use super::hub::{Hub, HubFile};

/// Left free, since the database is usually on the same disk.
const RESERVE: u64 = 256 << 20;
/// Tries in a row that bring no new byte.
const TRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);

pub(crate) enum Progress {
    /// The bytes on disk, of all the parts.
    Downloading(u64),
    Checking,
}

/// The parts of one model. They share a folder, which is how llama-server finds the others from the first.
pub(crate) struct Download<'a> {
    pub root: &'a Path,
    pub files: &'a [HubFile],
}

impl Download<'_> {
    pub fn folder(&self) -> PathBuf {
        self.root.join(self.files.first().and_then(|first| first.sha256.get(..16)).unwrap_or("none"))
    }

    /// Of the hub's path only the last part is used, so it cannot lead out of the folder.
    pub fn place(&self, file: &HubFile) -> PathBuf {
        self.folder().join(Path::new(&file.path).file_name().unwrap_or("model.gguf".as_ref()))
    }

    pub fn size(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| sum.saturating_add(file.size))
    }

    pub fn on_disk(&self) -> u64 {
        let present = |file| if self.is_whole(file) { file.size } else { length(&self.partial(file)).min(file.size) };
        self.files.iter().map(present).sum()
    }

    pub fn is_complete(&self) -> bool {
        self.files.iter().all(|file| self.is_whole(file))
    }

    pub fn check_space(&self) -> Result<(), ApiError> {
        let needed = self.size() - self.on_disk();
        let disk = rustix::fs::statvfs(self.root).map_err(|cause| self.unwritable(cause.into()))?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        if needed == 0 || free.saturating_sub(RESERVE) >= needed {
            return Ok(());
        }
        let gb = |bytes: u64| bytes as f64 / f64::from(1 << 30);
        let detail = format!(
            "The model needs {:.1} GB of free space in {}, which has {:.1} GB. Free some, or pick a smaller model.",
            gb(needed.saturating_add(RESERVE)),
            self.root.display(),
            gb(free),
        );
        Err(ApiError::new(StatusCode::INSUFFICIENT_STORAGE, detail))
    }

    /// Carries on from what is on disk. Dropping the future keeps that.
    pub async fn run(&self, hub: &Hub, report: &(dyn Fn(Progress) + Sync)) -> Result<(), ApiError> {
        self.check_space()?;
        fs::create_dir_all(self.folder()).await.map_err(|cause| self.unwritable(cause))?;
        for file in self.files.iter().filter(|file| !self.is_whole(file)) {
            let partial = self.partial(file);
            let others = self.on_disk() - length(&partial).min(file.size);
            let (mut furthest, mut failures) = (length(&partial), 0);
            while let Err(error) = self.fetch(hub, file, &|bytes| report(Progress::Downloading(others + bytes))).await {
                failures = if length(&partial) > furthest { 1 } else { failures + 1 };
                furthest = furthest.max(length(&partial));
                if error.status != StatusCode::BAD_GATEWAY || failures == TRIES {
                    return Err(error);
                }
                tokio::time::sleep(FIRST_WAIT * 3u32.pow(failures - 1)).await;
            }
            report(Progress::Checking);
            self.accept(file).await?;
        }
        Ok(())
    }

    async fn fetch(&self, hub: &Hub, file: &HubFile, report: &(dyn Fn(u64) + Sync)) -> Result<(), ApiError> {
        let (partial, disk) = (self.partial(file), |cause| self.unwritable(cause));
        let mut have = length(&partial);
        if have >= file.size {
            return Ok(());
        }
        report(have);
        let mut response = hub.open(file, have).await?;
        let range = response.headers().get(CONTENT_RANGE).and_then(|range| range.to_str().ok());
        if response.status() == StatusCode::OK {
            have = 0;
        } else if !range.is_some_and(|range| range.starts_with(&format!("bytes {have}-"))) {
            return Err(hub.lost("it sent another part of the file than was asked for"));
        }
        // Not in append mode: a write that a cancelled download left in flight must land where it belongs.
        let mut out =
            fs::File::options().create(true).write(true).truncate(have == 0).open(&partial).await.map_err(disk)?;
        tokio::io::AsyncSeekExt::seek(&mut out, io::SeekFrom::Start(have)).await.map_err(disk)?;
        let outcome = loop {
            match response.chunk().await {
                Ok(Some(chunk)) if have + chunk.len() as u64 <= file.size => {
                    out.write_all(&chunk).await.map_err(disk)?;
                    have += chunk.len() as u64;
                    report(have);
                }
                Ok(None) if have == file.size => break Ok(()),
                Ok(None) => break Err(hub.lost("it sent less than the file's size")),
                Ok(Some(_)) => {
                    fs::remove_file(&partial).await.map_err(disk)?;
                    return Err(damaged(file, "is larger than the hub says"));
                }
                Err(cause) => break Err(hub.lost(root_cause(&cause.without_url()))),
            }
        };
        out.flush().await.map_err(disk)?;
        out.sync_all().await.map_err(disk)?;
        outcome
    }

    async fn accept(&self, file: &HubFile) -> Result<(), ApiError> {
        let (partial, disk) = (self.partial(file), |cause| self.unwritable(cause));
        let reading = partial.clone();
        let hash = tokio::task::spawn_blocking(move || sha256(&reading)).await.map_err(ApiError::internal)?;
        if hash.map_err(disk)? != file.sha256 {
            fs::remove_file(&partial).await.map_err(disk)?;
            return Err(damaged(file, "does not have the checksum that the hub gives"));
        }
        fs::rename(&partial, self.place(file)).await.map_err(disk)
    }

    fn partial(&self, file: &HubFile) -> PathBuf {
        self.place(file).with_added_extension("part")
    }

    fn is_whole(&self, file: &HubFile) -> bool {
        self.place(file).metadata().is_ok_and(|found| found.len() == file.size)
    }

    fn unwritable(&self, cause: io::Error) -> ApiError {
        let detail = format!("Cannot write to {}: {cause}. What has been downloaded is kept.", self.root.display());
        ApiError::new(StatusCode::INSUFFICIENT_STORAGE, detail)
    }
}

/// Deletes the downloads under `root`, and nothing that somebody else put there.
pub(super) async fn delete_all_but(root: &Path, kept: Option<&Path>) -> io::Result<()> {
    let mut entries = fs::read_dir(root).await?;
    while let Some(entry) = entries.next_entry().await? {
        let name = entry.file_name();
        let is_ours = name.len() == 16 && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
        if is_ours && Some(entry.path().as_path()) != kept {
            fs::remove_dir_all(entry.path()).await?;
        }
    }
    Ok(())
}

fn damaged(file: &HubFile, how: &str) -> ApiError {
    ApiError::unprocessable(format!("The download of {} {how}, so it was deleted. Try again.", file.path))
}

fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |found| found.len())
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hash, mut buffer) = (std::fs::File::open(path)?, Context::new(&SHA256), vec![0; 1 << 20]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()),
            count => hash.update(&buffer[..count]),
        }
    }
}
