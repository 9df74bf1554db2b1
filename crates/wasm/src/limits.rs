//! What an instance may use.

use wasmtime::{ResourceLimiter, Result};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Overrun {
    #[error("it has used its CPU time")]
    Cpu,
    #[error("it has used its memory")]
    Memory,
}

/// All memories and tables together. Neither can shrink, so this is also their peak.
pub(crate) struct Memory {
    used: usize,
    most: usize,
}

impl Memory {
    pub fn new(most: usize) -> Self {
        Self { used: 0, most }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// It traps, because a module that is only refused aborts, and that would look like any crash.
    fn grow(&mut self, bytes: usize) -> Result<bool> {
        self.used = self.used.checked_add(bytes).filter(|used| *used <= self.most).ok_or(Overrun::Memory)?;
        Ok(true)
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }
}
