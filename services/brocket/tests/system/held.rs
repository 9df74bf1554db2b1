//! Runs that wait at a known point while a test does something to the servers.

use brocket_testkit::{Api, Event, Events, Gate, Screen, Stack, Step, ask};

use crate::errand::contents;

/// A run whose command has printed its first line, and waits for an upload before it prints more.
pub struct HeldCommand {
    pub thread: String,
    pub events: Events,
}

impl HeldCommand {
    pub async fn start(stack: &Stack) -> Self {
        let command = "echo ran >> ../outputs/ledger; echo before; \
                       until [ -e ../uploads/go ]; do sleep 0.05; done; seq 2000; echo after";
        let (api, prompt) = (stack.api(), stack.model.script([Step::bash(command), Step::say("Finished.")]));
        let thread = api.thread().await;
        let mut events = api.stream(&thread, ask(&prompt)).await;
        events.until(|event| event.data["type"] == "tool_output").await;
        Self { thread, events }
    }

    /// Lets the command go on, and checks that it ran once and that all its output arrived.
    pub async fn finish(self, api: &Api) {
        assert_eq!(api.upload(&self.thread, "go", "now").await.0, 200);
        let screen = Screen::of(&heard(self.events, api).await);
        let output = (1..=2000).fold("before\n".to_owned(), |text, line| format!("{text}{line}\n")) + "after\n";
        assert_eq!(screen.outputs(), [&output]);
        assert_eq!(screen.results, [output.as_str()]);
        assert_eq!(screen.text(), "Finished.");
        assert_eq!(contents(&api.values(&self.thread).await, "tool"), [&output]);
        assert_eq!(api.text(&self.thread, "outputs/ledger").await, "ran\n");
    }
}

/// A run whose listener has half of a reply, while the model waits at a gate.
pub struct HeldReply {
    pub thread: String,
    pub events: Events,
    pub gate: Gate,
}

impl HeldReply {
    pub async fn start(stack: &Stack) -> Self {
        let (api, gate) = (stack.api(), Gate::new());
        let prompt = stack.model.script([Step::say("One ").text("two ").wait(&gate).text("three.")]);
        let thread = api.thread().await;
        let mut events = api.stream(&thread, ask(&prompt)).await;
        while Screen::of(&events.seen).text() != "One two " {
            events.until(|event| event.name == "messages").await;
        }
        Self { thread, events, gate }
    }

    /// Lets the model go on, and checks that everyone has the reply once.
    pub async fn finish(self, api: &Api) {
        self.gate.open();
        let run = self.events.run.clone();
        assert_eq!(Screen::of(&heard(self.events, api).await).text(), "One two three.");
        assert_eq!(Screen::of(&api.follow(&run, Vec::new()).await).text(), "One two three.");
        assert_eq!(contents(&api.values(&self.thread).await, "ai"), ["One two three."]);
    }
}

/// The whole stream: what this connection still carries, and the rest through `api`.
async fn heard(events: Events, api: &Api) -> Vec<Event> {
    let run = events.run.clone();
    let events = api.follow(&run, events.all().await).await;
    assert_eq!(events.last().unwrap().name, "end", "{:?}", events.last());
    events
}
