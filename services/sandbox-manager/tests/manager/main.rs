//! The manager over real HTTP, with real sandboxes: under bubblewrap, or in containers when
//! `BROCKET_TEST_SANDBOX` is `docker`. `make test-docker` leaves out the modules that are about bubblewrap.
#![cfg(test)]

mod address_rules;
mod bubblewrap;
mod collection;
mod commands;
mod confinement;
mod docker;
mod documents;
mod egress;
mod engine;
mod files;
mod folders;
mod hosts;
mod once;
mod outside;
mod packages;
mod programs;
mod python;
mod queue;
mod quota;
mod rig;
mod skills;
mod snapshots;
mod terminals;
