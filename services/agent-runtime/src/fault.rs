//! Named places at which a debug build can be told to die, so that tests can crash a run at each.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// One follows each commit of a run. `tool-done` is between a job's end and the commit of its result.
pub const FAULT_POINTS: &[&str] = &["created", "claimed", "appended", "tool-done", "ended"];
/// Between the commit of a cron's firing and that of its run. No run passes it.
pub(crate) const FIRED: &str = "fired";

/// With `BROCKET_FAULT=name:n`, aborts the process the n-th time that it passes here.
pub(crate) fn point(name: &str) {
    static ARMED: LazyLock<Option<(String, AtomicU32)>> = LazyLock::new(|| {
        let setting = std::env::var("BROCKET_FAULT").ok()?;
        let (name, passing) = setting.split_once(':').unwrap_or((&setting, "1"));
        Some((name.to_owned(), AtomicU32::new(passing.parse().ok()?)))
    });
    debug_assert!(FAULT_POINTS.contains(&name) || name == FIRED);
    if cfg!(debug_assertions)
        && let Some((armed, left)) = &*ARMED
        && armed == name
        && left.fetch_sub(1, Ordering::Relaxed) == 1
    {
        tracing::error!(name, "dying at a fault point");
        std::process::abort();
    }
}
