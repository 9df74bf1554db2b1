//! The two kinds of step.

mod model;
mod tools;

pub(crate) use model::{ModelFailure, ask_model, call_model, request, withdraw_reply};
pub(crate) use tools::{answer, run_tools};
