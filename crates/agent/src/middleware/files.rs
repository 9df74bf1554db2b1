//! Keeps the journal and the thread's files in step, so that any turn can be revisited with them.

use std::fmt::Write;

use async_trait::async_trait;
use brocket_protocol::journal::Event;
use brocket_protocol::sandbox::{ChangeKind, FileChange, Snapshot, UPLOADS};

use super::Middleware;
use crate::host::Halt;
use crate::{Run, StepKind};

/// A program that fills `outputs` must not fill every state too. `present_files` can add more.
const MAX_FOUND_ARTIFACTS: usize = 200;
const MAX_NAMED_UPLOADS: usize = 50;

pub(super) struct Files;

#[async_trait]
impl Middleware for Files {
    async fn before_run(&self, run: &mut Run) -> Result<(), Halt> {
        if run.state().is_rewound() {
            // The journal goes first: after a crash it must say that the files are in doubt.
            run.commit().await?;
            run.options.sandbox.restore(run.state().rest.snapshot.as_ref()).await?;
        }
        record(run).await
    }

    async fn after_step(&self, run: &mut Run, kind: StepKind) -> Result<(), Halt> {
        if kind == StepKind::Tools { record(run).await } else { Ok(()) }
    }
}

async fn record(run: &mut Run) -> Result<(), Halt> {
    let known = &run.state().rest;
    let Snapshot { id, mut changes } = run.options.sandbox.snapshot(known.snapshot.as_ref()).await?;
    if id == known.snapshot && !run.state().is_rewound() {
        return Ok(());
    }
    let mut room = MAX_FOUND_ARTIFACTS.saturating_sub(known.artifacts.len());
    changes.retain(|change| match change.kind {
        _ if is_upload(change) => true,
        ChangeKind::Removed => known.artifacts.contains(&change.path),
        _ if room == 0 || known.artifacts.contains(&change.path) || is_by_product(&change.path) => false,
        _ => {
            room -= 1;
            true
        }
    });
    let notice = upload_notice(&changes);
    run.stage(Event::Files { snapshot: id, changes });
    if let Some(text) = notice {
        run.stage(Event::Note { topic: "uploads".into(), text: text.into() });
    }
    Ok(())
}

fn is_upload(change: &FileChange) -> bool {
    change.path.starts_with(UPLOADS)
}

fn is_by_product(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.') || matches!(name, "__pycache__" | "node_modules"))
}

fn upload_notice(changes: &[FileChange]) -> Option<String> {
    let uploads: Vec<_> = changes.iter().filter(|change| is_upload(change)).collect();
    let mut text = String::from("<uploads>\n");
    for FileChange { path, kind, size } in uploads.iter().take(MAX_NAMED_UPLOADS) {
        let path = serde_json::Value::from(path.as_str());
        match kind {
            ChangeKind::Removed => writeln!(text, "The user removed {path}.").ok()?,
            _ => writeln!(text, "The user attached {path} ({size} bytes).").ok()?,
        }
    }
    if uploads.len() > MAX_NAMED_UPLOADS {
        writeln!(text, "And {} more: list {UPLOADS} to see them.", uploads.len() - MAX_NAMED_UPLOADS).ok()?;
    }
    (!uploads.is_empty()).then(|| text + "</uploads>")
}
