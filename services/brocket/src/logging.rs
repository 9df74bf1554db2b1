//! Logs go to standard error, as text or as one JSON object a line.

use std::io::{IsTerminal, stderr};

use anyhow::{Context, Result, bail};
use tracing_subscriber::EnvFilter;

use crate::config::variable;

/// `BROCKET_LOG` takes the place of `default_filter`.
pub fn start(default_filter: &str) -> Result<()> {
    let filter = EnvFilter::try_new(variable("BROCKET_LOG").as_deref().unwrap_or(default_filter))
        .context("BROCKET_LOG must be a filter such as `debug` or `info,brocket_service=debug`")?;
    // Reporting a closed or full standard error on standard error would panic.
    let logs = tracing_subscriber::fmt().log_internal_errors(false).with_env_filter(filter).with_writer(stderr);
    match variable("BROCKET_LOG_FORMAT").as_deref() {
        Some("json") => logs.json().flatten_event(true).with_current_span(false).init(),
        Some("text") | None => logs.with_ansi(stderr().is_terminal() && variable("NO_COLOR").is_none()).init(),
        Some(other) => bail!("BROCKET_LOG_FORMAT is `{other}`. It must be `text` or `json`."),
    }
    Ok(())
}
