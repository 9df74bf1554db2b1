//! Workflows: their format, and which work follows from what has ended.
//!
//! It does no I/O and has no clock, and it does not know what an agent is. A scheduler performs the work.

mod definition;
mod expression;
mod fault;
mod inputs;
mod limits;
mod plan;
mod scope;
mod step;
mod template;
mod text;
mod workflow;

pub use definition::{Input, InputKind, json_schema};
pub use fault::{Fault, Faults};
pub use inputs::Bound;
pub use limits::MAX_TEXT_BYTES;
pub use plan::{Ended, Plan, StepState, Work};
pub use step::Step;
pub use workflow::{Task, Workflow};
