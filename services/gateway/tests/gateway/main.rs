//! The gateway by itself, over real HTTP and on both databases. Its routes for a thread's files
//! need the other two services, and are tested with the whole binary.

#![cfg(test)]

mod access;
mod mcp;
mod models;
mod search;
mod served;
mod tool_policy;
mod workflows;
