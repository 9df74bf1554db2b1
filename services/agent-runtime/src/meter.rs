//! The metrics of runs and their queue. Those of models and tools are the agent's.

use std::time::Duration;

use brocket_protocol::memory::passage::MemoryTier;
use brocket_protocol::run::RunStatus;
use metrics::{Counter, counter, gauge, histogram};

use crate::{App, assistants};

const ENDS: [RunStatus; 3] = [RunStatus::Success, RunStatus::Error, RunStatus::Interrupted];
const PATIENCE: Duration = Duration::from_secs(2);

fn runs(status: RunStatus, agent: &str) -> Counter {
    let status = format!("{status:?}").to_lowercase();
    counter!("brocket_runs_total", "status" => status, "agent" => agent.to_owned())
}

/// A series that starts at 1 hides its first run from `increase()`.
pub(crate) fn start() {
    for assistant in assistants::all_built_in() {
        ENDS.into_iter().for_each(|status| runs(status, &assistant.graph_id).increment(0));
    }
    for tier in MemoryTier::ALL {
        counter!("brocket_recalled_tokens_total", "tier" => tier.name()).increment(0);
    }
}

/// `assistant` is as the client named it, so only what it stands for becomes a label.
pub(crate) fn run_ended(status: RunStatus, assistant: &str, took: Duration) {
    runs(status, assistants::built_in(assistant).as_ref().map_or("unknown", |found| &found.graph_id)).increment(1);
    histogram!("brocket_run_duration_seconds").record(took);
}

pub(crate) async fn measure(app: &App) {
    gauge!("brocket_runs_active").set(app.worker.held() as f64);
    let waiting = tokio::time::timeout(PATIENCE, app.store.count_due_runs()).await.ok().and_then(Result::ok);
    gauge!("brocket_run_queue_depth").set(waiting.map_or(f64::NAN, f64::from));
}
