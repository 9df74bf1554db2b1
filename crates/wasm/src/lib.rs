//! Runs WASI modules.
