//! 200 runs on two runtimes, while processes are killed and paused at random.

use std::cell::Cell;
use std::io::{self, Write};
use std::time::Duration;
use std::{env, iter};

use brocket_testkit::{Api, Event, Method, Stack, eventually};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::time::sleep;

use crate::errand::Errand;
use crate::setup;

const RUNS: usize = 200;
const AT_ONCE: usize = 10;
const LEASE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
enum Blow {
    /// By its place among the stack's processes.
    Kill(usize),
    PauseRuntime(usize),
}

/// Dealt in rounds, so that every kind comes early whatever the seed.
const ROUND: [Blow; 8] = {
    use Blow::{Kill, PauseRuntime};
    [Kill(0), Kill(1), Kill(2), Kill(2), Kill(3), Kill(3), PauseRuntime(0), PauseRuntime(1)]
};

/// The seed fixes the blows and their spacing. Where each one lands is up to the machine.
async fn torment(stack: &Stack, seed: u64, over: &Cell<bool>) -> (usize, usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut order = random.fork();
    let rounds = iter::repeat_with(|| {
        let mut round = ROUND;
        order.shuffle(&mut round);
        round
    });
    let (mut kills, mut pauses) = (0, 0);
    for blow in rounds.flatten() {
        sleep(Duration::from_millis(random.u64(200..2000))).await;
        if over.get() {
            break;
        }
        match blow {
            Blow::Kill(place) => {
                stack.processes()[place].kill();
                sleep(Duration::from_millis(random.u64(..500))).await;
                stack.processes()[place].start().await;
                kills += 1;
            }
            Blow::PauseRuntime(number) => {
                stack.runtime(number).pause();
                sleep(LEASE + Duration::from_millis(random.u64(1000..2000))).await;
                stack.runtime(number).resume();
                pauses += 1;
            }
        }
    }
    (kills, pauses)
}

/// Starts the run once, although a request that gets no answer may or may not have been carried out.
async fn begin(api: &Api, errand: &Errand) -> String {
    let attempt = || async {
        let listed = api.request(Method::GET, &errand.runs_path()).send().await.ok()?;
        if listed.status() != 404 {
            let runs: Value = listed.error_for_status().ok()?.json().await.ok()?;
            if let Some(run) = errand.run_in(&runs) {
                return Some(run);
            }
        }
        let made = api.request(Method::POST, &errand.runs_path()).json(&errand.body).send().await.ok()?;
        errand.run_in(&Value::Array(vec![made.error_for_status().ok()?.json().await.ok()?]))
    };
    eventually("a run to be accepted", attempt).await
}

#[tokio::test]
async fn under_random_kills_and_pauses_no_run_is_lost_no_command_repeated_and_no_event_missed() {
    let seed = env::var("BROCKET_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let stack = setup().services(2).config(format!("runtime: {{lease_seconds: {}}}", LEASE.as_secs())).start().await;
    let (stack, over) = (&stack, Cell::new(false));
    let send = |number: usize| async move {
        let errand = Errand::new(stack, format!("run-{number}"), Duration::from_millis(30));
        let run = begin(&stack.replica(number % 2), &errand).await;
        (errand, stack.replica(number / 2 % 2).follow(&run, Vec::new()).await)
    };
    let work = async {
        let done: Vec<(Errand, Vec<Event>)> = stream::iter(0..RUNS).map(send).buffer_unordered(AT_ONCE).collect().await;
        over.set(true);
        done
    };
    let (done, (kills, pauses)) = tokio::join!(work, torment(stack, seed, &over));

    let mut audits = Vec::new();
    for (errand, heard) in &done {
        audits.push(errand.audit(&stack.api(), heard).await);
    }
    let taken_over =
        done.iter().filter(|(_, heard)| heard.iter().any(|event| event.data["attempt"].as_u64() > Some(1)));
    let taken_over = taken_over.count();
    let lost = audits.iter().filter(|audit| !audit.lost.is_empty()).count();
    let repeated = audits.iter().filter(|audit| !audit.repeated.is_empty()).count();
    let misheard = audits.iter().filter(|audit| !audit.misheard.is_empty()).count();
    let events: usize = done.iter().map(|(_, heard)| heard.len()).sum();
    // Unlike `println!`, this is shown when the test passes too.
    writeln!(
        io::stderr(),
        "\nchaos, seed {seed}: {RUNS} runs, {events} events, {kills} kills, {pauses} pauses, {taken_over} runs taken \
         over; {lost} lost, {repeated} with a command run twice, {misheard} with an event missing or doubled"
    )
    .unwrap();
    audits.retain(|audit| *audit != Default::default());
    assert!(audits.is_empty(), "{audits:#?}");
    assert!(kills > 0 && pauses > 0 && taken_over > 0, "The runs were not put to the test.");
}
