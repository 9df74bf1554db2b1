//! The agent: what a journal means, which action follows from it, and the loop that performs that
//! action and appends its outcome.
//!
//! Start at `driver`; features are in `middleware`. It knows no SQL and serves no HTTP: storage and
//! the sandbox are behind the traits of [`host`].

mod action;
mod aside;
mod context;
mod draft;
mod driver;
pub mod host;
pub mod input;
mod mcp;
mod memory;
mod meter;
mod middleware;
mod opening;
mod past_request;
mod picture;
mod policy;
mod progress;
mod projection;
mod run;
mod skills;
mod state;
mod step;
mod team;
mod tools;

pub use action::{Action, next_action};
pub use context::compact_only;
pub use draft::Draft;
pub use driver::drive;
pub use middleware::suggest;
pub use opening::{Start, answers, opens_turn};
pub use past_request::PastRequest;
pub use progress::Progress;
pub use projection::project;
pub use run::{Options, Run};
pub use state::{Mark, State, StepKind};
pub use team::{TeamLimits, workflow_input};
