//! The Chat Completions client, over real HTTP, against a scripted server.

#![cfg(test)]

mod history;
mod properties;
mod provider;
mod refusals;
mod streams;
