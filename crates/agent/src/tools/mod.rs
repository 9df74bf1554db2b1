//! The tools that the model is offered, one to a file.

mod activate_skill;
mod ask_clarification;
mod bash;
mod find_skills;
mod glob;
mod grep;
mod ls;
mod memory_add;
mod memory_delete;
mod memory_search;
mod memory_update;
mod present_files;
mod read_file;
mod search_history;
mod str_replace;
mod tool_search;
mod view_image;
mod web_fetch;
mod web_search;
mod write_file;
mod write_todos;

use std::sync::{Arc, LazyLock};

use brocket_llm::ToolSpec;
use brocket_protocol::id::EntryId;
use brocket_protocol::journal::Event;
use brocket_protocol::message::ToolCall;
use brocket_protocol::run::CustomEvent;
use brocket_protocol::sandbox::Operation;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::host::{Halt, Job, JobNews};
use crate::middleware::briefing;
use crate::{Progress, Run};

static TOOLS: &[&dyn AnyTool] = &[
    &Of::<bash::Bash>::TOOL,
    &Of::<ls::Ls>::TOOL,
    &Of::<glob::Glob>::TOOL,
    &Of::<grep::Grep>::TOOL,
    &Of::<read_file::ReadFile>::TOOL,
    &Of::<write_file::WriteFile>::TOOL,
    &Of::<str_replace::StrReplace>::TOOL,
    &Of::<web_search::WebSearch>::TOOL,
    &Of::<web_fetch::WebFetch>::TOOL,
    &Of::<present_files::PresentFiles>::TOOL,
    &Of::<ask_clarification::AskClarification>::TOOL,
    &Of::<search_history::SearchHistory>::TOOL,
    &Of::<memory_search::MemorySearch>::TOOL,
    &Of::<memory_add::MemoryAdd>::TOOL,
    &Of::<memory_update::MemoryUpdate>::TOOL,
    &Of::<memory_delete::MemoryDelete>::TOOL,
    &Of::<view_image::ViewImage>::TOOL,
    &Of::<write_todos::WriteTodos>::TOOL,
    &Of::<activate_skill::ActivateSkill>::TOOL,
    &Of::<find_skills::FindSkills>::TOOL,
    &Of::<tool_search::ToolSearch>::TOOL,
];

static SPECS: LazyLock<Vec<Arc<ToolSpec>>> = LazyLock::new(|| TOOLS.iter().map(|tool| tool.spec().into()).collect());

pub(crate) const ASK_CLARIFICATION: &str = ask_clarification::AskClarification::NAME;
pub(crate) const WRITE_TODOS: &str = write_todos::WriteTodos::NAME;

/// What a tool can touch. Only one that writes has to run alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Conversation,
    Reads,
    Writes,
}

/// A tool is the type of its arguments.
trait Tool: DeserializeOwned + Send + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    const REQUIRED: &[&str];
    const REACH: Reach;
    /// It takes a `description`, because its other arguments tell a person too little.
    const EXPLAINED: bool = !matches!(Self::REACH, Reach::Conversation);

    /// The JSON Schema of each argument.
    fn properties() -> Value;

    fn is_offered(_: &Run) -> bool {
        true
    }

    fn run(self, run: &Run, call: &Call) -> impl Future<Output = Result<Answer, Halt>> + Send;
}

/// A call that the journal has as started.
pub(crate) struct Call {
    pub call: ToolCall,
    /// It runs once under this key.
    pub key: EntryId,
    /// An earlier worker may have started it.
    pub repeat: bool,
}

pub(crate) struct Answer {
    pub ok: bool,
    pub text: String,
    /// For clients, and not for the model.
    pub artifact: Option<Value>,
    /// Journalled with the result.
    pub events: Vec<Event>,
}

impl Answer {
    pub(crate) fn success(text: impl Into<String>) -> Self {
        Self { ok: true, text: text.into(), artifact: None, events: Vec::new() }
    }

    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self { ok: false, ..Self::success(text) }
    }
}

impl Call {
    async fn in_sandbox(&self, run: &Run, operation: Operation) -> Result<Answer, Halt> {
        let on_news = |news| {
            let tool_call_id = self.call.id.clone();
            run.options.journal.announce(Progress::Custom(match news {
                JobNews::Waiting { ahead } => CustomEvent::SandboxWaiting { tool_call_id, ahead },
                JobNews::Output { offset, text } => CustomEvent::ToolOutput { tool_call_id, offset, text },
            }));
        };
        let job = Job { key: self.key, repeat: self.repeat, operation, egress: &run.state().egress, on_news: &on_news };
        let outcome = run.options.sandbox.run(job).await?;
        Ok(Answer { ok: outcome.ok, ..Answer::success(outcome.text) })
    }
}

pub(crate) fn offered(run: &Run) -> Vec<Arc<ToolSpec>> {
    TOOLS.iter().zip(&*SPECS).filter(|(tool, _)| tool.is_offered(run)).map(|(_, spec)| spec.clone()).collect()
}

pub(crate) fn schema(call: &ToolCall) -> Option<&'static Value> {
    SPECS.iter().find(|spec| spec.name == call.name).map(|spec| &spec.parameters)
}

pub(crate) fn reach(call: &ToolCall) -> Option<Reach> {
    find(&call.name).map(|tool| tool.reach())
}

/// For metrics, whose labels must not be the model's to invent.
pub(crate) fn label(name: &str) -> &'static str {
    let other = if name.starts_with(brocket_protocol::mcp::ALIAS_PREFIX) { "mcp" } else { "unknown" };
    find(name).map(|tool| tool.name()).or_else(|| crate::team::specs::kind_of(name)).unwrap_or(other)
}

pub(crate) async fn call(run: &Run, call: Call) -> Result<Answer, Halt> {
    match find(&call.call.name) {
        Some(tool) => tool.call(run, call).await,
        None => {
            let briefing = briefing(run)?;
            let names: Vec<_> = briefing.tools.iter().map(|spec| &*spec.name).collect();
            Ok(Answer::error(format!("There is no tool of that name. The tools are: {}.", names.join(", "))))
        }
    }
}

fn find(name: &str) -> Option<&'static dyn AnyTool> {
    TOOLS.iter().copied().find(|tool| tool.name() == name)
}

/// A [`Tool`] with its type erased, so that all fit in one list.
trait AnyTool: Sync {
    fn name(&self) -> &'static str;
    fn reach(&self) -> Reach;
    fn is_offered(&self, run: &Run) -> bool;
    fn spec(&self) -> ToolSpec;
    fn call<'a>(&self, run: &'a Run, call: Call) -> BoxFuture<'a, Result<Answer, Halt>>;
}

struct Of<T>(std::marker::PhantomData<fn() -> T>);

impl<T> Of<T> {
    const TOOL: Self = Self(std::marker::PhantomData);
}

impl<T: Tool> AnyTool for Of<T> {
    fn name(&self) -> &'static str {
        T::NAME
    }

    fn reach(&self) -> Reach {
        T::REACH
    }

    fn is_offered(&self, run: &Run) -> bool {
        T::is_offered(run)
    }

    fn spec(&self) -> ToolSpec {
        let mut properties = T::properties();
        if T::EXPLAINED {
            properties["description"] = json!({"type": "string", "description": "A few words on why, for the user."});
        }
        let parameters = json!({"type": "object", "properties": properties, "required": T::REQUIRED});
        ToolSpec { name: T::NAME.into(), description: T::DESCRIPTION.into(), parameters }
    }

    fn call<'a>(&self, run: &'a Run, mut call: Call) -> BoxFuture<'a, Result<Answer, Halt>> {
        let args = serde_path_to_error::deserialize::<_, T>(Value::Object(std::mem::take(&mut call.call.args)));
        Box::pin(async move {
            match args {
                Ok(args) => args.run(run, &call).await,
                Err(cause) => {
                    let cause: String = cause.to_string().chars().take(300).collect();
                    Ok(Answer::error(format!("The arguments do not fit {} ({cause}). Call it again.", T::NAME)))
                }
            }
        })
    }
}
