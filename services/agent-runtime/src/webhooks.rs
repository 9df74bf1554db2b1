//! Posts each ended run to the URL that it named: at least once, unless five tries fail.

use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::time::Timestamp;
use brocket_store::runtime::RunRow;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::error::Result;
use crate::{App, query, runs, views};

/// The wait before the second try, and the time that any try has.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_secs(2);
const MOST_AT_ONCE: usize = 32;

pub(crate) async fn deliver_for_ever(app: Arc<App>) {
    let slots = Arc::new(Semaphore::new(MOST_AT_ONCE));
    loop {
        for run in app.store.claim_webhooks(PATIENCE, slots.available_permits() as u32).await.unwrap_or_default() {
            let (app, slot) = (app.clone(), slots.clone().acquire_owned().await);
            tokio::spawn(async move {
                if let Err(error) = deliver(&app, &run).await {
                    tracing::warn!(run_id = %run.id, %error, "cannot prepare a webhook");
                }
                drop(slot);
                app.hub.local.webhooks.notify_one();
            });
        }
        tokio::time::timeout(POLL, app.hub.local.webhooks.notified()).await.ok();
    }
}

async fn deliver(app: &App, run: &RunRow) -> Result<()> {
    let Some((run, request)) = app.store.run_with_request(run.owner, run.id).await? else { return Ok(()) };
    let (id, url, state) = (run.id, request.webhook.clone().unwrap_or_default(), runs::final_state(app, &run).await?);
    let mut payload = json!(views::run(run, request));
    payload["values"] = json!(views::outcome(&state));
    payload["webhook_sent_at"] = json!(Timestamp::now());
    match tokio::time::timeout(PATIENCE, app.outbound.post_json(&url, query::to_bytes(&payload))).await {
        Ok(Ok(())) => app.store.settle_webhook(id).await?,
        Ok(Err(error)) => tracing::warn!(run_id = %id, %error, "a webhook failed"),
        Err(_) => tracing::warn!(run_id = %id, "a webhook got no answer"),
    }
    Ok(())
}
