//! Program agents through the public API, in runs, and from the command line.

use std::fs;
use std::io::{Cursor, Write};

use brocket_testkit::{Api, Method, Stack, answer, eventually};
use serde_json::{Value, json};

use crate::cli_run::brocket;
use crate::{both_shapes, setup};

const CALLS: &str = "/api/programs/probe/calls";
/// Runs the code in `params.code`, which answers by changing `reply`.
const SCRIPTED: &str = r#"
import json, os, sys, time
request = json.loads(sys.stdin.readline())
context, reply = request["context"], {"result": None}
exec(request["params"]["code"])
print(json.dumps(reply))
"#;

pub async fn upload(api: &Api, files: &[(&str, &str)]) -> Value {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        zip.start_file(*path, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    let zip = zip.finish().unwrap().into_inner();
    let (status, program) = answer(api.request(Method::POST, "/api/programs").body(zip)).await;
    assert_eq!((status, &program["status"]), (200, &json!("ready")), "{program}");
    program
}

fn manifest(more: &str) -> String {
    format!("name: probe\nversion: 1\ndescription: A test's.\nruntime: python\nentry: main.py\n{more}")
}

pub async fn add_scripted(api: &Api, more: &str) {
    upload(api, &[("agent.yaml", &manifest(more)), ("main.py", SCRIPTED)]).await;
}

async fn call(api: &Api, thread: Option<&str>, code: &str) -> Value {
    api.post(CALLS, json!({"input": {"code": code}, "thread_id": thread})).await
}

fn workflow(steps: Value) -> Value {
    json!({"assistant_id": "workflow", "input": {"workflow": {"steps": steps}}})
}

fn cache(stack: &Stack, user: &Value) -> std::path::PathBuf {
    stack.data_dir().join("sandbox/programs/caches/probe").join(user.as_str().unwrap())
}

#[tokio::test]
async fn a_call_with_no_model_is_recorded_and_its_log_has_its_id_and_no_secret() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let api = &stack.api();
        add_scripted(api, "input_schema: {required: [code]}").await;
        let grants = json!({"secrets": {"TOKEN": "a-secret-value"}});
        let (status, program) = api.call(Method::PUT, "/api/programs/probe/grants", grants).await;
        assert_eq!((status, &program["grants"]), (200, &json!({"hosts": [], "secrets": ["TOKEN"]})));

        let code = "print('got', os.environ['TOKEN'], file=sys.stderr); reply['result'] = context['thread_id']\n\
                    open(context['output_dir'] + '/a.txt', 'w').write('made')";
        let outcome = call(api, None, code).await;
        assert_eq!((&outcome["result"], &outcome["files"]), (&Value::Null, &json!(["/mnt/user-data/outputs/a.txt"])));
        assert_eq!(api.text(outcome["thread_id"].as_str().unwrap(), "outputs/a.txt").await, "made");
        assert_eq!(api.get(CALLS).await["calls"], json!([outcome["call"]]));
        let (log, id) = (stack.manager().log(), outcome["call"]["request_id"].as_str().unwrap());
        assert!(log.lines().any(|line| line.contains(id) && line.contains("got ***")), "{log}");
        assert!(stack.processes().iter().all(|process| !process.log().contains("a-secret-value")));

        let failed = call(api, None, "reply = {'error': 'No.'}").await;
        assert_eq!(failed["call"]["error"], json!({"kind": "program", "message": "`probe` failed: No."}));
        assert_eq!(api.post("/api/langgraph/threads/count", json!({})).await, 1);
        let refusals = [
            (CALLS, json!({}), 422, "\"code\" is a required property"),
            (CALLS, json!({"input": {"code": ""}, "thread_id": "absent"}), 404, "no thread"),
            (CALLS, json!({"files": ["/mnt/user-data/uploads/a"]}), 422, "need a `thread_id`"),
            (CALLS, json!({"timeout_seconds": -1}), 422, "above 0"),
            ("/api/programs/..%2Fa/calls", json!({}), 404, "no program agent"),
            ("/api/programs/absent/calls", json!({}), 404, "no program agent"),
        ];
        for (path, body, status, cause) in refusals {
            let refusal = api.call(Method::POST, path, body).await;
            assert!(refusal.0 == status && refusal.1["detail"].as_str().unwrap().contains(cause), "{refusal:?}");
        }
        assert_eq!(api.call(Method::DELETE, "/api/programs/text-stats", Value::Null).await.0, 409);
        assert_eq!(api.call(Method::DELETE, "/api/programs/probe", Value::Null).await.0, 200);
        assert_eq!(api.get("/api/programs").await["programs"].as_array().unwrap().len(), 4);
    }
}

#[tokio::test]
async fn a_member_can_call_a_program_but_not_change_it_or_see_what_is_anothers() {
    let stack = setup().start().await;
    let api = &stack.api();
    add_scripted(api, "").await;
    let (thread, peek) = (api.thread().await, "reply['result'] = os.listdir(context['cache_dir'])");
    call(api, None, "open(context['cache_dir'] + '/private', 'w')").await;
    let user = api.member("ann").await;
    assert_eq!(call(api, None, peek).await["result"], json!(["private"]));

    let member = async |method: Method, path: &str, body: Value| user.call(method, path, body).await;
    let changes = [
        (Method::POST, ""),
        (Method::DELETE, "/probe"),
        (Method::PUT, "/probe/grants"),
        (Method::POST, "/probe/reload"),
    ];
    for (method, rest) in changes {
        assert_eq!(member(method, &format!("/api/programs{rest}"), json!({})).await.0, 403, "{rest}");
    }
    assert_eq!(member(Method::POST, CALLS, json!({"input": {"code": ""}, "thread_id": thread})).await.0, 404);
    let own = member(Method::POST, CALLS, json!({"input": {"code": peek}})).await.1;
    assert_eq!(own["result"], json!([]));
    assert_eq!(member(Method::GET, CALLS, Value::Null).await.1["calls"], json!([own["call"]]));
    let program = member(Method::GET, "/api/programs/probe", Value::Null).await.1;
    assert_eq!((&program["status"], &program["grants"]), (&json!("ready"), &Value::Null));
}

#[tokio::test]
async fn writes_to_the_shared_state_apply_together_once_and_only_on_success() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (api, write) = (&stack.api(), |writes: Value| format!("reply['writes'] = {writes}"));
        let thread = api.thread().await;
        let (thread, add) = (Some(thread.as_str()), json!({"scope": "thread", "key": "n", "op": "add", "value": 2}));
        let seen = async || call(api, thread, "reply['result'] = [context['state'], context['state_versions']]").await;
        add_scripted(api, "state: read-write").await;
        let both = write(json!([add, {"scope": "user", "key": "a", "value": "x"}]));
        let body =
            json!({"input": {"code": both}, "thread_id": thread, "request_id": "0f8fad5b-d9cb-469f-a165-70867728950e"});
        assert_eq!(api.post(CALLS, body.clone()).await, api.post(CALLS, body).await);
        let expected = json!([{"run": {}, "thread": {"n": 2}, "user": {"a": "x"}}, {"run": {}, "thread": {"n": 1}, "user": {"a": 1}}]);
        assert_eq!(seen().await["result"], expected);

        let stale = write(json!([add, {"scope": "user", "key": "a", "value": "y", "expected_version": 7}]));
        for (code, kind) in [(stale, "state"), (format!("{both}; reply['error'] = 1"), "program")] {
            assert_eq!(call(api, thread, &code).await["call"]["error"]["kind"], kind);
        }
        add_scripted(api, "state: read-write\nstate_keys: [{scope: thread, prefix: n}]").await;
        assert_eq!(seen().await["result"][0], json!({"run": {}, "thread": {"n": 2}, "user": {}}));
        assert_eq!(call(api, thread, &both).await["call"]["error"]["kind"], "invalid_output");
        add_scripted(api, "state: read-only").await;
        assert_eq!(call(api, thread, &both).await["call"]["error"]["kind"], "invalid_output");
        assert_eq!(seen().await["result"], expected);
    }
}

#[tokio::test]
async fn a_step_runs_and_writes_once_whichever_service_is_killed_under_it() {
    let stack = setup().services(1).start().await;
    let api = &stack.api();
    add_scripted(api, "state: read-write").await;
    let cache = cache(&stack, &api.get("/api/auth/me").await["id"]);
    let code = "os.chdir(context['cache_dir']); print('ran', file=open('runs', 'a'), flush=True)\n\
                while not os.path.exists('go'): time.sleep(0.01)\n\
                open(context['output_dir'] + '/a.txt', 'w').close()\n\
                reply = {'result': 1, 'writes': [{'scope': 'thread', 'key': 'n', 'op': 'add', 'value': 1}]}";
    for process in [stack.manager(), stack.runtime(0)] {
        let thread = api.thread().await;
        let run = api.begin(&thread, workflow(json!([{"id": "a", "agent": "probe", "input": {"code": code}}]))).await;
        eventually("the program to start", || async { cache.join("runs").exists().then_some(()) }).await;
        process.kill();
        fs::write(cache.join("go"), "").unwrap();
        process.start().await;
        api.follow(&run, Vec::new()).await;

        let values = api.values(&thread).await;
        assert_eq!(
            (&values["outputs"], &values["artifacts"]),
            (&json!({"a": 1}), &json!(["/mnt/user-data/outputs/a.txt"]))
        );
        assert_eq!(
            call(api, Some(&thread), "reply['result'] = context['state']['thread']").await["result"],
            json!({"n": 1})
        );
        assert_eq!(fs::read_to_string(cache.join("runs")).unwrap(), "ran\n");
        ["runs", "go"].into_iter().for_each(|name| fs::remove_file(cache.join(name)).unwrap());
    }
}

#[tokio::test]
async fn a_cancelled_run_ends_its_program() {
    let stack = setup().start().await;
    let api = &stack.api();
    add_scripted(api, "limits: {timeout_seconds: 600}").await;
    let started = cache(&stack, &api.get("/api/auth/me").await["id"]).join("started");
    let input = json!({"code": "open(context['cache_dir'] + '/started', 'w'); time.sleep(600)"});
    let run = api.begin(&api.thread().await, workflow(json!([{"id": "a", "agent": "probe", "input": input}]))).await;
    eventually("the program to start", || async { started.exists().then_some(()) }).await;
    api.post(&format!("/api/langgraph{run}/cancel?wait=1"), Value::Null).await;
    let ended = || async { api.get(CALLS).await["calls"].get(0).cloned() };
    assert_eq!(eventually("the call to end", ended).await["error"]["kind"], "cancelled");
}

#[tokio::test]
async fn the_command_line_uploads_lists_and_calls_with_no_server_and_a_backup_holds_the_program() {
    let own_secret = || setup().env("BROCKET_SECRET", "");
    let stack = own_secret().prepare().await;
    let folder = stack.folder();
    fs::create_dir_all(folder.join("mine/.venv")).unwrap();
    let schema = "input_schema: {properties: {zip: {type: string}}}";
    for (name, text) in [
        ("mine/agent.yaml", &*manifest(schema)),
        ("mine/main.py", SCRIPTED),
        ("mine/.venv/a", ""),
        ("a b.csv", "n\n1\n3\n"),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    brocket(&stack, &["agent", "upload", "."]).await.assert_refused("it has no agent.yaml");
    assert_eq!(brocket(&stack, &["agent", "upload", "mine"]).await.code, 0);
    assert!(!stack.data_dir().join("agents/probe/.venv").exists());
    let profiled =
        brocket(&stack, &["agent", "run", "csv-profile", "--file", "./a b.csv", "--input", "file=./a b.csv"]).await;
    assert!(profiled.code == 0 && profiled.stdout.contains(r#""mean": 2.0"#), "{profiled:?}");
    assert!(fs::read_to_string(folder.join("outputs/profile.json")).unwrap().contains(r#""rows": 2"#));

    let edited = format!("time = __import__('time'); time.sleep(0.3)\n{}", SCRIPTED.replace("None", "'edited'"));
    fs::write(stack.data_dir().join("agents/probe/main.py"), edited).unwrap();
    let checked = format!("{schema}\nhealth_check: {{params: {{code: pass}}}}");
    fs::write(stack.data_dir().join("agents/probe/agent.yaml"), manifest(&checked)).unwrap();
    assert_eq!(brocket(&stack, &["agent", "run", "probe", "-i", "code=pass"]).await.stdout, "\"edited\"\n");

    stack.start().await;
    assert_eq!(stack.api().post("/api/langgraph/threads/count", json!({})).await, 0);
    let grants = json!({"secrets": {"TOKEN": "sixteen letters."}});
    assert_eq!(stack.api().call(Method::PUT, "/api/programs/probe/grants", grants).await.0, 200);
    let listed = brocket(&stack, &["agent", "list"]).await;
    assert!(listed.stdout.contains("probe           python  ready     A test's.\n"), "{listed:?}");
    brocket(&stack, &["agent", "run", "probe", "-i", "code=1 / 0"]).await.assert_refused("ZeroDivisionError");
    brocket(&stack, &["agent", "run", "probe", "-i", "{oops"]).await.assert_refused("neither JSON nor NAME=VALUE");
    assert_eq!(brocket(&stack, &["backup", "saved.tar.gz"]).await.code, 0);

    let restored = own_secret().prepare().await;
    assert_eq!(brocket(&restored, &["restore", folder.join("saved.tar.gz").to_str().unwrap()]).await.code, 0);
    let code =
        r#"{"code": "reply['result'] = [len(os.environ['TOKEN']), request['params']['zip'], request['params']['n']]"}"#;
    let called = brocket(&restored, &["agent", "run", "probe", "-i", code, "-i", "zip=123", "-i", "n=4"]).await;
    assert_eq!(serde_json::from_str::<Value>(&called.stdout).ok(), Some(json!([16, "123", 4])), "{called:?}");
}
