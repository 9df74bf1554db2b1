use brocket_protocol::journal::Event;
use brocket_protocol::values::{Todo, TodoStatus};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::host::Halt;
use crate::{Run, input};

#[derive(Deserialize)]
pub(super) struct WriteTodos {
    todos: Vec<Todo>,
}

impl Tool for WriteTodos {
    const NAME: &str = "write_todos";
    const DESCRIPTION: &str = "Replaces your plan. Send the whole list each time.";
    const REQUIRED: &[&str] = &["todos"];
    const REACH: Reach = Reach::Conversation;

    fn properties() -> Value {
        let status = json!({"type": "string", "enum": ["pending", "in_progress", "completed"]});
        let properties = json!({"content": {"type": "string"}, "status": status});
        json!({"todos": {"type": "array", "items": {"type": "object", "properties": properties, "required": ["content"]}}})
    }

    fn is_offered(run: &Run) -> bool {
        run.state().mode.is_plan_mode == Some(true) || run.state().skills.brings(Self::NAME)
    }

    async fn run(self, _: &Run, _: &Call) -> Result<Answer, Halt> {
        if let Err(cause) = input::check_todos(&self.todos) {
            return Ok(Answer::error(cause));
        }
        let done = self.todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        let text = format!("The plan is saved: {done} of {} completed.", self.todos.len());
        Ok(Answer { events: vec![Event::Planned(self.todos.into())], ..Answer::success(text) })
    }
}
