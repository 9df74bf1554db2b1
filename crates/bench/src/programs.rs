//! What a call to a program agent costs, through the public API of one process.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::meter::Family;
use crate::server::Shape;
use crate::table::{Column, mib, spread, time};

const CALLS: usize = 1000;
const MANIFEST: &str = "{name: double, version: 1, description: Doubles n., runtime: python, entry: main.py}";
const DOUBLE: &str = "import json\nprint(json.dumps({'result': 2 * json.loads(input())['params']['n']}))";

pub async fn measure(column: Column<'_>) {
    let stack = Shape::One.setup(1).0.start().await;
    let memory = || Family::of(stack.gateway().pid().as_slice()).proportional_bytes();
    let inside =
        |outcome: &Value| Duration::from_secs_f64(outcome["call"]["duration_ms"].as_f64().expect("a time") / 1e3);
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client");
    let (url, token) = (stack.gateway().url(), stack.token().to_owned());
    let call = |name: &str, input: Value| {
        let request = http.post(format!("{url}/api/programs/{name}/calls")).bearer_auth(&token);
        let request = request.json(&json!({"input": input}));
        async move {
            let started = Instant::now();
            let outcome: Value = request.send().await.expect("a reply").json().await.expect("JSON");
            (started.elapsed(), outcome)
        }
    };

    let text = || json!({"text": "One sentence. And then another. ".repeat(30)});
    column.put("A WASM program's first call, which compiles", "", time(call("text-stats", text()).await.0));
    let (mut whole, mut inner) = (Vec::new(), Vec::new());
    for _ in 0..CALLS {
        let (took, outcome) = call("text-stats", text()).await;
        assert_eq!(outcome["result"]["sentences"], 60, "{outcome}");
        whole.push(took);
        inner.push(inside(&outcome));
    }
    column.put("Later calls over HTTP: p50, p95", "p50 2 ms", spread(&whole, [50, 95]));
    column.put("Of that, the instance: p50", "", spread(&inner, [50]));

    let folder = stack.data_dir().join("agents/double");
    fs::create_dir_all(&folder).expect("a folder");
    fs::write(folder.join("main.py"), DOUBLE)
        .and_then(|()| fs::write(folder.join("agent.yaml"), MANIFEST))
        .expect("files");
    stack.api().post("/api/programs/double/reload", Value::Null).await;
    call("double", json!({"n": 0})).await;
    column.put("A Python program's call", "", time(call("double", json!({"n": 0})).await.0));
    let (before, started) = (memory(), Instant::now());
    let numbered = |n: usize| {
        let call = call("double", json!({"n": n}));
        async move { (n, call.await) }
    };
    let mut all = std::pin::pin!((0..CALLS).map(numbered).collect::<JoinSet<_>>().join_all());
    let mut peak = before;
    let ended = loop {
        match tokio::time::timeout(Duration::from_millis(250), &mut all).await {
            Ok(ended) => break ended,
            Err(_) => peak = peak.max(memory()),
        }
    };
    let all = started.elapsed();
    ended.iter().for_each(|(n, (_, outcome))| assert_eq!(outcome["result"], 2 * n, "{outcome}"));
    let (waited, ran): (Vec<_>, Vec<_>) = ended.iter().map(|(_, (took, outcome))| (*took, inside(outcome))).unzip();
    let mean = |times: Vec<Duration>| time(times.iter().sum::<Duration>() / CALLS as u32);
    let measure = format!("{CALLS} of them at once: mean with the wait, mean without, all");
    column.put(measure, "", [mean(waited), mean(ran), time(all)].join(", "));
    column.put(
        "Memory with the sandboxes (PSS), before them and at their peak",
        "",
        [mib(before), mib(peak)].join(", "),
    );
}
