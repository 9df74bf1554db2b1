//! Takes a run back: its entries, and what it did to the files.

use std::sync::Arc;

use brocket_agent::host::{Halt, Sandbox};
use brocket_agent::{Draft, State};
use brocket_protocol::id::SnapshotId;
use brocket_protocol::journal::{Entry, Event};
use brocket_protocol::run::CancelAction;

use super::journal::Writer;
use super::patience::{patiently, with_database};
use super::sandbox::Remote;
use crate::threads;

/// The store refuses to end a run that is to be rolled back, so the wish cannot be missed.
pub(super) async fn if_asked(writer: &Writer) -> Result<(), Halt> {
    let (app, lease) = (&writer.app, &writer.hold.lease);
    let run = with_database(|| app.store.run(lease.run)).await?;
    let Some(run) = run.filter(|run| run.epoch == lease.epoch && run.cancel == Some(CancelAction::Rollback)) else {
        return Ok(());
    };
    let Some(claim) = with_database(|| app.store.open_claim(&run)).await? else { return Ok(()) };
    let base = if run.head.is_some() { run.base } else { claim.head };
    let state = patiently(|| app.states.at_head(&run.thread, base)).await?;
    let written = match run.head {
        Some(head) => {
            with_database(|| app.store.path(&run.thread, head, base.map_or(0, |id| id.position()) + 1)).await?
        }
        None => Vec::new(),
    };
    let restored = match files_before(&written, &state) {
        Some(snapshot) => Remote(writer.clone()).restore(snapshot).await,
        None => Ok(()),
    };
    let mut draft = Draft::new(Arc::unwrap_or_clone(state), claim.last_position, None);
    match restored {
        Ok(()) => {}
        Err(Halt::Lost) => return Ok(()),
        // The next run does it.
        Err(_) => drop(draft.push(Event::Rewound)),
    }
    let then = threads::seed(draft).0;
    with_database(|| app.store.roll_back(lease, base, &then)).await
}

/// The files as the run found them, if it can have changed them.
fn files_before<'a>(written: &'a [Entry], base: &'a State) -> Option<Option<&'a SnapshotId>> {
    let events = || written.iter().map(|entry| &entry.event);
    let of_base = base.other_values().snapshot.as_ref();
    if events().any(|event| *event == Event::Rewound) {
        return Some(of_base);
    }
    // Uploads and background processes change files between runs, which the run's opening records.
    let found = events().take_while(|event| **event != Event::RunStarted).find_map(|event| match event {
        Event::Files { snapshot, .. } => Some(snapshot.as_ref()),
        _ => None,
    });
    events().any(|event| matches!(event, Event::ToolStarted { .. })).then(|| found.unwrap_or(of_base))
}
