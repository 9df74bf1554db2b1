//! The store, on both databases.

#![cfg(test)]

mod passages;
mod runtime;
