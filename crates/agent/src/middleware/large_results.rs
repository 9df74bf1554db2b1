//! Moves a result that would crowd the context into a file, before the model has seen it. The model
//! gets its head, its tail and the path.

use std::sync::Arc;

use async_trait::async_trait;
use brocket_protocol::journal::Event;

use super::{Answered, Ask, Middleware, NextModel, briefing};
use crate::context::{Frame, shelf, tokens};
use crate::state::Item;
use crate::step::ModelFailure;
use crate::{Run, projection};

const MOST_TOKENS: u32 = 20_000;
const LEAST_TOKENS: u32 = 70;

pub(super) struct LargeResults;

#[async_trait]
impl Middleware for LargeResults {
    async fn around_model(&self, run: &mut Run, ask: Ask<'_>, next: NextModel) -> Result<Answered, ModelFailure> {
        let state = run.state();
        let latest = state.pieces().rev().find(|piece| projection::reply(&piece[0]).is_some()).unwrap_or_default();
        let whole = || latest.iter().filter(|item| state.view.stand_in(item).is_none());
        let room = Frame::of(state, ask.model, &*briefing(run)?).room();
        let mut stand_ins = excess_pictures(whole(), room);
        let mut results: Vec<_> = whole()
            .filter_map(projection::result)
            .map(|result| (&result.body.id, result.body.content.text()))
            .collect();
        let sizes = results.iter().map(|(_, text)| tokens::of_text(text)).collect();
        let each = allowance(sizes, room);
        results.retain(|(_, text)| tokens::of_text(text) > each);
        let (ids, texts): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        let places = shelf::put(run, &texts).await?;
        let short = texts.iter().zip(places).map(|(text, place)| stand_in(text, &place, each).into());
        stand_ins.extend(ids.into_iter().cloned().zip(short));
        if !stand_ins.is_empty() {
            run.stage(Event::Shortened(stand_ins));
        }
        next.call(run, ask).await
    }
}

/// The first picture of a step is always shown, and the others while they fit in half the room.
fn excess_pictures<'a>(items: impl Iterator<Item = &'a Item>, room: u32) -> Vec<(String, Arc<str>)> {
    let (mut used, mut excess) = (0, Vec::new());
    for item in items {
        let Item::Picture(id, content) = item else { continue };
        let size = tokens::of_pictures(content);
        if used > 0 && used + size > room / 2 {
            excess
                .push((id.to_string(), format!("{} [Not shown: view fewer pictures at once.]", content.text()).into()));
        } else {
            used += size;
        }
    }
    excess
}

/// One result may have a quarter of the room, and those of one step half. Small ones leave more for the others.
fn allowance(mut sizes: Vec<u32>, room: u32) -> u32 {
    sizes.sort_unstable();
    let (most, mut left) = ((room / 4).min(MOST_TOKENS), room / 2);
    for (done, size) in sizes.iter().enumerate() {
        let fair = left / (sizes.len() - done) as u32;
        if (*size).min(most) > fair {
            return fair.max(LEAST_TOKENS);
        }
        left -= (*size).min(most);
    }
    most.max(LEAST_TOKENS)
}

fn stand_in(text: &str, place: &str, tokens: u32) -> String {
    let mut gap = format!("[The middle is left out. The whole result is {place}: read a part, or search it.]");
    // The sandbox has already cut a very long output, and said where the rest is.
    let middle = &text[tokens::head(text, tokens / 2).len()..];
    if let Some(notice) =
        middle.lines().find(|line| line.starts_with('[') && line.len() < 300 && line.contains(shelf::FOLDER))
    {
        gap.extend(["\n", notice]);
    }
    tokens::clip(text, tokens, &gap).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_results_of_a_step_share_half_the_room() {
        assert_eq!(allowance(vec![9000], 8000), 2000);
        assert_eq!(allowance(vec![9000, 100, 9000, 9000], 8000), 1300);
        assert_eq!(allowance(vec![9000; 500], 8000), LEAST_TOKENS);
        assert_eq!(allowance(vec![90_000], 800_000), MOST_TOKENS);
    }
}
