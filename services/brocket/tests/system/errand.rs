//! One run with a known right outcome, and the audit of what became of it. The tests of crashes
//! and outages all send this.

use std::collections::HashSet;
use std::time::Duration;

use brocket_testkit::{Api, Event, Screen, Stack, Step, ask};
use serde_json::{Value, json};

const COMMANDS: [&str; 3] = ["a", "b", "c"];
const WORDS: usize = 12;

pub struct Errand {
    pub thread: String,
    pub body: Value,
}

/// What went wrong, by the promise that it breaks.
#[derive(Debug, Default, PartialEq)]
pub struct Audit {
    pub lost: Vec<String>,
    pub repeated: Vec<String>,
    pub misheard: Vec<String>,
}

impl Errand {
    /// Text and a command, two commands at once, and a longer text. `pace` spaces out every piece.
    pub fn new(stack: &Stack, thread: impl Into<String>, pace: Duration) -> Self {
        let bash = |name: &str| {
            let pause = pace.as_secs_f64() * 4.0;
            json!({"command": format!("echo {name} >> ../outputs/ledger; echo {name}1; sleep {pause}; echo {name}2")})
        };
        let prompt = stack.model.script([
            Step::say("Looking ").pause(pace).text("first. ").call("bash", bash("a")),
            Step::new().call("bash", bash("b")).pause(pace).call("bash", bash("c")),
            (0..WORDS).fold(Step::new(), |step, word| step.text(format!("w{word} ")).pause(pace)),
        ]);
        let mut body = ask(&prompt);
        body["if_not_exists"] = "create".into();
        body["multitask_strategy"] = "reject".into();
        Self { thread: thread.into(), body }
    }

    pub fn runs_path(&self) -> String {
        format!("/api/langgraph/threads/{}/runs", self.thread)
    }

    /// The run's path, from the list of the thread's runs.
    pub fn run_in(&self, runs: &Value) -> Option<String> {
        Some(format!("/threads/{}/runs/{}", self.thread, runs[0]["run_id"].as_str()?))
    }

    /// `heard` is what a listener got who was there throughout.
    pub async fn audit(&self, api: &Api, heard: &[Event]) -> Audit {
        let mut audit = Audit::default();
        let text = (0..WORDS).fold("Looking first. ".to_owned(), |text, word| format!("{text}w{word} "));
        let outputs = COMMANDS.map(|name| format!("{name}1\n{name}2\n"));

        let (runs, values) = (api.get(&self.runs_path()).await, api.values(&self.thread).await);
        let statuses: Vec<_> = runs.as_array().unwrap().iter().map(|run| [&run["status"], &run["error"]]).collect();
        self.compare(&mut audit.lost, "runs", json!(statuses), json!([["success", null]]));
        let messages = values["messages"].as_array().cloned().unwrap_or_default();
        let kinds: Vec<_> = messages.iter().map(|message| &message["type"]).collect();
        self.compare(
            &mut audit.lost,
            "messages",
            json!(kinds),
            json!(["human", "ai", "tool", "ai", "tool", "tool", "ai"]),
        );
        self.compare(&mut audit.lost, "stored text", json!(contents(&values, "ai").concat()), json!(text));
        self.compare(&mut audit.lost, "stored results", sorted(contents(&values, "tool")), json!(outputs));
        self.compare(
            &mut audit.lost,
            "artifacts",
            values["artifacts"].clone(),
            json!(["/mnt/user-data/outputs/ledger"]),
        );

        let ledger = String::from_utf8(api.file(&self.thread, "outputs/ledger").await.unwrap_or_default()).unwrap();
        let kind = if ledger.lines().count() > COMMANDS.len() { &mut audit.repeated } else { &mut audit.lost };
        self.compare(kind, "commands run", sorted(ledger.lines()), json!(COMMANDS));

        let replay = api.follow(&self.run_in(&runs).unwrap(), Vec::new()).await;
        for (listener, events) in [("live", heard), ("replayed", &replay)] {
            let mut compare =
                |what, got, due| self.compare(&mut audit.misheard, &format!("{listener} {what}"), got, due);
            let screen = Screen::of(events);
            compare("text", json!(screen.text()), json!(text));
            compare("output", sorted(screen.outputs()), json!(outputs));
            compare("results", sorted(screen.results.iter().map(String::as_str)), json!(outputs));
            let ids = messages.iter().map(|message| message["id"].as_str().unwrap());
            compare("updates", sorted(updated_messages(events)), sorted(ids));
            let distinct: HashSet<_> = events.iter().filter_map(|event| event.id.as_ref()).collect();
            compare("distinct ids", json!(distinct.len()), json!(events.len()));
            compare("ends", json!([events[0].name, events[events.len() - 1].name]), json!(["metadata", "end"]));
        }
        audit
    }

    fn compare(&self, faults: &mut Vec<String>, what: &str, got: Value, due: Value) {
        if got != due {
            faults.push(format!("{}: {what}: {got} instead of {due}", self.thread));
        }
    }
}

/// The content of each message of this type.
pub fn contents<'a>(values: &'a Value, kind: &str) -> Vec<&'a str> {
    let messages = values["messages"].as_array().into_iter().flatten();
    messages.filter(|message| message["type"] == kind).map(|message| message["content"].as_str().unwrap()).collect()
}

fn updated_messages(events: &[Event]) -> impl Iterator<Item = &str> {
    let updates = events.iter().filter(|event| event.name == "updates");
    let writes = updates.flat_map(|event| event.data.as_object().unwrap().values());
    writes.filter_map(|write| write["messages"].as_array()).flatten().map(|message| message["id"].as_str().unwrap())
}

fn sorted<'a>(texts: impl IntoIterator<Item = &'a str>) -> Value {
    let mut texts: Vec<_> = texts.into_iter().collect();
    texts.sort_unstable();
    json!(texts)
}
