//! Names a thread after the first line that its user wrote, and then, if there is a fast model, by what that says.

use std::pin::pin;
use std::time::Duration;

use async_trait::async_trait;
use brocket_llm::Reply;
use brocket_protocol::journal::{Event, Update};
use brocket_protocol::message::Message;
use brocket_protocol::model::ModelConfig;
use futures_util::future::{Either, select};

use super::{Answered, Ask, Middleware, NextModel};
use crate::context::tokens;
use crate::host::Halt;
use crate::step::ModelFailure;
use crate::{Run, State, StepKind, aside, meter, projection};

const PROMPT: &str = include_str!("title.md");
const MAX_CHARS: usize = 60;
const OPENING_TOKENS: u32 = 500;
/// How long a finished reply waits for the title.
const PATIENCE: Duration = Duration::from_secs(3);
/// A title is tried for along with each of a thread's first replies, until there is one.
const MOST_TRIES: usize = 3;

pub(super) struct Title;

#[async_trait]
impl Middleware for Title {
    async fn after_step(&self, run: &mut Run, kind: StepKind, _: Option<&Halt>) -> Result<(), Halt> {
        if kind == StepKind::Input
            && run.state().rest.title.is_none()
            && let Some((title, _)) = opening(run.state())
        {
            run.stage(Event::Written(Update { title: Some(title), ..Update::default() }));
        }
        Ok(())
    }

    /// The title is written side by side with the reply, so it delays no token.
    async fn around_model(&self, run: &mut Run, ask: Ask<'_>, next: NextModel) -> Result<Answered, ModelFailure> {
        let (settings, client) = (run.settings()?.clone(), run.options.models.clone());
        let Some((fast, text)) = settings
            .fast
            .as_ref()
            .filter(|_| run.depth() == 0)
            .and_then(|fast| Some((fast, to_be_named(run.state())?)))
        else {
            return next.call(run, ask).await;
        };
        let window = fast.context_window.unwrap_or(ModelConfig::DEFAULT_WINDOW);
        let naming = Box::pin(aside::ask(&client, fast, (PROMPT, &text), window));
        let cancel = run.options.cancel.clone();
        let (reply, named) = match select(pin!(next.call(run, ask)), naming).await {
            Either::Left((reply, naming)) => {
                (reply?, cancel.run_until_cancelled(tokio::time::timeout(PATIENCE, naming)).await.and_then(Result::ok))
            }
            Either::Right((named, reply)) => (reply.await?, Some(named)),
        };
        match named {
            Some(Ok(Reply { message, .. })) => {
                run.stage_after_reply(meter::spent(fast, &message));
                if let Some(title) = title_of(bare(&message.body.content.text())) {
                    run.stage_after_reply(Event::Titled(title));
                }
            }
            Some(Err(cause)) => tracing::warn!(model = fast.name, %cause, "the fast model gave no title"),
            None => {}
        }
        Ok(reply)
    }
}

/// The first message that has a line, and that line as a title.
fn opening(state: &State) -> Option<(String, &Message)> {
    let mut said = state.messages().filter(|message| matches!(***message, Message::Human(_)));
    said.find_map(|message| Some((title_of(&message.body().content.text())?, &**message)))
}

/// A title that anybody has chosen stays.
fn to_be_named(state: &State) -> Option<String> {
    if state.transcript.iter().filter_map(projection::reply).nth(MOST_TRIES - 1).is_some() {
        return None;
    }
    let (_, message) = opening(state).filter(|(line, _)| Some(line) == state.rest.title.as_ref())?;
    Some(format!("<opening>\n{}\n</opening>", tokens::clip(&message.body().content.text(), OPENING_TOKENS, "[…]")))
}

/// Without the label, quotes and emphasis that models put around a title.
fn bare(answer: &str) -> &str {
    let is_wrapping = |c: char| c.is_whitespace() || "#*_`\"“”„«»「」《》.。".contains(c);
    let line = answer.trim().lines().next().unwrap_or_default().trim_matches(is_wrapping);
    ["Title:", "title:", "标题："]
        .iter()
        .find_map(|label| line.strip_prefix(label))
        .unwrap_or(line)
        .trim_matches(is_wrapping)
}

fn title_of(text: &str) -> Option<String> {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty())?;
    let mut chars = line.chars().map(|char| if char.is_control() { ' ' } else { char });
    let start: String = chars.by_ref().take(MAX_CHARS).collect();
    if chars.next().is_none() {
        return Some(start);
    }
    let end = start.rfind(' ').filter(|space| *space > start.len() / 2).unwrap_or(start.len());
    Some(format!("{}…", start[..end].trim_end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_the_first_line_cut_between_words_or_characters() {
        assert_eq!(title_of("\r\n  Sum the sales \r\nby month").unwrap(), "Sum the sales");
        assert_eq!(title_of(&"seven77 ".repeat(9)).unwrap(), format!("{}…", "seven77 ".repeat(7).trim_end()));
        assert_eq!(title_of(&"中".repeat(40_000)).unwrap(), format!("{}…", "中".repeat(60)));
        assert_eq!(title_of(" \n"), None);
    }

    #[test]
    fn what_a_model_wraps_a_title_in_is_left_out() {
        for answer in
            ["Sales by month", "\n\"Sales by month.\"\nIt fits.", "**Title:** Sales by month", "# 《Sales by month》"]
        {
            assert_eq!(bare(answer), "Sales by month");
        }
    }
}
