//! Connections to MCP servers: reading their settings, keeping them connected, and calling their tools.
//!
//! Start at `hub`. It stores nothing, serves no HTTP, and knows neither users nor models.

mod alias;
pub mod config;
mod connection;
mod hub;
mod results;
mod server;
mod tools;
mod transport;

pub use alias::prefix;
pub use hub::{Hub, Wanted};
