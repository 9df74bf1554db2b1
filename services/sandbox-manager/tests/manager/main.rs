//! The manager over real HTTP, with real bubblewrap sandboxes.
#![cfg(test)]

mod collection;
mod commands;
mod confinement;
mod files;
mod hosts;
mod once;
mod python;
mod rig;
mod snapshots;
