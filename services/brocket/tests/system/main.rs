//! The real binary, over real HTTP, with real databases and sandboxes. Only the model is scripted.

#![cfg(test)]

mod approvals;
mod backups;
mod bad_input;
mod budgets;
mod chaos;
mod cli_run;
mod cli_serve;
mod cli_workflow;
mod client;
mod compact_on_request;
mod context;
mod crashes;
mod documents;
mod errand;
mod fault_points;
mod gateway_access;
mod gateway_files;
mod graphs;
mod held;
mod job;
mod langgraph;
mod layers;
mod listeners;
mod local_model;
mod mcp;
mod mcp_processes;
mod mcp_reference;
mod member;
mod metrics;
mod middleware;
mod model_faults;
mod model_setup;
mod network;
mod outages;
mod programs;
mod providers;
mod real_work;
mod replicas;
mod revisits;
mod security_page;
mod shared_state;
mod skills;
mod skills_api;
mod stored;
mod subagents;
mod traces;
mod web;
mod window;
mod workflows;

use brocket_testkit::Setup;

fn setup() -> Setup {
    Setup::new(env!("CARGO_BIN_EXE_brocket"))
}

/// All in one on SQLite, and three services on Postgres.
fn both_shapes() -> [Setup; 2] {
    [setup(), setup().services(1)]
}
