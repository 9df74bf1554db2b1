//! Names a thread after the first line that its user wrote.

use async_trait::async_trait;
use brocket_protocol::journal::{Event, Update};
use brocket_protocol::message::Message;

use super::Middleware;
use crate::host::Halt;
use crate::{Run, StepKind};

const MAX_CHARS: usize = 60;

pub(super) struct Title;

#[async_trait]
impl Middleware for Title {
    async fn after_step(&self, run: &mut Run, kind: StepKind) -> Result<(), Halt> {
        if kind != StepKind::Input || run.state().rest.title.is_some() {
            return Ok(());
        }
        let title = run.state().messages().find_map(|message| match &**message {
            Message::Human(body) => title_of(&body.content.text()),
            _ => None,
        });
        if title.is_some() {
            run.stage(Event::Written(Update { title, ..Update::default() }));
        }
        Ok(())
    }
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
}
