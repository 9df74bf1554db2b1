//! The part of the fold that adds up tokens, cost and time.

use std::collections::BTreeMap;

use brocket_protocol::id::{RunId, ThreadId};
use brocket_protocol::journal::{Entry, Meter};
use brocket_protocol::message::{AiMessage, Usage};
use brocket_protocol::task::TaskSpending;
use brocket_protocol::time::Timestamp;
use brocket_protocol::usage::{CallerUsage, ContextUsage, Cost, ModelUsage, ThreadUsage, TokenUsage, is_estimated};

use super::State;

/// No provider's count is believed beyond this, so no sum can overflow.
const MOST_TOKENS_A_CALL: u64 = u32::MAX as u64;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Spending {
    /// Since the turn's request, or since its budget was renewed.
    pub turn: Turn,
    /// The latest request whose tokens a provider counted.
    pub reading: Option<Reading>,
    pub(super) aside_tokens: u64,
    subagent_tokens: u64,
    /// With those of sub-agents.
    model_calls: u32,
    /// Each with the run that was counted last.
    runs: (u32, Option<RunId>),
    by_model: BTreeMap<String, (ModelUsage, Option<RunId>)>,
    latest_entry: Option<(Option<RunId>, Timestamp)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Turn {
    pub tokens: u64,
    pub cost: f64,
    pub model_calls: u32,
    micros: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Reading {
    pub model: String,
    pub counted: u32,
    pub reported: u32,
}

impl Spending {
    /// Only the time between two entries of one run is work.
    pub(super) fn keep_time(&mut self, entry: &Entry) {
        if let Some((_, then)) = self.latest_entry.filter(|(run, _)| run.is_some() && *run == entry.run) {
            self.turn.micros += (entry.at.micros() - then.micros()).max(0);
        }
        self.latest_entry = Some((entry.run, entry.at));
    }

    pub(super) fn renew(&mut self) {
        self.turn = Turn::default();
    }

    /// The turn's time so far, for the run that is at work.
    pub(crate) fn seconds(&self, now: Timestamp) -> f64 {
        let since = self.latest_entry.map_or(0, |(_, then)| (now.micros() - then.micros()).max(0));
        (self.turn.micros + since) as f64 / 1e6
    }
}

impl State {
    pub(super) fn meter_reply(&mut self, run: Option<RunId>, model: &str, reply: &AiMessage, meter: &Meter) {
        let (usage, estimated) = (reply.usage_metadata.unwrap_or_default(), is_estimated(reply));
        self.charge(run, model, &usage, estimated, meter.cost.as_ref());
        self.spending.turn.model_calls += 1;
        self.spending.model_calls += 1;
        let small = |tokens: u64| u32::try_from(tokens).unwrap_or(u32::MAX);
        let reported = small(usage.input_tokens);
        // Some servers report only the tokens that they did not have cached, or a constant, or a sum.
        let believed = !estimated && (meter.counted / 3..=meter.counted.saturating_mul(4)).contains(&reported);
        self.spending.reading = believed.then(|| Reading { model: model.into(), counted: meter.counted, reported });
        if believed {
            self.view.overflows.retain(|overflow| overflow.model != model || overflow.window >= reported);
        }
        let input = if believed { reported } else { meter.counted };
        self.show_context(input.saturating_add(small(usage.output_tokens)), meter.window);
    }

    /// Returns the tokens that it counted.
    pub(super) fn charge(
        &mut self,
        run: Option<RunId>,
        model: &str,
        usage: &Usage,
        estimated: bool,
        cost: Option<&Cost>,
    ) -> u64 {
        let [input_tokens, output_tokens, cache_read_tokens] =
            [usage.input_tokens, usage.output_tokens, usage.input_token_details.cache_read]
                .map(|tokens| tokens.min(MOST_TOKENS_A_CALL));
        let cost = cost.into_iter().map(|cost| (cost.currency.clone(), cost.amount)).collect();
        self.count(run, model, &TokenUsage { input_tokens, output_tokens, cache_read_tokens, cost, estimated })
    }

    fn count(&mut self, run: Option<RunId>, model: &str, usage: &TokenUsage) -> u64 {
        let (tokens, spending) = (usage.input_tokens + usage.output_tokens, &mut self.spending);
        self.rest.token_usage.get_or_insert_default().add(usage);
        spending.turn.cost += usage.cost.values().sum::<f64>();
        spending.turn.tokens += tokens;
        spending.runs.0 += u32::from(std::mem::replace(&mut spending.runs.1, run) != run);
        let (of_model, last_run) = spending.by_model.entry(model.to_owned()).or_default();
        of_model.tokens += tokens;
        of_model.runs += u32::from(std::mem::replace(last_run, run) != run);
        self.touch("token_usage");
        tokens
    }

    /// What a sub-agent has used since it had the state `earlier`.
    pub(crate) fn spent_since(&self, earlier: &Self) -> Option<TaskSpending> {
        let (mut usage, then) = (self.rest.token_usage.clone()?, earlier.rest.token_usage.clone().unwrap_or_default());
        usage.input_tokens = usage.input_tokens.saturating_sub(then.input_tokens);
        usage.output_tokens = usage.output_tokens.saturating_sub(then.output_tokens);
        usage.cache_read_tokens = usage.cache_read_tokens.saturating_sub(then.cache_read_tokens);
        usage.cost.iter_mut().for_each(|(currency, amount)| *amount -= then.cost.get(currency).unwrap_or(&0.0));
        let model_calls = self.spending.model_calls.saturating_sub(earlier.spending.model_calls);
        Some(TaskSpending { model: self.model()?.to_owned(), usage, model_calls })
    }

    pub(super) fn charge_for_task(
        &mut self,
        run: Option<RunId>,
        TaskSpending { model, usage, model_calls }: &TaskSpending,
    ) {
        self.spending.subagent_tokens += self.count(run, model, usage);
        self.spending.turn.model_calls += model_calls;
        self.spending.model_calls += model_calls;
    }

    pub(super) fn show_context(&mut self, tokens: u32, window: u32) {
        self.rest.context_usage = Some(ContextUsage::new(tokens, window));
        self.touch("context_usage");
    }

    pub fn usage(&self, thread_id: ThreadId) -> ThreadUsage {
        let (total, spending) = (self.rest.token_usage.clone().unwrap_or_default(), &self.spending);
        let (total_tokens, middleware, subagent) =
            (total.input_tokens + total.output_tokens, spending.aside_tokens, spending.subagent_tokens);
        ThreadUsage {
            thread_id,
            total_tokens,
            total_input_tokens: total.input_tokens,
            total_output_tokens: total.output_tokens,
            total_cache_read_tokens: total.cache_read_tokens,
            total_runs: spending.runs.0,
            cost: total.cost,
            estimated: total.estimated,
            by_model: spending.by_model.iter().map(|(model, (usage, _))| (model.clone(), *usage)).collect(),
            by_caller: CallerUsage { lead_agent: total_tokens - middleware - subagent, subagent, middleware },
            context_usage: self.rest.context_usage,
        }
    }
}
