//! When a schedule comes due.

use brocket_protocol::time::Timestamp;
use chrono_tz::Tz;
use croner::parser::{CronParser, FixedTimeRule, Year};

use crate::error::{Error, Result};

const MAX_SCHEDULE_BYTES: usize = 256;
const SECOND: i64 = 1_000_000;

pub(crate) struct Times {
    pattern: croner::Cron,
    zone: Tz,
}

impl Times {
    pub(crate) fn parse(schedule: &str, timezone: Option<&str>) -> Result<Self> {
        let zone = timezone.unwrap_or("UTC");
        let zone = zone.parse().map_err(|_| {
            Error::Invalid(format!("There is no time zone \"{zone:.60}\". Use a name such as Europe/Berlin."))
        })?;
        let wrong = |cause: &str| {
            let cause = cause.trim_end_matches('.');
            Error::Invalid(format!(
                "The `schedule` is wrong: {cause:.200}. Give minute, hour, day, month and weekday, as in \"0 9 * * 1-5\"."
            ))
        };
        if schedule.len() > MAX_SCHEDULE_BYTES || !schedule.is_ascii() {
            return Err(wrong(&format!("it can have at most {MAX_SCHEDULE_BYTES} ASCII characters")));
        }
        // As in Unix cron, "30 2,14 * * *" names times of day, which a change of the clocks neither skips nor repeats.
        let parser = CronParser::builder().year(Year::Disallowed).fixed_time_rule(FixedTimeRule::NoWildcard);
        let pattern = parser.sloppy_ranges(true).build().parse(schedule).map_err(|cause| wrong(&cause.to_string()))?;
        Ok(Self { pattern, zone })
    }

    /// The times that follow `start`, in order.
    pub(crate) fn after(&self, start: Timestamp) -> impl Iterator<Item = Timestamp> {
        let next = |time: &Timestamp| {
            let whole = Timestamp::from_micros(time.micros() - time.micros().rem_euclid(SECOND));
            let found = self.pattern.find_next_occurrence(&whole.utc().with_timezone(&self.zone), false).ok()?;
            Some(Timestamp::from_micros(found.timestamp_micros()))
        };
        std::iter::successors(next(&start), next)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const FIELD: &str = r"(\*|[0-9]{1,2}|[0-9]-[0-9]{1,2}|\*/[0-9]{1,3}|[0-9],[0-9]|L|MON|5#[0-9]|[0-9]W|\PC{0,2})";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_schedule_is_refused_or_only_moves_forward(
            fields in prop::collection::vec(prop_oneof![3 => Just("*".to_owned()), 2 => FIELD], 4..8),
            zone in prop::sample::select(vec!["UTC", "America/New_York", "Australia/Lord_Howe", "America/Santiago"]),
            start in 1_700_000_000 * SECOND..1_900_000_000 * SECOND,
        ) {
            if let Ok(times) = Times::parse(&fields.join(" "), Some(zone)) {
                let start = Timestamp::from_micros(start);
                let all: Vec<_> = std::iter::once(start).chain(times.after(start).take(4)).collect();
                prop_assert!(all.is_sorted_by(|one, next| one < next), "{all:?}");
            }
        }
    }
}
