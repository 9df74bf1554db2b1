//! Pauses a turn that has spent its tokens, money, steps or time, and asks whether it may have as much again.

use async_trait::async_trait;
use brocket_protocol::Object;
use brocket_protocol::journal::Event;
use brocket_protocol::mode::{self, Limit};
use brocket_protocol::model::ModelConfig;
use brocket_protocol::time::Timestamp;
use brocket_protocol::values::ActionRequest;

use super::{Middleware, question};
use crate::host::Halt;
use crate::run::failure;
use crate::{Action, Run, meter};

pub(super) struct Budget;

#[async_trait]
impl Middleware for Budget {
    /// Only before a model call: the tool calls that a reply asked for are already paid for.
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        if action != Action::CallModel {
            return Ok(());
        }
        let (own, settings) = (run.state().mode.budget.unwrap_or_default(), run.settings()?);
        let currency = meter::currency(&settings.model);
        let is_off = |model: &&ModelConfig| model.pricing.is_none() || meter::currency(model) != currency;
        // The server's budget of cost does not bind a model without prices, and so neither does a share of it.
        let needs_prices = own.cost.is_some() && (run.depth() == 0 || run.options.budget.cost.is_none());
        if let Some(model) =
            [&settings.model].into_iter().chain(&settings.fallbacks).find(is_off).filter(|_| needs_prices)
        {
            let name = &model.name;
            let cause = format!(
                "A budget of cost cannot be kept, because the model \"{name}\" has no `pricing` in {currency}. Give it \
                 prices, which are 0 for a free one."
            );
            return Err(failure("ModelError", cause));
        }
        ask_if_spent(run);
        Ok(())
    }
}

struct Gauge<'a> {
    kind: &'static str,
    unit: &'a str,
    used: f64,
    allowed: Option<f64>,
}

fn gauges(run: &Run) -> [Gauge<'_>; 4] {
    let (server, own) = (run.options.budget, run.state().mode.budget.unwrap_or_default());
    let (spending, model) = (&run.state().spending, run.settings().ok().map(|settings| &settings.model));
    [
        ("tokens", "tokens", spending.turn.tokens as f64, [server.tokens, own.tokens]),
        ("cost", model.map_or("", meter::currency), spending.turn.cost, [server.cost, own.cost]),
        ("steps", "steps", spending.turn.model_calls.into(), [server.steps, own.steps]),
        ("seconds", "seconds", spending.seconds(Timestamp::now()), [server.seconds, own.seconds]),
    ]
    .map(|(kind, unit, used, limits)| Gauge {
        kind,
        unit,
        used,
        allowed: limits.into_iter().flatten().map(Limit::get).reduce(f64::min),
    })
}

/// Each allowance buys at least one call, however small it is.
fn spent(run: &Run) -> Option<Gauge<'_>> {
    let has_called = run.state().spending.turn.model_calls > 0;
    gauges(run).into_iter().find(|gauge| has_called && gauge.allowed.is_some_and(|allowed| gauge.used >= allowed))
}

pub(crate) fn is_spent(run: &Run) -> bool {
    spent(run).is_some()
}

pub(crate) fn left(run: &Run) -> mode::Budget {
    let left = |gauge: Gauge<'_>| Limit::try_from((gauge.allowed? - gauge.used).max(f64::EPSILON)).ok();
    let [tokens, cost, steps, seconds] = gauges(run).map(left);
    mode::Budget { tokens, cost, steps, seconds }
}

pub(super) fn ask_if_spent(run: &mut Run) {
    let Some(Gauge { kind, unit, used, allowed: Some(allowed) }) = spent(run) else { return };
    let unit = if used == 1.0 { unit.trim_end_matches('s') } else { unit };
    let places = if kind == "cost" { 1e6 } else { 1e1 };
    let used = (used * places).round() / places;
    let description = format!("This request has used {used} {unit}, and its budget is {allowed}. Allow as much again?");
    let args = [("budget", kind.into()), ("used", used.into()), ("allowed", allowed.into())];
    let args = Object::from_iter(args.map(|(key, value)| (key.to_owned(), value)));
    if question::may_go_on(run, ActionRequest::BUDGET_SPENT, description, args) {
        run.stage(Event::Renewed);
    }
}
