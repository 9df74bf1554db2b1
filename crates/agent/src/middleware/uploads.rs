//! Tells the model of the files that the user attaches and removes.

use std::fmt::Write;

use async_trait::async_trait;
use brocket_protocol::files::Conversion;
use brocket_protocol::journal::Event;
use brocket_protocol::sandbox::{ChangeKind, FileChange, UPLOADS};
use brocket_protocol::values::UploadedFile;

use super::Middleware;
use crate::context::tokens;
use crate::{Run, State};

const MAX_NAMED: usize = 50;

pub(super) struct Uploads;

#[async_trait]
impl Middleware for Uploads {
    fn files_changed(&self, run: &mut Run, changes: &[FileChange]) {
        if let Some(text) = notice(changes) {
            run.stage(Event::Note { topic: "uploads".into(), text: text.into() });
        }
    }

    fn recap(&self, state: &State, tokens: u32) -> Option<String> {
        let paths: Vec<_> = state.rest.uploaded_files.iter().map(recalled).collect();
        let paths = tokens::clip(&paths.join("\n"), tokens, &format!("[And more: list {UPLOADS}.]")).into_owned();
        (!paths.is_empty()).then(|| format!("<uploads>\n{paths}\n</uploads>"))
    }
}

fn recalled(file: &UploadedFile) -> String {
    match &file.markdown_virtual_path {
        Some(twin) => format!("{}, as Markdown in {}", quoted(&file.path), quoted(twin)),
        None => quoted(&file.path),
    }
}

/// So that no name can pass for more of the note.
pub(crate) fn quoted(path: &str) -> String {
    serde_json::Value::from(path).to_string()
}

fn notice(changes: &[FileChange]) -> Option<String> {
    let uploads: Vec<_> = changes.iter().filter(|change| change.path.starts_with(UPLOADS)).collect();
    let mut text = String::from("<uploads>\n");
    for FileChange { path, kind, size, conversion } in uploads.iter().take(MAX_NAMED) {
        let path = quoted(path);
        let remark = match conversion {
            Some(Conversion::Twin(twin)) => format!(" Read it as Markdown in {}.", quoted(twin)),
            Some(Conversion::Failed(why)) => format!(" No text could be taken from it. {why}"),
            None => String::new(),
        };
        match kind {
            ChangeKind::Removed => writeln!(text, "The user removed {path}.").ok()?,
            _ => writeln!(text, "The user attached {path} ({size} bytes).{remark}").ok()?,
        }
    }
    if uploads.len() > MAX_NAMED {
        writeln!(text, "And {} more: list {UPLOADS} to see them.", uploads.len() - MAX_NAMED).ok()?;
    }
    (!uploads.is_empty()).then(|| text + "</uploads>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uploads_past_those_that_are_named_are_counted() {
        let upload = FileChange { path: format!("{UPLOADS}/a"), kind: ChangeKind::Added, size: 1, conversion: None };
        for count in [50, 51] {
            let text = notice(&vec![upload.clone(); count]).unwrap();
            assert_eq!((text.matches("The user attached").count(), text.contains("And 1 more")), (50, count == 51));
        }
    }
}
