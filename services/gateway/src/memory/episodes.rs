//! Importing history that was had elsewhere.

use std::collections::HashSet;

use brocket_memory::secrets::redact;
use brocket_protocol::id::UserId;
use brocket_protocol::memory::passage::{MemorySource, SourceKind};
use brocket_protocol::memory::search::{ImportEpisodes, ImportedEpisodes};
use brocket_protocol::time::Timestamp;
use brocket_service::ApiError;
use brocket_store::gateway::{NewPassage, PassageChange};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use super::Memory;
use crate::state::store_failure;

const MOST_MESSAGES: usize = 10_000;
const NAME_CHARS: usize = 200;
const MESSAGE_CHARS: usize = 100_000;

pub(crate) async fn import(
    memory: &Memory,
    user: UserId,
    import: ImportEpisodes,
) -> Result<ImportedEpisodes, ApiError> {
    if import.messages.len() > MOST_MESSAGES {
        let detail = format!("A request takes {MOST_MESSAGES} messages. Send the rest in others, under the same id.");
        return Err(ApiError::too_large(detail));
    }
    let total = import.messages.len();
    let changes = tokio::task::spawn_blocking(|| changes(import)).await.map_err(ApiError::internal)?;
    let imported = memory.change(user, &changes.map_err(ApiError::unprocessable)?).await.map_err(store_failure)?;
    Ok(ImportedEpisodes { imported: imported as u32, unchanged: (total - imported) as u32 })
}

fn changes(
    ImportEpisodes { conversation_id, messages, agent_name }: ImportEpisodes,
) -> Result<Vec<PassageChange>, String> {
    check_name("conversation_id", &conversation_id)?;
    agent_name.iter().try_for_each(|name| check_name("agent_name", name))?;
    let (source, mut ids) = (MemorySource::new(SourceKind::Conversation, conversation_id), HashSet::new());
    let mut changes = Vec::new();
    for (nth, message) in messages.into_iter().enumerate() {
        let speaker = message.speaker.filter(|name| !name.trim().is_empty());
        check_name(&format!("messages[{nth}].id"), &message.id)?;
        speaker.iter().try_for_each(|name| check_name(&format!("messages[{nth}].speaker"), name))?;
        if !ids.insert(message.id.clone()) {
            return Err(format!(
                "`messages[{nth}].id` is \"{}\", as an earlier one is. Each must be unique.",
                message.id
            ));
        }
        if message.content.chars().count() > MESSAGE_CHARS {
            return Err(format!(
                "`messages[{nth}].content` has over {MESSAGE_CHARS} characters. Add it as a document."
            ));
        }
        let unreadable = || format!("`messages[{nth}].at` must be an ISO 8601 time, such as 2026-03-14T09:30:00Z.");
        let at =
            message.at.filter(|at| !at.trim().is_empty()).map(|at| time(&at).ok_or_else(unreadable)).transpose()?;
        changes.push(PassageChange::Put(NewPassage {
            source: source.clone(),
            item: message.id,
            scope: super::scope(agent_name.as_deref()),
            speaker,
            text: redact(&message.content).into_owned(),
            at,
            pinned: false,
        }));
    }
    Ok(changes)
}

fn check_name(field: &str, name: &str) -> Result<(), String> {
    let fits = (1..=NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control);
    fits.then_some(()).ok_or_else(|| format!("`{field}` must have 1 to {NAME_CHARS} characters, on one line."))
}

/// In UTC, unless it has an offset.
pub(super) fn time(text: &str) -> Option<Timestamp> {
    let text = text.trim().replacen(' ', "T", 1).replace('Z', "+00:00");
    let zoned = |form| DateTime::parse_from_str(&text, &format!("{form}%#z")).map(|time| time.naive_utc());
    let forms = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"];
    let time = forms.iter().find_map(|form| zoned(form).or_else(|_| NaiveDateTime::parse_from_str(&text, form)).ok());
    let time = time.or_else(|| Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN)))?;
    Some(Timestamp::from_micros(time.and_utc().timestamp_micros()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_the_forms_that_programs_write() {
        let forms = [
            "2023-05-08",
            "2023-05-08 00:00",
            "2023-05-08T00:00:00.000Z",
            "2023-05-08T02:00:00+0200",
            "2023-05-08T00:00Z",
        ];
        for text in forms {
            assert_eq!(time(text).unwrap().to_string(), "2023-05-08T00:00:00.000000+00:00", "{text}");
        }
        assert_eq!([time("8 May"), time("2023-02-30")], [None, None]);
    }
}
