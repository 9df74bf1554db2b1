//! Suggests what a person might ask next. Clients ask for it after a turn, so it is no layer of a run.

use brocket_llm::{Client, Error};
use brocket_protocol::conversation::Said;
use brocket_protocol::ledger::{ModelCall, Purpose};
use brocket_protocol::message::Message;
use brocket_protocol::model::ModelConfig;

use crate::context::tokens;
use crate::{State, aside};

const PROMPT: &str = include_str!("suggestions.md");
const LATEST_MESSAGES: usize = 6;
const MOST_TOKENS_A_MESSAGE: u32 = 400;
const MAX_CHARS: usize = 200;

/// Without `messages`, it goes by the thread's. It also gives the call that it made, for the ledger.
pub async fn suggest(
    client: &Client,
    model: &ModelConfig,
    state: &State,
    messages: &[Said],
    count: usize,
) -> Result<(Vec<String>, Option<ModelCall>), Error> {
    let own = state.messages().filter_map(|message| match &**message {
        Message::Human(body) => Some((true, body.content.text())),
        Message::Ai(reply) if reply.tool_calls.is_empty() => Some((false, reply.body.content.text())),
        _ => None,
    });
    let given = messages.iter().map(|said| (matches!(&*said.role, "user" | "human"), said.content.as_str().into()));
    let window = model.context_window.unwrap_or(ModelConfig::DEFAULT_WINDOW);
    let each = MOST_TOKENS_A_MESSAGE.min(window / 12);
    let mut lines: Vec<_> = (given.chain(own.filter(|_| messages.is_empty())).rev())
        .filter(|(_, text)| !text.trim().is_empty())
        .take(LATEST_MESSAGES)
        .map(|(by_user, text)| {
            format!("{}: {}", if by_user { "User" } else { "Agent" }, tokens::clip(&text, each, "[…]"))
        })
        .collect();
    if lines.is_empty() {
        return Ok((Vec::new(), None));
    }
    lines.reverse();
    let text = format!("<conversation>\n{}\n</conversation>\nWrite {count}.", lines.join("\n"));
    let reply = aside::ask(client, model, (PROMPT, &text), window).await?;
    Ok((read(&reply.message.body.content.text(), count), Some(ModelCall::of(Purpose::Aside, model, &reply.message))))
}

/// Models wrap the array in prose or a fence, or write a list instead.
fn read(answer: &str, count: usize) -> Vec<String> {
    let array = |(at, _)| serde_json::Deserializer::from_str(&answer[at..]).into_iter::<Vec<String>>().next()?.ok();
    let item = |line: &str| {
        let rest = line.trim().trim_start_matches(|c: char| c.is_ascii_digit());
        ["- ", "* ", ". ", ") "]
            .iter()
            .find_map(|mark| rest.strip_prefix(mark))
            .map(|text| text.trim_matches('"').to_owned())
    };
    let found =
        answer.match_indices('[').take(20).find_map(array).unwrap_or_else(|| answer.lines().filter_map(item).collect());
    let mut suggestions = Vec::new();
    for text in found.iter().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")) {
        if (1..=MAX_CHARS).contains(&text.chars().count()) && !suggestions.contains(&text) && suggestions.len() < count
        {
            suggestions.push(text);
        }
    }
    suggestions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggestions_are_read_however_the_model_wraps_them() {
        for answer in [
            r#"["By month", "As a PDF", "Third"]"#,
            "Here [as asked]:\n```json\n[\"By\\nmonth\", \"By month\", \"\", \"As a PDF\"]\n```",
            "Sure:\n1. By month\n2) \"As a PDF\"",
            "- By month\r\n* As a PDF\r\n",
        ] {
            assert_eq!(read(answer, 2), ["By month", "As a PDF"], "{answer}");
        }
        assert_eq!(read("I cannot say.", 2), [""; 0]);
    }
}
