//! How long a run stands still when the process under it ends, with the default settings.

use std::time::{Duration, Instant};

use brocket_testkit::{Gate, Process, Stack, Step, ask};

use crate::server::Shape;
use crate::table::{Column, spread};

const TRIALS: u32 = 10;

#[derive(Debug, Clone, Copy)]
enum Signal {
    Kill,
    Term,
}

pub async fn measure(shape: Shape, column: Column<'_>) {
    let (setup, _database) = shape.setup(2);
    let stack = setup.start().await;
    for (signal, name) in [(Signal::Kill, "`kill -9`"), (Signal::Term, "SIGTERM")] {
        let pauses = trials(async |age| reply(&stack, signal, age).await).await;
        column.put(format!("A run's pause after {name} of its process: median and most of {TRIALS}"), "", pauses);
        if shape == Shape::Services {
            let pauses = trials(async |age| command(&stack, signal, age).await).await;
            column.put(format!("The same after {name} of the sandbox manager"), "", pauses);
        }
    }
}

async fn trials(trial: impl AsyncFn(Duration) -> Duration) -> String {
    let mut times = Vec::new();
    for number in 0..TRIALS {
        // The signal falls at different points between two renewals of the lease.
        times.push(trial(Duration::from_secs(1) * number / TRIALS).await);
    }
    spread(&times, [50, 100])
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
