//! The types that cross a boundary: between a client and Brocket, between two services, and between
//! this version and the journals it leaves behind. The OpenAPI document is generated from them.
//!
//! This crate does no I/O and knows no other crate of the project.

pub mod account;
pub mod activity;
pub mod agent;
pub mod assistant;
pub mod batch;
pub mod conversation;
pub mod conversation_search;
pub mod cron;
pub mod egress;
pub mod error;
pub mod feedback;
pub mod files;
pub mod gateway;
pub mod id;
pub mod item;
pub mod journal;
pub mod knowledge;
pub mod ledger;
pub mod limits;
pub mod local_model;
pub mod mcp;
pub mod memory;
pub mod message;
pub mod mode;
pub mod model;
pub mod policy;
pub mod program;
pub mod recall;
pub mod run;
pub mod sandbox;
pub mod setup;
pub mod shared_state;
pub mod sharing;
pub mod skill;
pub mod task;
pub mod terminal;
pub mod thread;
pub mod time;
pub mod usage;
pub mod values;
pub mod web;
pub mod workflow;

/// A JSON object whose content is opaque to Brocket.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// How many lists and objects lie inside each other.
pub fn depth(value: &serde_json::Value) -> usize {
    match value {
        serde_json::Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        serde_json::Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}
