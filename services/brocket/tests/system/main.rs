//! The real binary, over real HTTP, with real databases and sandboxes. Only the model is scripted.

#![cfg(test)]

mod accounts;
mod approvals;
mod backups;
mod bad_input;
mod bounds;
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
mod limits;
mod listeners;
mod local_model;
mod managers;
mod mcp;
mod mcp_processes;
mod mcp_reference;
mod meaning;
mod memory;
mod metrics;
mod middleware;
mod model_faults;
mod model_setup;
mod network;
mod outages;
mod overload;
mod own_data;
mod programs;
mod providers;
mod real_work;
mod recall;
mod replicas;
mod revisits;
mod route_walk;
mod schedules;
mod security_page;
mod shared_state;
mod shipped;
mod skills;
mod skills_api;
mod stored;
mod subagents;
mod thread_keeping;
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
