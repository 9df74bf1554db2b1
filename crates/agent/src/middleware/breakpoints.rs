//! `interrupt_before` and `interrupt_after`.

use async_trait::async_trait;
use brocket_protocol::journal::Event;
use brocket_protocol::run::Nodes;
use brocket_protocol::thread::Node;

use super::Middleware;
use crate::host::Halt;
use crate::{Action, Run, StepKind};

pub(super) struct Breakpoints;

#[async_trait]
impl Middleware for Breakpoints {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        let (Some(next), Some(progress)) = (action.node(), &run.state().run) else { return Ok(()) };
        // A run without input is how a client passes the breakpoint that it stopped at.
        let passing = progress.steps == 0 && !progress.wrote_messages;
        let under_way = next == Node::Tools && !run.state().round.started.is_empty();
        let last = match progress.last_step {
            Some(StepKind::Model) => Some(Node::Model),
            Some(StepKind::Tools) => Some(Node::Tools),
            _ => None,
        };
        let set = |nodes: &Option<Nodes>, node| nodes.as_ref().zip(node).is_some_and(|(set, node)| set.contains(node));
        let options = &run.options;
        if !passing && !under_way && (set(&options.interrupt_before, Some(next)) || set(&options.interrupt_after, last))
        {
            run.stage(Event::Paused { interrupt: None });
        }
        Ok(())
    }
}
