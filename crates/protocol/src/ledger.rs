//! The record of every model call, which outlives the thread that made it, and its sums.

use std::collections::BTreeMap;
use std::fmt;

use chrono::{Datelike, Months, NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::UserId;
use crate::limits::UserLimits;
use crate::message::{AiMessage, Usage};
use crate::model::ModelConfig;
use crate::time::Timestamp;
use crate::usage::{Cost, cost, is_estimated};

/// What a model was called for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = UsagePurpose)]
pub enum Purpose {
    Agent,
    Subagent,
    Memory,
    /// Titles, summaries, suggestions, written workflows and replies that were thrown away.
    Aside,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    pub purpose: Purpose,
    pub model: String,
    pub usage: Usage,
    pub estimated: bool,
    pub cost: Option<Cost>,
}

impl ModelCall {
    pub fn of(purpose: Purpose, model: &ModelConfig, reply: &AiMessage) -> Self {
        let (usage, estimated) = (reply.usage_metadata.unwrap_or_default(), is_estimated(reply));
        Self { purpose, model: model.name.clone(), usage, estimated, cost: cost(model, reply) }
    }
}

/// A calendar month of UTC, as in `2026-03`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Month(NaiveDate);

impl Month {
    pub fn of(time: Timestamp) -> Self {
        Self(time.utc().date_naive().with_day(1).unwrap_or_default())
    }

    pub fn current() -> Self {
        Self::of(Timestamp::now())
    }

    pub fn start(self) -> Timestamp {
        Timestamp::from_micros(self.0.and_time(NaiveTime::MIN).and_utc().timestamp_micros())
    }

    /// The start of the next.
    pub fn end(self) -> Timestamp {
        Self(self.0 + Months::new(1)).start()
    }

    /// Each as in `2026-03-31`.
    pub fn days(self) -> impl Iterator<Item = String> {
        self.0.iter_days().take_while(move |day| day.month() == self.0.month()).map(|day| day.to_string())
    }
}

impl TryFrom<String> for Month {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let first = NaiveDate::parse_from_str(&format!("{text}-01"), "%Y-%m-%d").ok().map(Self);
        first
            .filter(|month| text.len() == 7 && month.0.year() >= 0 && month.to_string() == text)
            .ok_or("a month is written as in 2026-03")
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}", self.0.year(), self.0.month())
    }
}

impl From<Month> for String {
    fn from(month: Month) -> Self {
        month.to_string()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UsageSum {
    pub calls: u64,
    /// With those that came from the provider's cache.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    /// By currency, for the models that have prices.
    pub cost: BTreeMap<String, f64>,
    /// A provider reported no usage, so some of it is Brocket's estimate.
    pub estimated: bool,
}

impl UsageSum {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }

    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.cache_read_tokens += more.cache_read_tokens;
        for (currency, amount) in &more.cost {
            let sum = self.cost.entry(currency.clone()).or_default();
            *sum = ((*sum + amount) * 1e6).round() / 1e6;
        }
        self.estimated |= more.estimated;
    }
}

/// One user's calls of one model, for one purpose and in one currency, on one day.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LedgerLine {
    pub day: String,
    pub user: UserId,
    pub model: String,
    pub purpose: Purpose,
    pub sum: UsageSum,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UsageReport {
    #[schema(value_type = String, example = "2026-03")]
    pub month: Month,
    pub total: UsageSum,
    /// Every day of the month.
    pub by_day: BTreeMap<String, UsageSum>,
    pub by_model: BTreeMap<String, UsageSum>,
    /// By `agent`, `subagent`, `memory` and `aside`.
    #[schema(value_type = BTreeMap<String, UsageSum>)]
    pub by_purpose: BTreeMap<Purpose, UsageSum>,
    /// Those with the most tokens first.
    pub users: Vec<UserUsage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UserUsage {
    pub id: UserId,
    pub email: String,
    pub total: UsageSum,
    /// As they are now, whatever the month.
    pub limits: UserLimits,
    pub own_limits: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn month(text: &str) -> Result<Month, &'static str> {
        text.to_owned().try_into()
    }

    #[test]
    fn a_month_runs_from_its_first_microsecond_to_the_next_months() {
        let december = month("2027-12").unwrap();
        assert_eq!(december.end(), month("2028-01").unwrap().start());
        assert_eq!(Month::of(Timestamp::from_micros(december.end().micros() - 1)), december);
        assert_eq!(Month::of(december.start()), december);
        assert_eq!(month("2028-02").unwrap().days().last().unwrap(), "2028-02-29");
        for wrong in ["", "2026", "2026-13", "2026-3", "2026-03-01", "+262142-12", "-001-01", " 026-03", "二〇二六"]
        {
            assert!(month(wrong).is_err(), "{wrong}");
        }
    }
}
