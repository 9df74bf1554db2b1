//! A run that only compacts the context, because a person asked for that. It leaves the turn as it
//! stands, a pause included.

use super::{Frame, Occasion, compact};
use crate::host::{Halt, Outcome};
use crate::{Run, middleware};

/// Unless it is forced, it acts only when a compaction is due. An error means that the end could not be recorded.
pub async fn compact_only(run: &mut Run, force: bool) -> Result<(), Halt> {
    let outcome = Outcome::of(work(run, force).await)?;
    loop {
        run.read_inbox().await?;
        run.close_step();
        if run.end(&outcome).await? {
            return Ok(());
        }
    }
}

async fn work(run: &mut Run, force: bool) -> Result<(), Halt> {
    let settings = run.settings()?.clone();
    let frame = Frame::of(run.state(), &settings.model, &*middleware::briefing(run)?);
    let is_due = frame.tokens(frame.count(run.state())) > frame.limit();
    if frame.leaves_room_in(frame.window) && (force || is_due) {
        compact(run, &settings.model, Occasion::Asked).await?;
    }
    Ok(())
}
