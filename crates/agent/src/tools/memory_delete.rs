use brocket_protocol::recall::FactChange;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::host::Halt;
use crate::{Run, memory};

#[derive(Deserialize)]
pub(super) struct MemoryDelete {
    fact_id: String,
}

impl Tool for MemoryDelete {
    const NAME: &str = "memory_delete";
    const DESCRIPTION: &str = "Deletes a saved fact that the user wants forgotten.";
    const REQUIRED: &[&str] = &["fact_id"];
    const REACH: Reach = Reach::Writes;
    const EXPLAINED: bool = false;

    fn properties() -> Value {
        json!({"fact_id": {"type": "string"}})
    }

    fn is_offered(run: &Run) -> bool {
        memory::offers_tools(run)
    }

    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        memory::change(run, FactChange::Delete { fact_id: self.fact_id }, "Deleted").await
    }
}
