//! A thread's files, seen from the host. A sandbox can plant links among them, so every access
//! goes through a `cap_std` folder, which no path can leave.

pub(crate) mod archive;
pub(crate) mod download;
pub(crate) mod listing;
pub(crate) mod permissions;
pub(crate) mod preview;
pub(crate) mod remove;
pub(crate) mod sizes;
pub(crate) mod twins;
pub(crate) mod uploads;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::error::Error;

/// Where the sandbox sees the thread's folders.
pub(crate) const MOUNT: &str = "/mnt/user-data";

/// Snapshots and changes of owner stop this many folders down.
pub(crate) const MAX_DEPTH: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Area {
    Outputs,
    Uploads,
    Workspace,
}

impl Area {
    pub const ALL: [Self; 3] = [Self::Outputs, Self::Uploads, Self::Workspace];

    pub fn name(self) -> &'static str {
        match self {
            Self::Outputs => "outputs",
            Self::Uploads => "uploads",
            Self::Workspace => "workspace",
        }
    }
}

/// A name as text. A byte that is not UTF-8, as old archives have them, becomes `%E9`, so names stay distinct.
pub(crate) fn spell(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text
}

/// A path in one of the areas, with no `..` in it.
pub(crate) struct ThreadPath(Vec<String>);

impl ThreadPath {
    /// From the path that the sandbox sees, with or without its first slash.
    pub fn parse(path: &str) -> Result<Self, Error> {
        let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        match names.as_slice() {
            ["mnt", "user-data", area, rest @ ..]
                if Area::ALL.map(Area::name).contains(area) && !rest.contains(&"..") && !path.contains('\0') =>
            {
                Ok(Self(names[2..].iter().map(|name| (*name).to_owned()).collect()))
            }
            _ => Err(Error::OutsideFolders(format!("{:?}", &path[..path.floor_char_boundary(300)]))),
        }
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    pub fn shown(&self) -> String {
        format!("{MOUNT}/{}", self.0.join("/"))
    }
}
