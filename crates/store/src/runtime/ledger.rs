//! Every model call of every user. Deleting a thread or rolling a run back takes nothing out.

use brocket_protocol::id::{EntryId, UserId};
use brocket_protocol::journal::{Entry, Event};
use brocket_protocol::ledger::{LedgerLine, ModelCall, Month, Purpose, UsageSum};
use brocket_protocol::message::Message;
use brocket_protocol::time::Timestamp;
use brocket_protocol::usage::is_estimated;

use super::{Lease, Result, Store};
use crate::db::{Name, Row, Statement, Write, sql};

/// No call is believed to have used more, so no sum can overflow.
const MOST_TOKENS: u64 = u32::MAX as u64;
const MOST_COST: f64 = 1e6;
const DAY_MICROS: i64 = 86_400_000_000;

macro_rules! sums {
    () => {
        "COUNT(*) AS calls, CAST(SUM(input_tokens) AS BIGINT) AS input_tokens,
         CAST(SUM(output_tokens) AS BIGINT) AS output_tokens,
         CAST(SUM(cache_read_tokens) AS BIGINT) AS cache_read_tokens, MAX(estimated) AS estimated,
         CAST(ROUND(SUM(CAST(cost AS DOUBLE PRECISION)) / 1000) AS BIGINT) AS millionths, currency
         FROM usage_calls WHERE created_at >= $1 AND created_at < $2"
    };
}

impl Store {
    /// For a call that no journal holds.
    pub async fn record_call(&self, owner: UserId, call: &ModelCall) -> Result<()> {
        self.0.write(insert(owner, None, (Timestamp::now(), EntryId(uuid::Uuid::new_v4())), call)).await.map(drop)
    }

    pub async fn used_in(&self, owner: UserId, month: Month) -> Result<UsageSum> {
        let select = sql!("SELECT" [sums] "AND owner_id = $3 GROUP BY currency");
        let mut total = UsageSum::default();
        for sum in self.all(select.bind(month.start()).bind(month.end()).bind(owner), read_sum).await? {
            total.add(&sum);
        }
        Ok(total)
    }

    /// One user's, or everybody's.
    pub async fn ledger(&self, owner: Option<UserId>, month: Month) -> Result<Vec<LedgerLine>> {
        let select = sql!("SELECT created_at / $3 AS day_number, owner_id, model, purpose,"[sums]);
        let mut select = select.bind(month.start()).bind(month.end()).bind(DAY_MICROS);
        if let Some(owner) = owner {
            select = select.push("AND owner_id = ").push_arg(owner);
        }
        self.all(select.push("GROUP BY 1, 2, 3, 4, currency ORDER BY 1, 2, 3, 4"), |row| {
            Ok(LedgerLine {
                day: Timestamp::from_micros(row.get::<i64>("day_number")? * DAY_MICROS).utc().date_naive().to_string(),
                user: row.get("owner_id")?,
                model: row.get("model")?,
                purpose: row.get::<Name<_>>("purpose")?.0,
                sum: read_sum(row)?,
            })
        })
        .await
    }
}

fn read_sum(row: &Row) -> Result<UsageSum> {
    let count = |column: &str| row.get::<i64>(column).map(i64::unsigned_abs);
    let amount = row.maybe::<i64>("millionths")?.map(|millionths| millionths as f64 / 1e6);
    Ok(UsageSum {
        calls: count("calls")?,
        input_tokens: count("input_tokens")?,
        output_tokens: count("output_tokens")?,
        cache_read_tokens: count("cache_read_tokens")?,
        cost: row.maybe::<String>("currency")?.zip(amount).into_iter().collect(),
        estimated: row.get("estimated")?,
    })
}

/// Adds the calls among a run's new entries. Like them, it can be repeated.
pub(super) fn record(write: Write, lease: &Lease, entries: &[Entry]) -> Write {
    let calls = entries.iter().filter_map(|entry| Some(((entry.at, entry.id), call_in(&entry.event)?)));
    calls.fold(write, |write, (key, call)| write.then(insert(lease.owner, Some(lease), key, &call)))
}

fn call_in(event: &Event) -> Option<ModelCall> {
    match event {
        Event::Reply { message, native, meter: Some(meter) } => {
            let Message::Ai(reply) = &**message else { return None };
            Some(ModelCall {
                purpose: Purpose::Agent,
                model: native.model.clone(),
                usage: reply.usage_metadata.unwrap_or_default(),
                estimated: is_estimated(reply),
                cost: meter.cost.clone(),
            })
        }
        Event::Spent { model, usage, estimated, cost } => Some(ModelCall {
            purpose: Purpose::Aside,
            model: model.clone(),
            usage: *usage,
            estimated: *estimated,
            cost: cost.clone(),
        }),
        _ => None,
    }
}

fn insert(owner: UserId, lease: Option<&Lease>, (at, id): (Timestamp, EntryId), call: &ModelCall) -> Statement {
    let insert = sql!(
        "INSERT INTO usage_calls (owner_id, created_at, call_id, purpose, model, input_tokens, output_tokens,
                                  cache_read_tokens, estimated, cost, currency)
         VALUES ($1, $2, $3, COALESCE((SELECT 'subagent' FROM runs WHERE run_id = $4 AND delegated = 1), $5),
                 $6, $7, $8, $9, $10, $11, $12)
         ON CONFLICT DO NOTHING"
    );
    let usage = &call.usage;
    let [input, output, cached] = [usage.input_tokens, usage.output_tokens, usage.input_token_details.cache_read]
        .map(|tokens| tokens.min(MOST_TOKENS) as i64);
    let cost = call.cost.as_ref().map(|cost| (cost.amount.clamp(0.0, MOST_COST) * 1e9).round() as i64);
    let insert = insert.bind(owner).bind(at).bind(id).bind(lease.map(|lease| lease.run)).bind(Name(call.purpose));
    let insert = insert.bind(&call.model).bind(input).bind(output).bind(cached).bind(call.estimated);
    insert.bind(cost).bind(call.cost.as_ref().map(|cost| &cost.currency))
}
