//! What the scheduler adds to a graph's critical path, and how many workflows of WASM steps a server carries.

use std::time::{Duration, Instant};

use brocket_testkit::{Stack, Step, ask};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::server::Shape;
use crate::table::{Column, percentile, spread};

const WORKFLOWS: usize = 1000;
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

pub async fn measure(shape: Shape, column: Column<'_>) {
    let (setup, _database) = shape.setup(1);
    let (stack, mut times) = (setup.start().await, Vec::new());
    for _ in 0..TRIALS {
        times.push(graph(&stack).await);
    }
    let path = Duration::from_millis(end_of("g"));
    let over = |percent| (percentile(times.iter().copied(), percent).div_duration_f64(path) - 1.0) * 100.0;
    let measure = format!("A graph of {} sub-agents over its critical path: median and most of {TRIALS}", GRAPH.len());
    column.put(measure, "10%", format!("{:.1}%, {:.1}%", over(50), over(100)));

    many_workflows(&stack, 1).await;
    let measure = format!("{WORKFLOWS} workflows of {STEPS} WASM steps at once: p50, p95");
    column.put(measure, "p95 1.4 s", spread(&many_workflows(&stack, WORKFLOWS).await, [50, 95]));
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
async fn many_workflows(stack: &Stack, count: usize) -> Vec<Duration> {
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
            assert_eq!(values["outputs"][format!("s{}", STEPS - 1)]["characters"], 13, "{values}");
            began.elapsed()
        });
    }
    runs.join_all().await
}
