//! Whether files can be handed to the user.

use std::path::PathBuf;
use std::{fs, io};

use super::{Answer, Rows, cannot};
use crate::text;

pub(super) fn run(paths: impl Iterator<Item = PathBuf>) -> Answer {
    let (mut faults, mut found) = (Rows::up_to(50), 0);
    for path in paths {
        let fault = match fs::symlink_metadata(&path) {
            Ok(entry) if entry.is_file() => {
                found += 1;
                continue;
            }
            Ok(entry) if entry.is_symlink() => io::Error::other("it is a symbolic link. Copy the file there instead"),
            Ok(entry) if entry.is_dir() => io::Error::other("it is a folder. Name its files, or make an archive of it"),
            Ok(_) => io::Error::other("it is not a regular file"),
            Err(error) => error,
        };
        faults.push(&cannot("use", &path)(fault));
    }
    match faults.finish(String::new(), "There are more.") {
        faults if faults.is_empty() => Ok(format!("Found {}.", text::count(found, "file"))),
        faults => Err(faults.trim_end().to_owned()),
    }
}
