//! What holds for any stream. The seed is fixed, so a failure repeats.

use brocket_llm::{Reply, Turn};
use brocket_protocol::message::Delta;
use brocket_testkit::Step;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::provider::{Provider, call, calls, delta, finish, frames, stream, text, words};

fn check<S: Strategy>(strategy: S, holds: impl AsyncFn(&Provider, S::Value)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let provider = runtime.block_on(Provider::start());
    let config = Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        runtime.block_on(holds(&provider, value));
        Ok(())
    });
    outcome.unwrap();
}

fn split<T: Clone>(whole: &[T], cuts: &[Index]) -> Vec<Vec<T>> {
    let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(whole.len() + 1)).chain([0, whole.len()]).collect();
    cuts.sort_unstable();
    cuts.windows(2).map(|ends| whole[ends[0]..ends[1]].to_vec()).collect()
}

fn split_text(whole: &str, cuts: &[Index]) -> Vec<String> {
    split(&whole.chars().collect::<Vec<_>>(), cuts).into_iter().map(String::from_iter).collect()
}

fn assert_is_sum_of(reply: &Reply, deltas: &[Delta]) {
    let (mut reasoning, mut answer, mut keys) = (String::new(), String::new(), Vec::new());
    for delta in deltas {
        match delta {
            Delta::Reasoning(piece) => reasoning += piece,
            Delta::Text(piece) => answer += piece,
            Delta::Call { id, .. } => keys.extend(id),
        }
    }
    assert_eq!(words(reply), (Some(reasoning.as_str()).filter(|text| !text.is_empty()), answer));
    let message = &reply.message;
    let valid = message.tool_calls.iter().map(|call| &call.id);
    let mut stored: Vec<_> = valid.chain(message.invalid_tool_calls.iter().map(|call| &call.id)).collect();
    stored.sort();
    keys.sort();
    assert_eq!(keys, stored);
}

#[test]
fn any_split_of_the_text_and_of_the_bytes_gives_the_same_reply() {
    let prose = || "[a中🙂<>/ \r\n\"\\\\]{0,12}";
    let cuts = |most| vec(any::<Index>(), 0..most);
    let framing = (select(vec!["", "\u{feff}", "\n"]), select(vec!["\n", "\r\n", "\r"]));
    let strategy = (prose(), prose(), vec(prose(), 0..3), framing, cuts(8), cuts(60));
    check(strategy, async |provider, (thought, answer, commands, (opening, ending), text_cuts, byte_cuts)| {
        let (thought, answer) = (format!("So{thought}"), format!("Well{answer}<think>"));
        let pieces = split_text(&format!("<think>{thought}</think>\n{answer}"), &text_cuts);
        let mut chunks: Vec<_> = pieces.iter().map(|piece| text(piece)).collect();
        for (index, command) in commands.iter().enumerate() {
            chunks.push(call(json!({"index": index, "id": format!("c{index}"), "function": {"name": "bash"}})));
            let pieces = split_text(&json!({"command": command}).to_string(), &text_cuts);
            chunks.extend(pieces.iter().map(|piece| call(json!({"index": index, "function": {"arguments": piece}}))));
        }
        chunks.push(finish("stop"));
        let body = format!("{opening}{}", frames(chunks).replace('\n', ending));

        let (reply, deltas) = provider.read(Step::raw(split(body.as_bytes(), &byte_cuts))).await;
        let reply = reply.unwrap();
        assert_eq!(words(&reply), (Some(thought.as_str()), answer));
        assert_eq!(
            calls(&reply),
            commands.iter().map(|command| json!(["bash", {"command": command}])).collect::<Value>()
        );
        assert_is_sum_of(&reply, &deltas);
    });
}

#[test]
fn garbage_gives_an_error_with_a_short_message() {
    let token = select(vec!["data:", "event: error", "\n", "\n\n", "\r", "{", "}", "[", "]", "\"error\":", "\"", "0"]);
    let piece = prop_oneof![4 => token.prop_map(Vec::from), 1 => vec(any::<u8>(), 0..6)];
    check((vec(piece, 0..24), select(vec![200, 400, 503])), async |provider, (pieces, status)| {
        let answer =
            if status == 200 { Step::raw(pieces) } else { Step::refuse(status, pieces.concat().escape_ascii()) };
        let error = provider.error(answer).await.to_string();
        assert!(error.len() < 1000 && !error.contains(char::is_control), "{error:?}");
    });
}

#[test]
fn any_jumble_of_chunks_gives_a_reply_that_can_be_sent_back() {
    let one_of = |values: Value| select(values.as_array().unwrap().clone());
    let arguments = one_of(json!([null, "", "{", "}", "{}", "\"a\":1", {"a": 1}, [1], 7]));
    let piece =
        (one_of(json!([null, 0, 1, -1])), one_of(json!([null, "", "a", "b"])), one_of(json!([null, "", "ls", "é"])));
    let chunk = prop_oneof![
        3 => (piece, arguments).prop_map(|((index, id, name), arguments)| {
            call(json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}}))
        }),
        1 => (select(vec!["content", "reasoning", "extra_content"]), one_of(json!([null, "<think>", "</", "\0", [{"text": "a"}], 1])))
            .prop_map(|(field, value)| delta(json!({field: value}))),
        1 => select(vec!["stop", "length", ""]).prop_map(finish),
    ];
    check(vec(chunk, 0..12), async |provider, chunks| {
        let (reply, deltas) = provider.read(stream(chunks)).await;
        let reply = reply.unwrap();
        assert_is_sum_of(&reply, &deltas);

        let turn = Turn::Assistant { message: &reply.message, native: Some(&reply.native), results: Vec::new() };
        let sent = provider.sent(vec![turn]).await["messages"].take();
        let (calls, results) =
            (sent[2]["tool_calls"].as_array().cloned().unwrap_or_default(), &sent.as_array().unwrap()[3..]);
        assert_eq!(calls.len(), results.len());
        for (at, call) in calls.iter().enumerate() {
            assert_eq!(call["id"], results[at]["tool_call_id"]);
            assert!(calls[..at].iter().all(|earlier| earlier["id"] != call["id"]));
            assert!(
                serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap()).unwrap().is_object()
            );
        }
    });
}
