//! What the scheduler adds to a graph's critical path, and how many workflows of WASM steps a server carries.
//!
//! `BROCKET_BENCH_WORKFLOWS` is the number that start at once.

use std::time::{Duration, Instant};

use brocket_testkit::{Setup, Stack, Step, ask};
use serde_json::{Value, json};
use tokio::task::JoinSet;

const TRIALS: usize = 5;
/// Each task with the milliseconds of its model call, and its dependencies. In waves it would take 4.5 s.
const GRAPH: [(&str, u64, &[&str]); 7] = [
    ("a", 500, &[]),
    ("b", 1500, &[]),
    ("c", 1500, &["a"]),
    ("d", 250, &["b"]),
    ("e", 250, &["c"]),
    ("f", 1000, &["d"]),
    ("g", 500, &["e", "f"]),
];
const STEPS: usize = 5;

#[tokio::main]
async fn main() {
    let workflows = std::env::var("BROCKET_BENCH_WORKFLOWS").map_or(1000, |count| count.parse().expect("a number"));
    let setup = || Setup::new(env!("CARGO_BIN_EXE_brocket"));
    for (name, setup) in [("all in one", setup()), ("services", setup().services(1))] {
        let stack = setup.start().await;
        let mut times = Vec::new();
        for _ in 0..TRIALS {
            times.push(graph(&stack).await);
        }
        times.sort();
        let (path, median) = (end_of("g"), times[TRIALS / 2].as_millis() as u64);
        let (most, over) = (times[TRIALS - 1].as_millis(), (median as f64 / path as f64 - 1.0) * 100.0);
        println!("{name}: a graph with a critical path of {path} ms: median {median} ms ({over:+.1}%), most {most} ms");

        many_workflows(&stack, 1).await;
        let (times, failed) = many_workflows(&stack, workflows).await;
        let [p50, p95, most] = [50, 95, 100].map(|percent| times[(times.len() - 1) * percent / 100].as_millis());
        println!(
            "{name}: {workflows} workflows of {STEPS} WASM steps at once: {failed} failed; p50 {p50}, p95 {p95}, most {most} ms"
        );
    }
}

/// When the task ends if nothing but the model takes time.
fn end_of(id: &str) -> u64 {
    let (_, own, after) = GRAPH.into_iter().find(|task| task.0 == id).expect("a task of the graph");
    own + after.iter().map(|id| end_of(id)).max().unwrap_or_default()
}

/// The whole run, with the lead's two model calls.
async fn graph(stack: &Stack) -> Duration {
    let tasks = GRAPH.map(|(id, millis, after)| {
        let prompt = stack.model.script([Step::new().pause(Duration::from_millis(millis)).text(id)]);
        json!({"id": id, "subagent_type": "general-purpose", "prompt": prompt, "depends_on": after})
    });
    let mut body = ask(&stack.model.script([Step::tool("run_tasks", json!({"tasks": tasks}))]));
    body["context"] = json!({"subagent_enabled": true});
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let began = Instant::now();
    let values = api.wait(&thread, body).await;
    let took = began.elapsed();
    assert!((0..GRAPH.len()).all(|place| values["tasks"][place]["status"] == "completed"), "{values}");
    took
}

/// Each step counts the characters of a text that holds the count of the step before.
async fn many_workflows(stack: &Stack, count: usize) -> (Vec<Duration>, usize) {
    let step = |number: usize| {
        let text = if number == 0 {
            "0123456789".to_owned()
        } else {
            format!("${{{{ steps.s{}.output.characters }}}} characters", number - 1)
        };
        json!({"id": format!("s{number}"), "agent": "text-stats", "input": {"text": text}})
    };
    let steps: Value = (0..STEPS).map(step).collect();
    let body = json!({"assistant_id": "workflow", "input": {"workflow": {"steps": steps}}});
    let (api, mut runs) = (stack.api(), JoinSet::new());
    for _ in 0..count {
        let (api, body) = (api.clone(), body.clone());
        runs.spawn(async move {
            let began = Instant::now();
            let values = api.post("/api/langgraph/runs/wait", body).await;
            (began.elapsed(), values["outputs"][format!("s{}", STEPS - 1)]["characters"] == 13)
        });
    }
    let (mut times, right): (Vec<_>, Vec<_>) = runs.join_all().await.into_iter().unzip();
    times.sort();
    (times, right.into_iter().filter(|right| !right).count())
}
