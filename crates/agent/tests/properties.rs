//! Whatever a journal holds, in whatever order, it folds to a state that clients can read and
//! projects to a request that a provider accepts.

#![cfg(test)]

use std::collections::HashSet;
use std::sync::Arc;

use brocket_agent::{Action, Draft, State, input, next_action, project};
use brocket_llm::Turn;
use brocket_protocol::journal::{Entry, Event, MessageWrite, Summary, Update};
use brocket_protocol::message::{Content, Message, Native};
use brocket_protocol::sandbox::{ChangeKind, FileChange};
use brocket_protocol::values::{Decision, Values};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn message(sent: &Value) -> Arc<Message> {
    match input::update(Some(&json!({"messages": [sent]})), &State::default()).unwrap().unwrap().messages.remove(0) {
        MessageWrite::Put(message) => message,
        other => panic!("{other:?}"),
    }
}

/// Few ids, so that they collide.
fn id(prefix: &'static str) -> impl Strategy<Value = String> {
    (0..5).prop_map(move |number| format!("{prefix}{number}"))
}

fn text() -> impl Strategy<Value = String> {
    "[a \n\0中\"]{0,4}"
}

fn reply() -> impl Strategy<Value = Value> {
    let args = prop_oneof![Just(json!({"command": "ls"})), Just(json!("{cut"))];
    (text(), prop::collection::btree_map(id("c"), args, 0..4)).prop_map(|(content, calls)| {
        let calls: Vec<_> = calls.iter().map(|(id, args)| json!({"id": id, "name": "bash", "args": args})).collect();
        json!({"type": "ai", "content": content, "tool_calls": calls})
    })
}

fn result() -> impl Strategy<Value = Value> {
    (id("c"), text()).prop_map(|(id, content)| json!({"type": "tool", "tool_call_id": id, "content": content}))
}

fn write() -> impl Strategy<Value = MessageWrite> {
    let said = ("human|system", text()).prop_map(|(kind, content)| json!({"type": kind, "content": content}));
    let put = (id("m"), prop_oneof![2 => said, 1 => reply(), 1 => result()]).prop_map(|(id, mut sent)| {
        sent["id"] = id.into();
        MessageWrite::Put(message(&sent))
    });
    prop_oneof![20 => put, 4 => id("m").prop_map(MessageWrite::Remove), 1 => Just(MessageWrite::RemoveAll)]
}

fn files() -> impl Strategy<Value = Event> {
    let kind = prop::sample::select(vec![ChangeKind::Added, ChangeKind::Modified, ChangeKind::Removed]);
    let change = ("/mnt/user-data/(uploads|outputs)/[ab]", kind).prop_map(|(path, kind)| FileChange {
        path,
        kind,
        size: 1,
        conversion: None,
    });
    let snapshot = prop::option::of("[0-2]".prop_map(|digit| digit.repeat(64).parse().unwrap()));
    (snapshot, prop::collection::vec(change, 0..3)).prop_map(|(snapshot, changes)| Event::Files { snapshot, changes })
}

/// It may name messages that are not there, or are not of the kind that a real one names.
fn compaction() -> impl Strategy<Value = Event> {
    let summary = (
        prop::option::of(id("m")),
        prop::collection::vec((id("m"), prop::option::of(text().prop_map(Arc::from))), 0..3),
        text(),
    )
        .prop_map(|(before, kept, text)| Summary { before, kept, text: text.into(), recap: String::new() });
    prop_oneof![
        2 => summary.prop_map(|summary| Event::Summarised(summary.into())),
        1 => (id("m"), text()).prop_map(|(id, text)| Event::Shortened(vec![(id, text.into())])),
        1 => text().prop_map(|text| Event::Picture(Content::Text(text).into())),
    ]
}

fn event() -> impl Strategy<Value = Event> {
    let edit = json!({"type": "edit", "edited_action": {"name": "ls", "args": {}}});
    let decision = prop::sample::select(vec![Decision::Approve, serde_json::from_value(edit).unwrap()]);
    let paused = Event::Paused { interrupt: None };
    let plain = vec![Event::Origin, Event::Rewound, Event::RunStarted, Event::Abandoned, Event::Dismissed, paused];
    prop_oneof![
        3 => prop::collection::vec(write(), 0..4).prop_map(|messages| Event::Written(Update { messages, ..Update::default() })),
        3 => reply().prop_map(|sent| Event::Reply { message: message(&sent), native: Arc::new(Native::default()), meter: None }),
        4 => result().prop_map(|sent| Event::ToolResult(message(&sent))),
        1 => text().prop_map(|text| Event::Note { topic: "date".into(), text: text.into() }),
        1 => id("c").prop_map(|call_id| Event::ToolStarted { call_id }),
        1 => (id("c"), decision).prop_map(|decided| Event::Decided(vec![decided])),
        1 => "/mnt/user-data/outputs/[ab]".prop_map(|path| Event::Presented(vec![path])),
        2 => files(),
        1 => compaction(),
        2 => prop::sample::select(plain),
    ]
}

fn journal() -> impl Strategy<Value = (State, Vec<Entry>)> {
    prop::collection::vec((event(), any::<bool>()), 0..40).prop_map(|events| {
        let mut draft = Draft::new(State::default(), 0, None);
        for (event, closes) in events {
            draft.push(event);
            if closes {
                draft.close_step();
            }
        }
        draft.into_parts()
    })
}

fn distinct<'a>(items: impl IntoIterator<Item = &'a str>) -> bool {
    let mut seen = HashSet::new();
    items.into_iter().all(|item| seen.insert(item))
}

fn any_json() -> impl Strategy<Value = Value> {
    let word = "user|ai|tool|remove|system|function|\\{\\}|__remove_all__|x";
    let key =
        "role|type|id|content|tool_calls|function|args|arguments|name|lc|kwargs|tool_call_id|status|messages|title";
    let leaf = prop_oneof![Just(Value::Null), (0..2).prop_map(Value::from), word.prop_map(Value::from)];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_stored_journal_folds_to_the_state_that_its_writer_had((written, entries) in journal()) {
        let mut read = State::default();
        for entry in entries {
            let event = serde_json::from_slice(&serde_json::to_vec(&entry.event).unwrap()).unwrap();
            read.apply(&Entry { event, ..entry });
        }
        prop_assert_eq!(read, written);
    }

    #[test]
    fn any_journal_folds_to_a_valid_state((state, _) in journal()) {
        let values = state.values();
        prop_assert!(distinct(values.messages.iter().map(|message| message.id())));
        prop_assert!(distinct(values.artifacts.iter().map(String::as_str)));
        prop_assert!(distinct(values.uploaded_files.iter().map(|file| file.path.as_str())));
        prop_assert!(values.file_changes.iter().all(|turn| turn.before != turn.after));
        prop_assert_eq!(serde_json::from_value::<Values>(json!(values)).unwrap(), values);
        prop_assert!(state.mark().is_none_or(|mark| mark.parent < Some(mark.id)));
    }

    #[test]
    fn any_journal_projects_to_a_valid_request((state, entries) in journal()) {
        let turns = project(&state);
        let is_reply = |turn: Option<&Turn>| matches!(turn, Some(Turn::Assistant { .. }));
        prop_assert!(!is_reply(turns.first()));
        for turn in &turns {
            if let Turn::Assistant { message, results, .. } = turn {
                prop_assert_eq!(results.len(), message.tool_calls.len() + message.invalid_tool_calls.len());
                prop_assert!(!results.is_empty() || !message.body.content.text().trim().is_empty());
            }
        }
        let said = state.messages().filter(|message| matches!(***message, Message::Human(_))).count();
        if !entries.iter().any(|entry| matches!(entry.event, Event::Summarised(_) | Event::Shortened(_) | Event::Picture(_))) {
            prop_assert_eq!(turns.iter().filter(|turn| matches!(turn, Turn::User(_))).count(), said);
        }
        if next_action(&state) == Action::CallModel {
            let has_something_to_answer = |last: &Turn| !matches!(last, Turn::Assistant { results, .. } if results.is_empty());
            prop_assert!(turns.last().is_some_and(has_something_to_answer));
        }
    }

    #[test]
    fn a_compaction_changes_no_message_and_no_next_action((state, _) in journal(), compaction in compaction()) {
        let mut draft = Draft::new(state.clone(), 100, None);
        draft.push(compaction);
        prop_assert_eq!(draft.state().values().messages, state.values().messages);
        prop_assert_eq!(next_action(draft.state()), next_action(&state));
    }

    #[test]
    fn a_reply_and_its_results_only_extend_the_request_before(
        (state, _) in journal(), reply in reply(), results in prop::collection::vec(result(), 0..4),
    ) {
        let mut draft = Draft::new(state.clone(), 100, None);
        draft.push(Event::Reply { message: message(&reply), native: Arc::default(), meter: None });
        draft.push(Event::Note { topic: "date".into(), text: "later".into() });
        results.iter().for_each(|result| _ = draft.push(Event::ToolResult(message(result))));
        prop_assert!(project(draft.state()).starts_with(&project(&state)));
    }

    #[test]
    fn sending_a_state_back_changes_no_value((state, _) in journal()) {
        let update = input::update(Some(&json!(state.values())), &state).unwrap();
        let mut draft = Draft::new(state.clone(), 100, None);
        draft.push(Event::Written(update.unwrap()));
        prop_assert_eq!(draft.state().values(), state.values());
        prop_assert_eq!(project(draft.state()), project(&state));
    }

    #[test]
    fn any_input_is_refused_with_a_cause_or_can_be_stored(sent in any_json()) {
        match input::update(Some(&json!({"messages": sent})), &State::default()) {
            Err(cause) => prop_assert!(cause.ends_with('.'), "{}", cause),
            Ok(update) => prop_assert_eq!(serde_json::from_value::<Option<Update>>(json!(update)).unwrap(), update),
        }
    }
}

#[test]
fn every_spelling_of_a_message_reads_alike() {
    let constructor =
        json!({"lc": 1, "type": "constructor", "id": ["langchain", "HumanMessage"], "kwargs": {"content": "Hi"}});
    for sent in [json!("Hi"), json!(["user", "Hi"]), json!({"role": "user", "content": "Hi"}), constructor] {
        let read = json!(message(&sent));
        assert_eq!(
            [&read["type"], &read["content"], &read["additional_kwargs"]],
            [&json!("human"), &json!("Hi"), &json!({})]
        );
    }
    let call = json!({"id": "c", "type": "function", "function": {"name": "ls", "arguments": "{\"path\": \".\"}"}});
    let read = json!(message(&json!({"role": "assistant", "content": null, "tool_calls": [call], "mood": "calm"})));
    assert_eq!(read["tool_calls"], json!([{"type": "tool_call", "name": "ls", "args": {"path": "."}, "id": "c"}]));
    assert_eq!(read["additional_kwargs"], json!({"mood": "calm"}));
}
