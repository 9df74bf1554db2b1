//! A compaction: old tool output goes to files, and if that is not enough, older pieces give way to a summary.

use std::collections::HashSet;
use std::sync::Arc;

use brocket_protocol::journal::{Event, Summary};
use brocket_protocol::message::Message;
use brocket_protocol::model::ModelConfig;
use brocket_protocol::run::CustomEvent;

use super::kept::Kept;
use super::shares::{divide, part};
use super::{Frame, shelf, summary, tokens};
use crate::host::Halt;
use crate::middleware::{self, MIDDLEWARE, Middleware};
use crate::state::{Item, piece_opener};
use crate::{Progress, Run, State, projection};

// A compaction leaves half the room free. These are the most that each layer has of the other half, in
// percent and in the order in which they are served.
const SUMMARY: u32 = 30;
const TASK: u32 = 50;
const INSTRUCTIONS: u32 = 25;
const EACH_RECAP: u32 = 20;
const EARLIER_REQUESTS: u32 = 25;
const LATEST_STEPS: u32 = 25;

const MOST_SUMMARY_TOKENS: u32 = 2000;
/// A stand-in would be hardly shorter than a result of this size.
const SMALL_RESULT_TOKENS: u32 = 120;
const PREVIEW_TOKENS: u32 = 30;
const UNSEEN: &str = "<reminder>Your last step was too large to be shown to you, so the summary stands for it. Make \
                      fewer or smaller calls at once.</reminder>\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Full,
    /// A person asked, so even a context with room to spare is summarised.
    Asked,
}

/// Says whether it changed anything.
pub(crate) async fn compact(run: &mut Run, model: &ModelConfig, occasion: Occasion) -> Result<bool, Halt> {
    let frame = Frame::of(run.state(), model, &*middleware::briefing(run)?);
    let (before, head) = (frame.count(run.state()), run.state().head());
    let history = |run: &Run| frame.count(run.state()).saturating_sub(frame.briefing.saturating_add(frame.request));
    let half = frame.room() / 2;
    let latest = part(half.min(history(run)), LATEST_STEPS);
    shelve_old_output(run, start_of_latest(run.state(), &frame, latest, u32::MAX)).await?;
    if occasion == Occasion::Asked || history(run) > half {
        summarise(run, model, &frame, (occasion, latest)).await?;
    }
    if run.state().head() == head {
        return Ok(false);
    }
    let (tokens_before, tokens_after) = (frame.tokens(before), frame.tokens(frame.count(run.state())));
    run.stage(Event::Measured { tokens: tokens_after, window: frame.window });
    run.stage_progress(Progress::Custom(CustomEvent::ContextCompacted { tokens_before, tokens_after }));
    metrics::counter!("brocket_compactions_total").increment(1);
    Ok(true)
}

/// Where the newest pieces start that fit in `budget`. The very last may be as large as `most`, because
/// the model has yet to see it. The current request is free.
fn start_of_latest(state: &State, frame: &Frame, budget: u32, most: u32) -> usize {
    let request: HashSet<_> = frame.asked.iter().map(|message| message.id()).collect();
    let (mut start, mut used) = (state.transcript.len(), 0_u32);
    for piece in state.pieces().rev() {
        let Some(opener) = piece_opener(&piece[0]) else { break };
        let is_first = used == 0;
        let paid = if request.contains(opener.id()) { &piece[1..] } else { piece };
        used = used.saturating_add(tokens::of_piece(&state.view, paid));
        let is_unseen =
            is_first && (start == state.transcript.len() || piece.iter().any(|it| projection::result(it).is_some()));
        if used > if is_unseen { most.max(budget) } else { budget } {
            break;
        }
        start -= piece.len();
    }
    start
}

async fn shelve_old_output(run: &mut Run, end: usize) -> Result<(), Halt> {
    let (state, mut stand_ins) = (run.state(), Vec::new());
    let (mut ids, mut texts) = (Vec::new(), Vec::new());
    for item in &state.transcript[state.view.cut..end] {
        let shown = state.view.stand_in(item);
        if let (Item::Picture(id, content), None) = (item, shown) {
            stand_ins.push((
                id.to_string(),
                format!("{} [No longer shown. View it again if need be.]", content.text()).into(),
            ));
        } else if let Some(result) = projection::result(item) {
            let text = result.body.content.text();
            if tokens::of_text(shown.unwrap_or(&text)) > SMALL_RESULT_TOKENS {
                ids.push(result.body.id.clone());
                texts.push(text);
            }
        }
    }
    let places = shelf::put(run, &texts).await?;
    for ((id, text), place) in ids.into_iter().zip(&texts).zip(places) {
        stand_ins.push((id, format!("{}…\n[The whole result is {place}.]", tokens::head(text, PREVIEW_TOKENS)).into()));
    }
    if !stand_ins.is_empty() {
        run.stage(Event::Shortened(stand_ins));
    }
    Ok(())
}

async fn summarise(
    run: &mut Run,
    model: &ModelConfig,
    frame: &Frame,
    (occasion, latest): (Occasion, u32),
) -> Result<(), Halt> {
    let (state, half) = (run.state(), frame.room() / 2);
    let said = |by: fn(&Message) -> bool| state.messages().rev().filter(|message| by(message)).collect::<Vec<_>>();
    let (requests, instructions) =
        (said(|it| matches!(it, Message::Human(_))), said(|it| matches!(it, Message::System(_))));
    let (requests, task) = requests.split_at(requests.len().saturating_sub(1));
    let mut kept = Kept::new(state, &frame.asked);
    let recap_size = |layer| Some((layer, tokens::of_text(&Middleware::recap(layer, state, part(half, EACH_RECAP))?)));
    let recaps: Vec<_> = MIDDLEWARE.iter().copied().filter_map(recap_size).collect();

    let mut claims = vec![
        (MOST_SUMMARY_TOKENS, SUMMARY),
        (kept.size(task, half), TASK),
        (kept.size(&instructions, half), INSTRUCTIONS),
    ];
    claims.extend(recaps.iter().map(|(_, size)| (*size, EACH_RECAP)));
    claims.extend([(kept.size(requests, half), EARLIER_REQUESTS), (latest, LATEST_STEPS)]);
    let shares = divide(half, &claims);
    let [for_summary, for_task, for_instructions, ref for_recaps @ .., for_requests, for_latest] = shares[..] else {
        unreachable!("each claim has a share")
    };
    kept.add(task, for_task);
    kept.add(&instructions, for_instructions);
    kept.add(requests, for_requests);
    let recaps = recaps.iter().zip(for_recaps).filter_map(|((layer, _), share)| layer.recap(state, *share));
    let mut recap: String = recaps.map(|text| text + "\n").collect();
    // The last piece may use most of what would stay free.
    let cut =
        start_of_latest(state, frame, for_latest, part(frame.room(), 90) + for_latest - shares.iter().sum::<u32>());

    let (left_out, before_cut) = (state.view.cut..cut, &state.transcript[..cut]);
    let has_steps = state.transcript[left_out.clone()].iter().any(|item| projection::reply(item).is_some());
    if (occasion == Occasion::Asked && !has_steps) || !before_cut.iter().any(|item| item.message().is_some()) {
        return Ok(());
    }
    let before = state.transcript.get(cut).and_then(Item::id).map(str::to_owned);
    if before.is_none() && state.messages().next_back().is_some_and(|last| matches!(**last, Message::Tool(_))) {
        recap.push_str(UNSEEN);
    }
    let kept = kept.among(before_cut);
    run.options.journal.announce(Progress::Custom(CustomEvent::ContextCompacting));
    let text = summary::write(run, model, (&frame.asked, left_out), for_summary).await?.into();
    run.stage(Event::Summarised(Arc::new(Summary { before, kept, text, recap })));
    Ok(())
}
