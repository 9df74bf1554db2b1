//! Pauses a program that keeps failing.

use std::collections::VecDeque;

use brocket_protocol::time::Timestamp;

const FAILURES: usize = 3;
const MINUTE: i64 = 60_000_000;
const WITHIN: i64 = 5 * MINUTE;
const PAUSE: i64 = 10 * MINUTE;

#[derive(Default)]
pub(super) struct Breaker {
    failures: VecDeque<Timestamp>,
    until: Option<Timestamp>,
}

impl Breaker {
    pub fn paused_until(&self) -> Option<Timestamp> {
        self.until.filter(|until| *until > Timestamp::now())
    }

    /// Says whether this failure began a pause.
    pub fn failed(&mut self, at: Timestamp) -> bool {
        if self.until.is_some_and(|until| until > at) {
            return false;
        }
        self.failures.retain(|earlier| at.micros() - earlier.micros() <= WITHIN);
        self.failures.push_back(at);
        let pauses = self.failures.len() >= FAILURES;
        if pauses {
            *self = Self { failures: VecDeque::new(), until: Some(Timestamp::from_micros(at.micros() + PAUSE)) };
        }
        pauses
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minutes_ago(minutes: i64) -> Timestamp {
        Timestamp::from_micros(Timestamp::now().micros() - minutes * MINUTE)
    }

    #[test]
    fn only_three_failures_within_five_minutes_pause_and_the_pause_ends_after_ten() {
        let pauses = |ages: &[i64]| {
            let mut breaker = Breaker::default();
            let began: Vec<_> = ages.iter().filter(|age| breaker.failed(minutes_ago(**age))).copied().collect();
            (began, breaker.paused_until().is_some())
        };
        assert_eq!(pauses(&[12, 6, 3, 0]), (vec![], false));
        assert_eq!(pauses(&[13, 10, 9]), (vec![9], true));
        assert_eq!(pauses(&[13, 12, 11]), (vec![11], false));
        // Calls that were in flight when it began do not count towards the next.
        assert_eq!(pauses(&[13, 12, 11, 3, 2, 0]), (vec![11], false));
    }
}
