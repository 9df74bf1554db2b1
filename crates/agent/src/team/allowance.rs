//! Shares what is left of a turn's budget among its sub-agents.
//!
//! A child that has used its share stops, and its use is counted. It gets another share unless the
//! whole is spent, so a person is asked only about the whole.

use brocket_protocol::mode::{Budget, Limit};

use crate::Run;
use crate::middleware::budget;

/// For a child that starts beside `running`, as one of `starting`. `None` while they may use all that is left.
pub(super) fn share(run: &Run, running: &[Budget], starting: usize) -> Option<Budget> {
    if budget::is_spent(run) {
        return None;
    }
    let left = budget::left(run);
    let part = |kind: fn(&Budget) -> Option<Limit>| {
        let Some(left) = kind(&left) else { return Some(None) };
        let free = left.get() - running.iter().filter_map(kind).map(Limit::get).sum::<f64>();
        Limit::try_from(free / starting as f64).ok().map(Some)
    };
    let (tokens, cost, steps) = (part(|it| it.tokens)?, part(|it| it.cost)?, part(|it| it.steps)?);
    // Time passes for all of them at once.
    Some(Budget { tokens, cost, steps, seconds: left.seconds })
}
