//! The format and the planner, driven as a scheduler would drive them.

#![cfg(test)]

mod faults;
mod inputs;
mod planning;
mod properties;
mod rehearsal;
