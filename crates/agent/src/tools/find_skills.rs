use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::Run;
use crate::host::Halt;
use crate::skills::{FIND, listing};

#[derive(Deserialize)]
pub(super) struct FindSkills {
    query: String,
}

impl Tool for FindSkills {
    const NAME: &str = FIND;
    const DESCRIPTION: &str = "Searches the names and descriptions of all skills.";
    const REQUIRED: &[&str] = &["query"];
    const REACH: Reach = Reach::Conversation;

    fn properties() -> Value {
        json!({"query": {"type": "string", "description": "A few keywords."}})
    }

    fn is_offered(run: &Run) -> bool {
        listing::is_searched(run)
    }

    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        Ok(Answer::success(listing::found(run, &self.query)))
    }
}
