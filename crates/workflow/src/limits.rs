//! The bounds of a workflow, and of the values that pass through it.

use serde_json::Value;

pub const MAX_TEXT_BYTES: usize = 256 << 10;
pub const MAX_DEPTH: usize = 48;
pub const MAX_STEPS: usize = 200;
pub const MAX_INPUTS: usize = 50;
pub const MAX_ID_CHARS: usize = 128;
pub const DEFAULT_ITEMS: u32 = 100;
pub const MAX_ITEMS: u32 = 1000;
pub const DEFAULT_PARALLEL: u32 = 16;
pub const MAX_PARALLEL: u32 = 64;
pub const MAX_ROUNDS: u32 = 100;
pub const MAX_ATTEMPTS: u32 = 10;
pub const MAX_DELAY_SECONDS: f64 = 3600.0;
pub const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;
/// Calls of agents in one run, if every list were full and every attempt failed.
pub const MAX_CALLS: u64 = 10_000;
/// Calls that could be due together. With `MAX_VALUE_BYTES`, it bounds the size of a plan.
pub const MAX_DUE: u64 = 512;
/// Of one call's input once its references are filled in, and of a run's inputs together.
pub const MAX_VALUE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Excess {
    Size,
    Depth,
}

impl Excess {
    pub fn describe(self, max_bytes: usize) -> String {
        match self {
            Self::Size => format!("is larger than {} KiB; pass large data as a file", max_bytes >> 10),
            Self::Depth => format!("is nested more than {MAX_DEPTH} deep"),
        }
    }
}

/// The bytes that may still be used.
pub(crate) struct Allowance(pub usize);

impl Allowance {
    pub fn take(&mut self, bytes: usize) -> Result<(), Excess> {
        self.0 = self.0.checked_sub(bytes).ok_or(Excess::Size)?;
        Ok(())
    }

    /// Takes about the length of the value's JSON. It stops at the first excess, however large the value is.
    pub fn weigh(&mut self, value: &Value, depth: usize) -> Result<(), Excess> {
        if depth > MAX_DEPTH {
            return Err(Excess::Depth);
        }
        self.take(value.as_str().map_or(0, str::len) + 2)?;
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.weigh(item, depth + 1)),
            Value::Object(fields) => fields.iter().try_for_each(|(key, field)| {
                self.take(key.len())?;
                self.weigh(field, depth + 1)
            }),
            _ => Ok(()),
        }
    }
}
