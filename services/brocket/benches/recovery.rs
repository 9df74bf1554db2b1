//! How long a run stands still when the process under it ends, with the default settings.

use std::time::{Duration, Instant};

use brocket_testkit::{Gate, Process, Setup, Stack, Step, ask};

const TRIALS: u32 = 10;

#[derive(Debug, Clone, Copy)]
enum Signal {
    Kill,
    Term,
}

#[tokio::main]
async fn main() {
    let setup = || Setup::new(env!("CARGO_BIN_EXE_brocket"));
    let (single, services) = (setup().start().await, setup().services(2).start().await);
    println!("From the signal until the run moves again, in {TRIALS} trials: least, median, most");
    for signal in [Signal::Kill, Signal::Term] {
        report(signal, "all in one, started again at once", async |age| reply(&single, signal, age).await).await;
        report(signal, "a runtime, with another standing by", async |age| reply(&services, signal, age).await).await;
        report(signal, "the manager, started again at once", async |age| command(&services, signal, age).await).await;
    }
}

async fn report(signal: Signal, what: &str, trial: impl AsyncFn(Duration) -> Duration) {
    let mut times = Vec::new();
    for number in 0..TRIALS {
        // The signal falls at different points between two renewals of the lease.
        times.push(trial(Duration::from_secs(1) * number / TRIALS).await);
    }
    times.sort();
    let [least, median, most] = [0, times.len() / 2, times.len() - 1].map(|at| times[at].as_millis());
    println!("{signal:?}, {what}: {least}, {median}, {most} ms");
}

async fn end(process: &Process, signal: Signal) {
    match signal {
        Signal::Kill => process.kill(),
        Signal::Term => drop(process.terminate().await),
    }
}

/// Until the model is asked again for a reply that was under way.
async fn reply(stack: &Stack, signal: Signal, age: Duration) -> Duration {
    let (api, gate, has_spare) = (stack.api(), Gate::new(), stack.processes().len() > 1);
    if has_spare {
        stack.runtime(1).kill();
    }
    let run = api.begin(&api.thread().await, ask(&stack.model.script([Step::say("One").wait(&gate)]))).await;
    gate.reached().await;
    stack.start().await;
    tokio::time::sleep(age).await;

    let signalled = Instant::now();
    let ending = async {
        end(stack.runtime(0), signal).await;
        if !has_spare {
            stack.start().await;
        }
    };
    let asked_again = async {
        gate.reached_times(2).await;
        signalled.elapsed()
    };
    let ((), pause) = tokio::join!(ending, asked_again);
    gate.open();
    stack.start().await;
    api.follow(&run, Vec::new()).await;
    pause
}

/// Until a listener gets the line that a command printed after the manager had gone.
async fn command(stack: &Stack, signal: Signal, age: Duration) -> Duration {
    let api = stack.api();
    let thread = api.thread().await;
    let step = Step::bash("echo before; until [ -e ../uploads/go ]; do sleep 0.01; done; echo after");
    let mut events = api.stream(&thread, ask(&stack.model.script([step]))).await;
    events.until(|event| event.data["text"] == "before\n").await;
    tokio::time::sleep(age).await;

    let signalled = Instant::now();
    end(stack.manager(), signal).await;
    stack.start().await;
    assert_eq!(api.upload(&thread, "go", "now").await.0, 200);
    events.until(|event| event.data["text"] == "after\n").await;
    let pause = signalled.elapsed();
    events.all().await;
    pause
}
