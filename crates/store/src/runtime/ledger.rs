//! Every model call of every user. Deleting a thread or rolling a run back takes nothing out.
//!
//! A call has a row of its own while its write might be repeated. Then it is added to its day's.

use std::time::Duration;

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

/// As high as a day's cost goes, in billionths. Twice this still fits a column.
macro_rules! most_cost {
    () => {
        "4000000000000000000"
    };
}

/// Adds the calls in `$source` from before `$1` to their days, whose length is `$2`.
macro_rules! add_to_days {
    ($source:literal) => {
        concat!(
            "INSERT INTO usage_days
             SELECT owner_id, created_at / $2 * $2, purpose, model, COALESCE(currency, ''), COUNT(*), SUM(input_tokens),
                    SUM(output_tokens), SUM(cache_read_tokens), MAX(estimated),
                    CASE WHEN SUM(CAST(cost AS DOUBLE PRECISION)) > ", most_cost!(), " THEN ", most_cost!(), "
                         ELSE CAST(COALESCE(SUM(CAST(cost AS DOUBLE PRECISION)), 0) AS BIGINT) END
             FROM ", $source, " WHERE created_at < $1 GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5
             ON CONFLICT (owner_id, created_at, purpose, model, currency) DO UPDATE SET
                 calls = usage_days.calls + excluded.calls,
                 input_tokens = usage_days.input_tokens + excluded.input_tokens,
                 output_tokens = usage_days.output_tokens + excluded.output_tokens,
                 cache_read_tokens = usage_days.cache_read_tokens + excluded.cache_read_tokens,
                 estimated = usage_days.estimated | excluded.estimated,
                 cost = CASE WHEN usage_days.cost + excluded.cost > ", most_cost!(), " THEN ", most_cost!(), "
                             ELSE usage_days.cost + excluded.cost END"
        )
    };
}

macro_rules! sums {
    () => {
        "CAST(SUM(calls) AS BIGINT) AS calls, CAST(SUM(input_tokens) AS BIGINT) AS input_tokens,
         CAST(SUM(output_tokens) AS BIGINT) AS output_tokens,
         CAST(SUM(cache_read_tokens) AS BIGINT) AS cache_read_tokens, MAX(estimated) AS estimated,
         CAST(ROUND(SUM(CAST(cost AS DOUBLE PRECISION)) / 1000) AS BIGINT) AS millionths, currency
         FROM (SELECT owner_id, created_at, purpose, model, currency, CAST(1 AS BIGINT) AS calls, input_tokens,
                      output_tokens, cache_read_tokens, estimated, cost FROM usage_calls
               UNION ALL
               SELECT owner_id, created_at, purpose, model, NULLIF(currency, ''), calls, input_tokens,
                      output_tokens, cache_read_tokens, estimated, cost FROM usage_days) AS used
         WHERE created_at >= $1 AND created_at < $2"
    };
}

impl Store {
    /// For a call that no journal holds.
    pub async fn record_call(&self, owner: UserId, call: &ModelCall) -> Result<()> {
        self.0.write(insert(owner, None, (Timestamp::now(), EntryId(uuid::Uuid::new_v4())), call)).await.map(drop)
    }

    /// Sums the calls that are older than `age`, and than every run at work, which could still repeat a write.
    pub async fn sum_calls(&self, age: Duration) -> Result<()> {
        let select = sql!(
            "SELECT (SELECT MIN(created_at) FROM usage_calls) AS oldest,
                    (SELECT MIN(created_at) FROM runs WHERE status = 'running') AS at_work"
        );
        let times = self.one(select, |row| Ok((row.maybe::<i64>("oldest")?, row.maybe::<i64>("at_work")?))).await?;
        let (oldest, at_work) = times.unwrap_or_default();
        let before = (Timestamp::now().micros() - age.as_micros() as i64).min(at_work.unwrap_or(i64::MAX));
        if oldest.is_none_or(|oldest| oldest >= before) {
            return Ok(());
        }
        // On Postgres a second statement could see other rows than the first, so one does both.
        let add = Statement::of(
            add_to_days!("usage_calls"),
            concat!("WITH gone AS (DELETE FROM usage_calls WHERE created_at < $1 RETURNING *) ", add_to_days!("gone")),
        );
        let mut write = Write::from(add.bind(before).bind(DAY_MICROS));
        if self.0.postgres().is_none() {
            write = write.then(sql!("DELETE FROM usage_calls WHERE created_at < $1").bind(before));
        }
        self.0.write(write).await.map(drop)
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
