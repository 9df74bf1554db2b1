//! A thread's files, as the sandbox manager describes them and the gateway passes them on.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::sandbox::ChangeKind;

/// A file in a thread's `uploads` folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StoredFile {
    /// The name it was stored under, which differs from the one sent if that was unsafe or taken.
    pub filename: String,
    /// In bytes.
    pub size: u64,
    /// As the sandbox sees it, such as `/mnt/user-data/uploads/data.csv`.
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversion: Option<Conversion>,
}

/// What came of turning an uploaded document into Markdown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Conversion {
    /// The path of its twin, as the sandbox sees it.
    Twin(String),
    /// Why it has no text, as a sentence.
    Failed(String),
}

impl Conversion {
    pub fn twin(&self) -> Option<String> {
        if let Self::Twin(path) = self { Some(path.clone()) } else { None }
    }

    pub fn failure(&self) -> Option<String> {
        if let Self::Failed(why) = self { Some(why.clone()) } else { None }
    }
}

/// A document in a form that a page can show.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum DocumentPreview {
    Sheets { sheets: Vec<SheetPreview> },
    Markdown { text: String, truncated: bool },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SheetPreview {
    pub name: String,
    pub hidden: bool,
    /// The first rows that hold anything.
    pub rows: Vec<SheetRow>,
    /// The sheet has more rows or columns than these.
    pub truncated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SheetRow {
    /// The first is 1.
    pub number: u32,
    /// From column A on, with number formats applied.
    pub cells: Vec<String>,
}

/// What differs in `workspace` and `outputs` between two snapshots.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Changes {
    /// The first of the changed files, those in `outputs` ahead of the others.
    pub files: Vec<FileDiff>,
    /// How many files changed, listed or not.
    pub total: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileDiff {
    /// As the sandbox sees it.
    pub path: String,
    pub kind: ChangeKind,
    /// In bytes; 0 for a removed file.
    pub size: u64,
    /// A unified diff, or `None` for a binary or large file.
    pub diff: Option<String>,
}

/// What one folder holds now: folders first, then by name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Listing {
    pub entries: Vec<ListedFile>,
    /// The folder has more entries than a listing holds.
    pub truncated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ListedFile {
    pub name: String,
    pub kind: ListedKind,
    /// In bytes; 0 for anything but a file.
    pub size: u64,
}

/// A link that stays within the thread's folders has the kind of what it leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ListedKind {
    Folder,
    File,
    /// A pipe, a socket, or a link that cannot be followed.
    Other,
}

/// Whether a path is hidden, or is in a folder that tools fill.
pub fn is_by_product(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.') || matches!(name, "__pycache__" | "node_modules"))
}
