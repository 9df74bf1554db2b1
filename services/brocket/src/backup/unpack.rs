//! Reads a backup into a folder of its own, and checks all of it before anything is used.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use brocket_store::dump::{Rows, latest_schema};
use flate2::bufread::GzDecoder;
use rustix::fs::{CWD, Mode, OFlags, mkdirat, openat, renameat, symlinkat};
use serde::de::DeserializeOwned;
use tar::{Archive, Entry, EntryType};

use super::{DATABASE, END, FILES, FORMAT, INSTALLED, MANIFEST, Manifest, PARTS, SECRET, Totals};

const SMALL_BYTES: u64 = 64 << 10;
/// A batch of rows ends with the row that fills it, and escapes make that longer.
const ROWS_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it is not a file that `brocket backup` wrote")]
    Foreign,
    #[error("Brocket {0:.20} wrote it, which is newer than this one. Restore it with that version or a later one")]
    Newer(String),
    #[error("it is damaged or cut short ({0}). Nothing was changed; try another copy")]
    Damaged(String),
    #[error("{0}")]
    Disk(io::Error),
}

impl From<io::Error> for Refusal {
    fn from(cause: io::Error) -> Self {
        use ErrorKind::{FileTooLarge, IsADirectory, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        match cause.kind() {
            StorageFull | QuotaExceeded => Self::Disk(io::Error::other("the data folder's disk is too small for it")),
            FileTooLarge | IsADirectory | PermissionDenied | ReadOnlyFilesystem => Self::Disk(cause),
            _ => Self::Damaged(brocket_service::root_cause(&cause).escape_debug().take(200).collect()),
        }
    }
}

pub(super) struct Unpacked {
    pub schema: i64,
    pub secret: String,
    /// Files that each hold some [`Rows`], in order.
    pub batches: Vec<PathBuf>,
    pub totals: Totals,
}

/// `folder` is empty, and ends up with the backup's `sandbox` in it.
pub(super) fn unpack(source: impl Read, folder: &Path) -> Result<Unpacked, Refusal> {
    let mut source = BufReader::with_capacity(1 << 16, source);
    if !source.fill_buf()?.starts_with(&[0x1f]) {
        return Err(Refusal::Foreign);
    }
    let mut archive = Archive::new(GzDecoder::new(source));
    let mut entries = archive.entries()?;
    let mut named =
        |name: &str| entries.next().transpose().map(|it| it.filter(|it| *it.path_bytes() == *name.as_bytes()));
    let manifest: Manifest = json(named(MANIFEST)?.ok_or(Refusal::Foreign)?)?;
    if manifest.format > FORMAT || manifest.schema > latest_schema() {
        return Err(Refusal::Newer(manifest.version.escape_debug().to_string()));
    }
    let secret = io::read_to_string(named(SECRET)?.ok_or_else(|| damaged("it has no secret"))?.take(SMALL_BYTES))?;
    let mut unpacked = Unpacked { schema: manifest.schema, secret, batches: Vec::new(), totals: Totals::default() };
    fs::create_dir(folder.join(FILES))?;
    let mut end = None;
    for entry in entries {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if path == Path::new(END) {
            end = Some(json::<Totals>(entry)?);
        } else if path.starts_with(DATABASE) {
            let mut content = Vec::new();
            entry.take(ROWS_BYTES).read_to_end(&mut content)?;
            unpacked.totals.count_rows(&serde_json::from_slice::<Rows>(&content).map_err(io::Error::from)?);
            let batch = folder.join(format!("{}.json", unpacked.batches.len()));
            fs::write(&batch, content)?;
            unpacked.batches.push(batch);
        } else {
            place(&mut entry, &path, folder, &mut unpacked.totals)?;
        }
    }
    // The checksum of everything comes last.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    if end == Some(unpacked.totals) { Ok(unpacked) } else { Err(damaged("it does not hold all that was to be saved")) }
}

fn place(entry: &mut Entry<'_, impl Read>, path: &Path, root: &Path, totals: &mut Totals) -> Result<(), Refusal> {
    let (kind, mode) = (entry.header().entry_type(), entry.header().mode()?);
    let names = path.components().map(|name| if let Component::Normal(name) = name { Some(name) } else { None });
    let names = names.collect::<Option<Vec<_>>>().unwrap_or_default();
    let belongs = path.starts_with(FILES) && names.get(1).is_some_and(|name| PARTS.iter().any(|part| name == part));
    // Links are a sandbox's doing, so they lie in the folders that it sees: `sandbox/threads/ID/files/…/`.
    let belongs = belongs && (kind != EntryType::Symlink || names.len() > 5);
    let is_installed = names.first().is_some_and(|first| INSTALLED.iter().any(|folder| first == folder));
    let belongs = belongs || (is_installed && (kind == EntryType::Directory || names.len() > 1));
    let Some((name, parents)) = names.split_last().filter(|_| belongs) else {
        return Err(damaged("an entry's name is not one that a backup has"));
    };
    // No link that an earlier entry made is followed, and a path may be longer than the kernel takes at once.
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let descend = |folder: File, name: &&OsStr| openat(folder, *name, flags, Mode::empty()).map(File::from);
    let folder = parents.iter().try_fold(File::open(root)?, descend).map_err(io::Error::from)?;
    let placed = match kind {
        EntryType::Directory => mkdirat(&folder, *name, Mode::from_raw_mode(mode & 0o777 | 0o700)),
        EntryType::Symlink => {
            symlinkat(OsStr::from_bytes(&entry.link_name_bytes().unwrap_or_default()), &folder, *name)
        }
        EntryType::Regular | EntryType::GNUSparse => {
            let draft = root.join("draft");
            entry.unpack(&draft)?;
            totals.count_file(entry.size());
            renameat(CWD, &draft, &folder, *name)
        }
        _ => return Err(damaged("an entry is of a kind that a backup does not have")),
    };
    Ok(placed.map_err(io::Error::from)?)
}

fn json<T: DeserializeOwned>(entry: impl Read) -> io::Result<T> {
    Ok(serde_json::from_reader(BufReader::new(entry.take(SMALL_BYTES)))?)
}

fn damaged(how: &str) -> Refusal {
    Refusal::Damaged(how.into())
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::{FileExt, MetadataExt, symlink};

    use flate2::Compression;
    use flate2::write::GzEncoder;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::backup::pack::Packer;
    use crate::backup::sparse;

    const WORKSPACE: &str = "sandbox/threads/t/files/workspace";

    /// A backup of each of these folders' `sandbox/threads`, one after the other.
    fn backup(schema: i64, trees: &[(&Path, &str)]) -> Vec<u8> {
        let mut packer = Packer::new(GzEncoder::new(Vec::new(), Compression::fast()));
        let manifest = Manifest { format: FORMAT, version: "9.9.9".into(), schema };
        packer.add(MANIFEST, &serde_json::to_vec(&manifest).unwrap()).unwrap();
        packer.add(SECRET, b"a secret of the tests").unwrap();
        for (parent, path) in trees {
            packer.add_tree(&File::open(parent).unwrap(), Path::new(path)).unwrap();
        }
        packer.add(END, &serde_json::to_vec(&packer.totals).unwrap()).unwrap();
        packer.finish().unwrap().finish().unwrap()
    }

    fn data() -> (tempfile::TempDir, PathBuf) {
        let data = tempfile::tempdir().unwrap();
        let workspace = data.path().join(WORKSPACE);
        fs::create_dir_all(&workspace).unwrap();
        fs::write(workspace.join("a.txt"), "one two three").unwrap();
        (data, workspace)
    }

    fn restored(archive: &[u8]) -> Result<tempfile::TempDir, Refusal> {
        let folder = tempfile::tempdir().unwrap();
        unpack(archive, folder.path()).map(|_| folder)
    }

    #[test]
    fn odd_names_long_links_and_holes_come_back_as_they_were() {
        let (data, workspace) = data();
        let odd = Path::new(&"é".repeat(120)).join(OsStr::from_bytes(b"\xff\n ..\\"));
        fs::create_dir(workspace.join(odd.parent().unwrap())).unwrap();
        fs::write(workspace.join(&odd), "odd").unwrap();
        let targets = ["./a//b/".to_owned(), format!("../{}", "x".repeat(300))];
        targets.iter().enumerate().for_each(|(at, target)| symlink(target, workspace.join(at.to_string())).unwrap());
        let holes = File::create(workspace.join("holes")).unwrap();
        (1..40).for_each(|at| holes.write_all_at(&[at], u64::from(at) << 30).unwrap());
        holes.set_len(1 << 40).unwrap();

        let folder = restored(&backup(1, &[(&data.path().join(FILES), "sandbox/threads")])).unwrap();
        let workspace = folder.path().join(WORKSPACE);
        assert_eq!(fs::read(workspace.join(odd)).unwrap(), b"odd");
        assert_eq!(
            ["0", "1"].map(|name| fs::read_link(workspace.join(name)).unwrap().into_os_string()),
            targets.map(std::ffi::OsString::from)
        );
        let (holes, mut byte) = (File::open(workspace.join("holes")).unwrap(), [0]);
        assert!((1..40).all(|at| holes.read_exact_at(&mut byte, u64::from(at) << 30).is_ok() && byte == [at]));
        assert_eq!(holes.metadata().map(|facts| (facts.len(), facts.blocks() < 2048)).unwrap(), (1 << 40, true));
    }

    #[test]
    fn a_file_that_shrinks_or_grows_meanwhile_fills_exactly_its_entry() {
        for (later, expected) in [(3, *b"one\0\0\0\0"), (99, *b"one two")] {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(b"one two").unwrap();
            let (mut header, mut read) = (tar::Header::new_gnu(), Vec::new());
            let mut content = sparse::content(&file, &file.metadata().unwrap(), &mut header);
            file.set_len(later).unwrap();
            content.read_to_end(&mut read).unwrap();
            assert_eq!((header.size().unwrap(), read), (7, expected.to_vec()));
        }
    }

    #[test]
    fn nothing_is_written_through_a_link_or_outside_the_managers_folder() {
        let ((data, workspace), outside) = (data(), tempfile::tempdir().unwrap());
        symlink(outside.path(), workspace.join("out")).unwrap();
        for path in [&format!("{WORKSPACE}/out/a.txt"), "a.txt", "sandbox/kits/a.txt", "sandbox/threads/out"] {
            let archive = backup(1, &[(&data.path().join(FILES), "sandbox/threads"), (&workspace, path)]);
            assert!(matches!(restored(&archive), Err(Refusal::Damaged(_))), "{path}");
        }
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_newer_backup_and_other_files_are_told_apart_from_damage() {
        assert!(matches!(restored(&backup(latest_schema() + 1, &[])), Err(Refusal::Newer(by)) if by == "9.9.9"));
        let other = include_bytes!("../../tests/stored/0.1.0-sqlite.tar.gz");
        for file in [b"".as_slice(), b"SQLite format 3", other] {
            assert!(matches!(restored(file), Err(Refusal::Foreign)));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_cut_backup_is_refused_and_a_changed_one_never_gives_other_content(at: prop::sample::Index, flip in 1..=255_u8) {
            let (data, _) = data();
            let mut archive = backup(1, &[(&data.path().join(FILES), "sandbox/threads")]);
            let at = at.index(archive.len());
            prop_assert!(restored(&archive[..at]).is_err());
            archive[at] ^= flip;
            // Gzip's own header has bytes that mean nothing.
            if let Ok(folder) = restored(&archive) {
                prop_assert_eq!(fs::read_to_string(folder.path().join(WORKSPACE).join("a.txt")).unwrap(), "one two three");
            }
        }
    }
}
