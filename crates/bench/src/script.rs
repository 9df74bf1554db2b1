//! What a run's message tells the scripted model to do, and what a listener must then see.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const MARK: &str = "@@script";

#[derive(Serialize, Deserialize)]
pub struct Script {
    /// The model counts a faulty step's tries by it.
    #[serde(default)]
    pub id: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub args: Value,
    /// So many tokens: `t0 `, `t1 ` and so on.
    #[serde(skip_serializing_if = "is_unset")]
    pub text_tokens: u32,
    #[serde(skip_serializing_if = "is_unset")]
    pub delay_ms: u32,
    /// After the first token, the reply stays open until the model is told to release it.
    #[serde(skip_serializing_if = "is_unset")]
    pub hold: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

/// What goes wrong in a step's first tries.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fault {
    pub times: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The connection ends after so many pieces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_after: Option<usize>,
}

fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Step {
    pub fn bash(command: &str) -> Self {
        Self { tool: Some("bash".into()), args: json!({"command": command}), ..Self::default() }
    }

    pub fn tokens(&self) -> impl Iterator<Item = String> {
        (0..self.text_tokens).map(|number| format!("t{number} "))
    }
}

/// A script, with what each of its commands prints.
pub struct Job {
    pub steps: Vec<Step>,
    pub outputs: Vec<String>,
}

impl Job {
    /// The shell must do a sum, so a server that echoes the arguments fails.
    pub fn new(commands: u32, text_tokens: u32, delay_ms: u32) -> Self {
        let tag = format!("{:08x}", fastrand::u32(..));
        let steps = (0..commands).map(|number| Step::bash(&format!("echo {tag}-$((1000+{number}))")));
        Self {
            steps: steps.chain([Step { text_tokens, delay_ms, ..Step::default() }]).collect(),
            outputs: (0..commands).map(|number| format!("{tag}-{}", 1000 + number)).collect(),
        }
    }

    /// The body of a request for a run.
    pub fn request(&self, assistant: &str) -> Value {
        let script = json!(Script { id: format!("{:012x}", fastrand::u64(..1 << 48)), steps: self.steps.clone() });
        let message = json!({"role": "user", "content": format!("{MARK} {script}")});
        // Other servers stop a run at 25 or 100 steps of their graph.
        json!({
            "assistant_id": assistant,
            "stream_mode": ["messages-tuple"],
            "input": {"messages": [message]},
            "config": {"recursion_limit": 1000},
        })
    }

    /// Every token once and in order, and every command's output.
    pub fn check(&self, text: &str, results: &[String]) -> anyhow::Result<()> {
        let wanted: String = self.steps.iter().flat_map(Step::tokens).collect();
        anyhow::ensure!(text == wanted, "wrong text: {text:.80}");
        let is_right = |(result, output): (&String, &String)| result.contains(output);
        let are_right = results.len() == self.outputs.len() && results.iter().zip(&self.outputs).all(is_right);
        anyhow::ensure!(are_right, "wrong tool results: {results:.200?} for {:?}", self.outputs);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_or_an_output_that_is_lost_doubled_or_only_echoed_fails_the_check() {
        let job = Job::new(2, 3, 0);
        let (right, echoed) = (job.outputs.clone(), job.steps[..2].iter().map(|step| step.args.to_string()));
        assert!(job.check("t0 t1 t2 ", &right).is_ok());
        for text in ["t0 t2 ", "t0 t1 t1 t2 ", "t1 t0 t2 "] {
            assert!(job.check(text, &right).is_err(), "{text}");
        }
        for results in [right[..1].to_vec(), [&right[..], &right[1..]].concat(), echoed.collect()] {
            assert!(job.check("t0 t1 t2 ", &results).is_err(), "{results:?}");
        }
    }
}
