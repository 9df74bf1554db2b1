//! Removes what has expired. Every replica does it, and none minds if another was first.

use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::{App, shared_state, threads};

const THREADS_A_READ: u32 = 100;
/// Far more than the replicas' clocks may differ by.
const CALLS_SUMMED_AFTER: Duration = Duration::from_mins(5);

pub(crate) async fn sweep_for_ever(app: Arc<App>) {
    let pause = app.settings.event_retention().clamp(Duration::from_secs(1), Duration::from_secs(15));
    loop {
        tokio::time::sleep(pause).await;
        if let Err(error) = sweep(&app).await {
            tracing::warn!(%error, "cannot remove what has expired");
        }
    }
}

async fn sweep(app: &Arc<App>) -> Result<()> {
    crate::runs::stop_orphans(app, None).await?;
    app.store.expire_events(app.settings.event_retention()).await?;
    app.store.expire_items().await?;
    app.store.sum_calls(CALLS_SUMMED_AFTER).await?;
    shared_state::sweep(app).await?;
    loop {
        let expired = app.store.expired_threads(THREADS_A_READ).await?;
        let mut failure = None;
        for thread in &expired {
            match threads::delete(app, thread).await {
                Ok(()) | Err(Error::NoThread(_)) => {}
                Err(error) => failure = Some(error),
            }
        }
        if failure.is_some() || expired.len() < THREADS_A_READ as usize {
            return failure.map_or(Ok(()), Err);
        }
    }
}
