//! Keeps the journal and the thread's files in step, so that any turn can be revisited with them.

use async_trait::async_trait;
use brocket_protocol::files::is_by_product;
use brocket_protocol::journal::Event;
use brocket_protocol::sandbox::{ChangeKind, FileChange, Snapshot, UPLOADS};

use super::{MIDDLEWARE, Middleware};
use crate::host::{DISK_FULL, Halt, SANDBOX_REFUSED};
use crate::{Run, State, StepKind};

/// A program that fills `outputs` must not fill every state too. `present_files` can add more.
const MAX_FOUND_ARTIFACTS: usize = 200;
const TROUBLE: &str = "snapshots";
const MENDED: &str = "<files>The files are being saved again.</files>";

pub(super) struct Files;

#[async_trait]
impl Middleware for Files {
    async fn before_run(&self, run: &mut Run) -> Result<(), Halt> {
        // A sub-agent works with the lead's files, and the lead records them.
        if run.depth() > 0 {
            return Ok(());
        }
        if run.state().is_rewound() {
            // The journal goes first: after a crash it must say that the files are in doubt.
            run.commit().await?;
            match run.options.sandbox.restore(run.state().rest.snapshot.as_ref()).await {
                // This run fails, and the next goes on with the files as they are.
                Err(Halt::Failed(error)) if error.error == SANDBOX_REFUSED => {
                    return record(run).await.and(Err(error.into()));
                }
                restored => restored?,
            }
        }
        record(run).await
    }

    async fn after_step(&self, run: &mut Run, kind: StepKind, _: Option<&Halt>) -> Result<(), Halt> {
        if kind == StepKind::Tools && run.depth() == 0 { record(run).await } else { Ok(()) }
    }

    fn recap(&self, state: &State, _: u32) -> Option<String> {
        trouble(state).map(str::to_owned)
    }
}

fn trouble(state: &State) -> Option<&str> {
    state.notes.get(TROUBLE).map(|note| &**note).filter(|note| *note != MENDED)
}

/// Only the first snapshot that fails ends its run. Later runs go on without, because it may take
/// one of them to remove the cause.
async fn record(run: &mut Run) -> Result<(), Halt> {
    let in_trouble = trouble(run.state()).is_some();
    match run.options.sandbox.snapshot(run.state().rest.snapshot.as_ref()).await {
        Ok(snapshot) => {
            if in_trouble {
                run.stage(Event::Note { topic: TROUBLE.into(), text: MENDED.into() });
            }
            stage_changes(run, snapshot);
            Ok(())
        }
        Err(Halt::Failed(error)) if [DISK_FULL, SANDBOX_REFUSED].contains(&&*error.error) => {
            if in_trouble {
                // The restore is done, and must not be repeated over what this run does.
                stage_changes(run, Snapshot { id: run.state().rest.snapshot.clone(), changes: Vec::new() });
                return Ok(());
            }
            let text = format!("<files>The files cannot be saved for the history. Tell the user. {error}</files>");
            run.stage(Event::Note { topic: TROUBLE.into(), text: text.into() });
            Err(error.into())
        }
        Err(halt) => Err(halt),
    }
}

fn stage_changes(run: &mut Run, Snapshot { id, mut changes }: Snapshot) {
    let known = &run.state().rest;
    if id == known.snapshot && !run.state().is_rewound() {
        return;
    }
    let frees = |change: &&FileChange| change.kind == ChangeKind::Removed && known.artifacts.contains(&change.path);
    let mut room = (MAX_FOUND_ARTIFACTS + changes.iter().filter(frees).count()).saturating_sub(known.artifacts.len());
    changes.retain(|change| match change.kind {
        _ if is_upload(change) => true,
        ChangeKind::Removed => known.artifacts.contains(&change.path),
        _ if room == 0 || known.artifacts.contains(&change.path) || is_by_product(&change.path) => false,
        _ => {
            room -= 1;
            true
        }
    });
    run.stage(Event::Files { snapshot: id, changes: changes.clone() });
    MIDDLEWARE.iter().for_each(|layer| layer.files_changed(run, &changes));
}

fn is_upload(change: &FileChange) -> bool {
    change.path.starts_with(UPLOADS)
}
