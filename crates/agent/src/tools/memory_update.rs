use brocket_protocol::recall::FactChange;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::host::Halt;
use crate::{Run, memory};

#[derive(Deserialize)]
pub(super) struct MemoryUpdate {
    fact_id: String,
    content: String,
}

impl Tool for MemoryUpdate {
    const NAME: &str = "memory_update";
    const DESCRIPTION: &str = "Rewrites a saved fact that the user corrects.";
    const REQUIRED: &[&str] = &["fact_id", "content"];
    const REACH: Reach = Reach::Writes;
    const EXPLAINED: bool = false;

    fn properties() -> Value {
        json!({"fact_id": {"type": "string"}, "content": {"type": "string"}})
    }

    fn is_offered(run: &Run) -> bool {
        memory::offers_tools(run)
    }

    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        memory::change(run, FactChange::Update { fact_id: self.fact_id, content: self.content }, "Updated").await
    }
}
