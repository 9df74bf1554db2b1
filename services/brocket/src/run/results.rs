//! Saving a thread's artifacts. The model chose their names, so they stay inside the chosen folder
//! and replace nothing in it.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use brocket_protocol::sandbox::OUTPUTS;
use rustix::fs::{Access, access};
use tempfile::NamedTempFile;

use super::thread::Thread;
use crate::terminal::{is_hidden, note};

/// Leaves room for a number within the 255 bytes that file systems allow.
const LONGEST_STEM: usize = 200;

/// Refuses a folder that cannot take the results, before any work is done for them.
pub fn check_folder(folder: &Path) -> Result<()> {
    let folder = std::path::absolute(folder)?;
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    let usable = nearest.is_dir() && access(nearest, Access::WRITE_OK).is_ok();
    ensure!(usable, "{} is not a folder that results can be saved in. Choose another with --out.", nearest.display());
    Ok(())
}

/// One file that fails does not cost the others.
pub async fn save_all(thread: &mut Thread<'_>, artifacts: &[String], folder: &Path) -> Result<()> {
    let mut failures = 0;
    for artifact in artifacts {
        match save(thread, artifact, folder).await {
            Ok((path, Placed::New)) => note!("Saved {}", path.display()),
            Ok((path, Placed::AlreadyThere)) => note!("Unchanged: {}", path.display()),
            Err(cause) => {
                note!("Cannot save {artifact}: {cause:#}");
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "Not every file was saved. Try again with: brocket run --thread {} --out DIR", thread.id);
    Ok(())
}

async fn save(thread: &mut Thread<'_>, artifact: &str, folder: &Path) -> Result<(PathBuf, Placed)> {
    let mut content = thread.download(artifact).await?;
    let target = target(folder, artifact)?;
    let mut draft = draft_beside(&target)?;
    while let Some(chunk) = content.chunk().await.context("the download was cut")? {
        draft.write_all(&chunk)?;
    }
    Ok(place(draft, &target)?)
}

/// Where an artifact goes. Its folders are made.
fn target(folder: &Path, artifact: &str) -> Result<PathBuf> {
    let inside = artifact.strip_prefix(OUTPUTS).and_then(|rest| rest.strip_prefix('/'));
    let relative = inside.or_else(|| artifact.rsplit('/').next()).unwrap_or_default();
    let mut names: Vec<String> = relative.split('/').filter(|name| !name.is_empty()).map(harmless).collect();
    let file = names.pop().context("it has no name")?;
    fs::create_dir_all(folder)?;
    let mut parent = folder.to_owned();
    for name in names {
        parent = subfolder(&parent.join(name))?;
    }
    Ok(parent.join(file))
}

/// A leading dot would reach `..`, or plant a file such as `.git/hooks/pre-commit` or `.envrc`.
fn harmless(name: &str) -> String {
    let name = name.replace(is_hidden, "_");
    name.strip_prefix(['.', '-']).map_or_else(|| name.clone(), |rest| format!("_{rest}"))
}

/// A file or a symbolic link that has the name is stepped around.
fn subfolder(wanted: &Path) -> io::Result<PathBuf> {
    for path in candidates(wanted) {
        match fs::create_dir(&path) {
            Err(taken) if taken.kind() == ErrorKind::AlreadyExists && !path.symlink_metadata()?.is_dir() => {}
            Err(other) if other.kind() != ErrorKind::AlreadyExists => return Err(other),
            _ => return Ok(path),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// A download gets its name only once it is whole.
fn draft_beside(target: &Path) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(target);
    tempfile::Builder::new().prefix(".brocket-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

#[derive(Debug, PartialEq, Eq)]
enum Placed {
    New,
    AlreadyThere,
}

fn place(mut draft: NamedTempFile, wanted: &Path) -> io::Result<(PathBuf, Placed)> {
    for path in candidates(wanted) {
        draft = match draft.persist_noclobber(&path) {
            Ok(_) => return Ok((path, Placed::New)),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => taken.file,
            Err(other) => return Err(other.error),
        };
        if same_content(draft.path(), &path).unwrap_or(false) {
            return Ok((path, Placed::AlreadyThere));
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// `chart.png`, `chart-2.png`, `chart-3.png` and so on.
fn candidates(wanted: &Path) -> impl Iterator<Item = PathBuf> {
    let stem = wanted.file_stem().unwrap_or_default().to_string_lossy();
    let extension = wanted.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let numbered = move |number| format!("{}-{number}{extension}", &stem[..stem.floor_char_boundary(LONGEST_STEM)]);
    std::iter::once(wanted.to_owned()).chain((2..10_000).map(move |number| wanted.with_file_name(numbered(number))))
}

fn same_content(ours: &Path, theirs: &Path) -> io::Result<bool> {
    let facts = theirs.symlink_metadata()?;
    if !facts.is_file() || facts.len() != ours.metadata()?.len() {
        return Ok(false);
    }
    let bytes = |path| File::open(path).map(|file| BufReader::new(file).bytes().map(Result::ok));
    Ok(bytes(ours)?.eq(bytes(theirs)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn save(folder: &Path, artifact: &str, content: &str) -> (String, Placed) {
        let target = target(folder, &format!("{OUTPUTS}/{artifact}")).unwrap();
        let mut draft = draft_beside(&target).unwrap();
        draft.write_all(content.as_bytes()).unwrap();
        let (path, placed) = place(draft, &target).unwrap();
        (path.strip_prefix(folder).unwrap().display().to_string(), placed)
    }

    #[test]
    fn a_taken_name_gets_a_number_and_the_same_content_is_not_saved_twice() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.csv"), "mine").unwrap();
        assert_eq!(save(folder.path(), "a.csv", "ours"), ("a-2.csv".into(), Placed::New));
        assert_eq!(save(folder.path(), "a.csv", "ours"), ("a-2.csv".into(), Placed::AlreadyThere));
        assert_eq!(fs::read_to_string(folder.path().join("a.csv")).unwrap(), "mine");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn no_name_or_link_leads_out_of_the_folder_or_into_a_hidden_one() {
        let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(elsewhere.path(), folder.path().join("linked")).unwrap();
        std::os::unix::fs::symlink(elsewhere.path().join("absent"), folder.path().join("dangling")).unwrap();
        let saved = ["../up", ".git/hooks/x", "linked/a", "dangling", "-rf", "a\nb"]
            .map(|name| save(folder.path(), name, "x").0);
        assert_eq!(saved, ["_./up", "_git/hooks/x", "linked-2/a", "dangling-2", "_rf", "a_b"]);
        assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
    }
}
