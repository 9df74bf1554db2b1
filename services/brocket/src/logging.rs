//! Logs go to standard error, as text or as one JSON object a line.

use std::io::{IsTerminal, stderr};

use anyhow::{Context, Result, bail};
use brocket_service::trace;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

use crate::config::variable;
use crate::telemetry::traces::Traces;

/// `BROCKET_LOG` takes the place of `default_filter`.
pub fn start(default_filter: &str) -> Result<()> {
    start_with(default_filter, None)
}

pub fn start_with(default_filter: &str, traces: Option<&Traces>) -> Result<()> {
    let filter = EnvFilter::try_new(variable("BROCKET_LOG").as_deref().unwrap_or(default_filter))
        .context("BROCKET_LOG must be a filter such as `debug` or `info,brocket_service=debug`")?
        .add_directive(format!("{}=off", trace::TARGET).parse()?)
        // It logs what MCP servers say, with their secrets unmasked.
        .add_directive("rmcp=off".parse()?);
    // Reporting a closed or full standard error on standard error would panic.
    let logs = tracing_subscriber::fmt::layer().log_internal_errors(false).with_writer(stderr);
    let logs = match variable("BROCKET_LOG_FORMAT").as_deref() {
        Some("json") => logs.json().flatten_event(true).with_current_span(false).boxed(),
        Some("text") | None => logs.with_ansi(stderr().is_terminal() && variable("NO_COLOR").is_none()).boxed(),
        Some(other) => bail!("BROCKET_LOG_FORMAT is `{other}`. It must be `text` or `json`."),
    };
    match traces {
        Some(traces) => tracing_subscriber::registry().with(traces.layer().and_then(logs.with_filter(filter))).init(),
        None => tracing_subscriber::registry().with(logs).with(filter).init(),
    }
    Ok(())
}
