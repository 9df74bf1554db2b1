//! What went wrong with a sandbox's connections: for the page, and for the model, since most
//! programs show nothing of a proxy's answer but its status.

use std::time::{Duration, Instant};

use brocket_protocol::egress::EgressRefusal;
use brocket_protocol::time::Timestamp;

use super::dial::Trouble;
use super::rules::{Refusal, Target};

const KEPT_REFUSALS: usize = 50;
const TOLD_AT_ONCE: usize = 5;
/// A program that retries in a loop must not fill the log.
const LOGGED_A_MINUTE: u32 = 60;

pub(super) struct Incidents {
    /// The latest first.
    pub refusals: Vec<EgressRefusal>,
    untold: Vec<Untold>,
    minute: (Instant, u32),
}

struct Untold {
    sentence: String,
    /// From a background process or a terminal, before the job that it is told with.
    earlier: bool,
}

impl Incidents {
    pub fn new(refusals: Vec<EgressRefusal>) -> Self {
        Self { refusals, untold: Vec::new(), minute: (Instant::now(), 0) }
    }

    /// Says whether it is within the share that is logged and saved.
    pub fn add(&mut self, target: &Target, trouble: &Trouble) -> bool {
        let sentence = format!("{target} {trouble}");
        self.untold.retain(|it| it.sentence != sentence);
        self.untold.push(Untold { sentence, earlier: false });
        self.untold.drain(..self.untold.len().saturating_sub(TOLD_AT_ONCE));
        if let Trouble::Refused(refusal) = trouble {
            count_refusal(&mut self.refusals, target, refusal);
        }
        if self.minute.0.elapsed() > Duration::from_secs(60) {
            self.minute = (Instant::now(), 0);
        }
        self.minute.1 = self.minute.1.saturating_add(1);
        self.minute.1 <= LOGGED_A_MINUTE
    }

    pub fn start_job(&mut self) {
        self.untold.iter_mut().for_each(|it| it.earlier = true);
    }

    /// One remark for each incident that no result has had yet.
    pub fn tell(&mut self) -> Vec<String> {
        let remark = |Untold { sentence, earlier }| {
            format!("Network{}: {sentence}.", if earlier { ", before this call" } else { "" })
        };
        self.untold.drain(..).map(remark).collect()
    }
}

pub(super) fn count_refusal(refusals: &mut Vec<EgressRefusal>, target: &Target, refusal: &Refusal) {
    let (target, reason) = (target.to_string(), refusal.to_string());
    let known = refusals.iter().position(|it| it.target == target && it.reason == reason);
    let count = known.map_or(0, |index| refusals.remove(index).count) + 1;
    refusals.insert(0, EgressRefusal { target, reason, count, last_at: Timestamp::now() });
    refusals.truncate(KEPT_REFUSALS);
}

#[cfg(test)]
mod tests {
    use brocket_protocol::egress::HostName;

    use super::*;

    #[test]
    fn the_latest_refusals_are_kept_and_fewer_are_told() {
        let mut incidents = Incidents::new(Vec::new());
        for port in 1..=51 {
            incidents.add(&Target { host: HostName::Name("a.test".into()), port }, &Trouble::Refused(Refusal::Private));
        }
        assert_eq!((incidents.refusals.len(), incidents.refusals[49].target.as_str()), (50, "a.test:2"));
        let told = incidents.tell();
        assert!(told.len() == 5 && told[0].contains("a.test:47"), "{told:?}");
    }
}
