use brocket_protocol::recall::FactChange;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::host::Halt;
use crate::{Run, memory};

#[derive(Deserialize)]
pub(super) struct MemoryAdd {
    content: String,
    category: Option<String>,
}

impl Tool for MemoryAdd {
    const NAME: &str = "memory_add";
    const DESCRIPTION: &str = "Saves a fact that the user asks you to remember, in their words. Never a secret.";
    const REQUIRED: &[&str] = &["content"];
    const REACH: Reach = Reach::Writes;
    const EXPLAINED: bool = false;

    fn properties() -> Value {
        json!({"content": {"type": "string"}, "category": {"type": "string"}})
    }

    fn is_offered(run: &Run) -> bool {
        memory::offers_tools(run)
    }

    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        memory::change(run, FactChange::Add { content: self.content, category: self.category }, "Saved as").await
    }
}
