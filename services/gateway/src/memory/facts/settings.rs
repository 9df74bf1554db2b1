//! The `memory:` section of config.yaml, under DeerFlow's names.

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default)]
pub struct MemorySettings {
    /// Off, runs neither add to memory nor draw on it. The API still works.
    pub enabled: bool,
    pub injection_enabled: bool,
    pub max_injection_tokens: u32,
    /// Off, no model reads messages for facts.
    pub extraction_enabled: bool,
    /// How long a message waits to be read for facts, together with those that follow it.
    pub debounce_seconds: u32,
    pub model_name: Option<String>,
    pub max_facts: usize,
    pub fact_confidence_threshold: f64,
}

impl Default for MemorySettings {
    fn default() -> Self {
        Self {
            enabled: true,
            injection_enabled: true,
            max_injection_tokens: 2000,
            extraction_enabled: true,
            debounce_seconds: 10,
            model_name: None,
            max_facts: 5000,
            fact_confidence_threshold: 0.7,
        }
    }
}

impl MemorySettings {
    pub fn check(&self) -> Result<(), String> {
        if !(0.0..=1.0).contains(&self.fact_confidence_threshold) {
            return Err("memory.fact_confidence_threshold must be from 0 to 1.".into());
        }
        if !(1..=20_000).contains(&self.max_facts) {
            return Err("memory.max_facts must be from 1 to 20000.".into());
        }
        Ok(())
    }

    pub(super) fn learns(&self) -> bool {
        self.enabled && self.extraction_enabled
    }
}
