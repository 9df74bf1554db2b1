//! The file tools. Each returns the text that the model reads, of a success or of a failure.

mod check;
mod glob;
mod grep;
mod lines;
mod ls;
mod read;
mod replace;
mod walk;
mod write;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::text;
use crate::wire::FileOperation;

/// Added to an uploaded document's name, for its text as Markdown.
pub const TWIN_ENDING: &str = ".converted.md";
/// Added to it instead, for the reason why it has no text.
pub const NO_TWIN_ENDING: &str = ".unconverted.txt";

/// No result is longer than this, apart from the remark that says so.
const RESULT_BYTES: usize = 50_000;

type Answer = Result<String, String>;

/// Relative paths start at the working directory.
pub fn perform(operation: FileOperation) -> Answer {
    match operation {
        FileOperation::Ls { path } => ls::run(&resolve(&path)),
        FileOperation::Glob { pattern, path } => glob::run(&pattern, &resolve(&path)),
        FileOperation::Grep(search) => grep::run(&search, &resolve(&search.path)),
        FileOperation::ReadFile { path, start_line, end_line } => read::run(&resolve(&path), start_line, end_line),
        FileOperation::WriteFile { path, content, append } => write::run(&resolve(&path), &content, append),
        FileOperation::StrReplace { path, old_str, new_str, replace_all } => {
            replace::run(&resolve(&path), &old_str, &new_str, replace_all)
        }
        FileOperation::CheckFiles { paths } => check::run(paths.iter().map(|path| resolve(path))),
    }
}

fn resolve(path: &str) -> PathBuf {
    let path = match (path.strip_prefix('~'), std::env::var("HOME")) {
        (Some(rest), Ok(home)) if rest.is_empty() || rest.starts_with('/') => home + rest,
        _ if path.is_empty() => ".".to_owned(),
        _ => path.to_owned(),
    };
    std::path::absolute(&path).unwrap_or_else(|_| path.into())
}

fn shown(path: &Path) -> String {
    text::shorten(&path.to_string_lossy(), 1000)
}

/// Words an error as "Cannot read /a/b: it does not exist."
fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("Cannot {verb} {}: {}.", shown(path), text::cause(&error))
}

/// Opening a pipe or reading a device could wait for ever.
fn open_regular(path: &Path) -> io::Result<File> {
    match fs::metadata(path)? {
        found if found.is_file() => File::open(path),
        found if found.is_dir() => Err(io::Error::other("it is a folder, which ls lists")),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// The lines of a result, up to a number of them and [`RESULT_BYTES`].
struct Rows {
    text: String,
    room: usize,
    full: bool,
}

impl Rows {
    fn up_to(room: usize) -> Self {
        Self { text: String::new(), room, full: false }
    }

    /// Whether the row fitted.
    fn push(&mut self, row: &str) -> bool {
        self.full |= self.room == 0 || self.text.len() + row.len() >= RESULT_BYTES;
        if !self.full {
            self.room -= 1;
            self.text.extend([row, "\n"]);
        }
        !self.full
    }

    fn finish(mut self, if_none: String, if_full: &str) -> String {
        if self.full {
            text::note(&mut self.text, if_full);
        }
        if self.text.is_empty() { if_none } else { self.text }
    }
}
